"""Numbers and verdicts in words, the same in the terminal and in the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any


def probability(p: float) -> str:
    """Never rounded to 0 or 1, which a finite table cannot show."""
    return "<0.001" if p < 0.001 else ">0.999" if p > 0.999 else f"{p:.3f}"


def interval(ends: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(map(probability, ends)))


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def bayes_factor(observation: Mapping[str, Any], against: str) -> str:
    if against not in observation["bayes_factors"]:
        return ""
    return ">" * (against in observation["lower_bounds"]) + number(
        observation["bayes_factors"][against]
    )


def verdict_sentence(observation: Mapping[str, Any]) -> str:
    """`observation` is an entry of `result.json`."""
    if not observation["supported"]:
        return "No model is supported: the observation is unlike all the simulations."
    model = observation["model"]
    chance = probability(observation["posterior"][model])
    doubt = ", but this choice is unstable" if observation["warnings"] else ""
    return f"Model {model} is the most probable, with posterior probability {chance}{doubt}."


def tally_sentence(result: Mapping[str, Any]) -> str:
    """How the choices fell among many observations."""
    observations = result["observations"]
    chosen = Counter(each["model"] for each in observations if each["supported"])
    named = chosen.most_common(3 if len(chosen) <= 3 else 2)
    parts = [f"model {name} for {count:,}" for name, count in named]
    if others := chosen.total() - sum(count for _, count in named):
        parts.append(f"other models for {others:,}")
    if unsupported := len(observations) - chosen.total():
        parts.append(f"no model for {unsupported:,}")
    return f"Of {len(observations):,} observations, the choice is {', '.join(parts)}."


def remark(result: Mapping[str, Any], name: str) -> str:
    """An estimated quantity's unit, and what to bear in mind about it."""
    notes = {"set_by_prior": "set by the prior", "nuisance": "error rate"}
    parts = [
        result["units"].get(name),
        *(note for key, note in notes.items() if name in result[key]),
    ]
    return ", ".join(filter(None, parts))
