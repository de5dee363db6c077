"""What is compared, and under which prior.

The learners always see single models at the table's frequencies. Their probabilities are
reweighted to the prior and then summed over groups, so row counts never act as a prior.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from abcrf_local.errors import InputError, listing, unknown

Groups = dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class Question:
    models: list[str]
    groups: Groups  # the answers: without grouping, each model alone under its own name
    counts: np.ndarray  # rows per model
    model_prior: np.ndarray

    @property
    def names(self) -> list[str]:
        return list(self.groups)

    @property
    def frequencies(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def membership(self) -> np.ndarray:
        """0/1 (models, groups)"""
        return np.array(
            [[m in group for group in self.groups.values()] for m in self.models], float
        )

    @property
    def group_of(self) -> np.ndarray:
        """Each model's index among the groups."""
        return self.membership.argmax(axis=1)

    @property
    def prior(self) -> np.ndarray:
        return self.model_prior @ self.membership

    def posterior(self, shares: np.ndarray) -> np.ndarray:
        """From shares of the table's rows (…, models) to probabilities (…, groups)."""
        weights = shares * (self.model_prior / self.frequencies) @ self.membership
        return weights / weights.sum(axis=-1, keepdims=True)


def parse_groups(groups: str | Mapping[str, Sequence[str]] | None, models: Sequence[str]) -> Groups:
    """Read `1,2;3`, `a=1,2;b=3` or a mapping."""
    if groups is None:
        named = [(model, [model]) for model in models]
    elif isinstance(groups, str):
        named = []
        for part in filter(str.strip, groups.split(";")):
            name, _, listed = part.rpartition("=")
            members = [member.strip() for member in listed.split(",") if member.strip()]
            named.append((name.strip() or "+".join(members), members))
    else:
        named = [(str(name), list(map(str, members))) for name, members in groups.items()]
    everyone = Counter(member for _, members in named for member in members)
    for model, times in everyone.items():
        if model not in models:
            raise InputError(f"groups: {unknown('model', model, models)}")
        if times > 1:
            raise InputError(f"groups: model {model!r} is listed twice; keep it in one group")
    if len(dict(named)) < len(named) or not all(members for _, members in named):
        raise InputError("groups: each group needs a name of its own and at least one model")
    if len(named) < 2:
        raise InputError(
            f"there is only {listing(dict(named)) or 'nothing'} to choose from; "
            "give at least two models, or two groups separated by ';'"
        )
    return dict(named)


def pose_question(
    models: Sequence[str],
    counts: np.ndarray,
    table_prior: Sequence[float] | None,
    groups: Groups,
    prior: str | Mapping[str, float] | None,
) -> Question:
    """`prior` weighs the groups or the models; within a group the table's prior holds."""
    weights = np.array(counts if table_prior is None else table_prior, float)
    if prior is not None:
        given = _parse_prior(prior, list(groups), list(models))
        if given.keys() == groups.keys():
            for name, members in groups.items():
                inside = np.isin(models, members)
                weights[inside] *= given[name] / weights[inside].sum()
        else:
            weights = np.array([given[model] for model in models])
    return Question(list(models), groups, counts, weights / weights.sum())


def _parse_prior(
    prior: str | Mapping[str, float], groups: list[str], models: list[str]
) -> dict[str, float]:
    example = ",".join(f"{name}=1" for name in groups[:3]) + ",…" * (len(groups) > 3)
    advice = f"write 'uniform', or a positive weight for each of {listing(groups)}, as in {example}"
    pairs: list[tuple[str, object]]
    if not isinstance(prior, str):
        pairs = [(str(name), weight) for name, weight in prior.items()]
    elif prior.strip().lower() in ("uniform", "equal"):
        pairs = [(name, 1) for name in groups]
    elif "=" in prior:
        pairs = [
            (part.rpartition("=")[0].strip(), part.rpartition("=")[2]) for part in prior.split(",")
        ]
    else:
        parts = prior.split(",")
        names = groups if len(parts) == len(groups) else models
        if len(parts) != len(names):
            raise InputError(f"model prior: {prior!r} has {len(parts)} weights; {advice}")
        pairs = list(zip(names, parts, strict=True))
    if sorted(name for name, _ in pairs) not in (sorted(groups), sorted(models)):
        raise InputError(f"model prior: it names {listing(name for name, _ in pairs)}; {advice}")
    weights = {}
    for name, text in pairs:
        try:
            numerator, slash, denominator = str(text).partition("/")
            weights[name] = float(numerator) / (float(denominator) if slash else 1)
        except (ValueError, ZeroDivisionError):
            weights[name] = 0
        if not (weights[name] > 0 and isfinite(weights[name])):
            raise InputError(f"model prior: the weight of {name!r} is {text!r}; {advice}")
    return weights
