"""A scenario's history at the medians of its parameters, labelled with the formulas."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from abcrf_local.config.expressions import parse_expression
from abcrf_local.popgen.demography import history as concrete
from abcrf_local.popgen.formulas import as_text

Draws = Mapping[str, np.ndarray]  # of each parameter
_PRESENT = "0"


class Epoch(NamedTuple):
    until: float
    since: float
    sizes: tuple[float, float]  # at those two times, as they are drawn
    labels: list[str]


@dataclass(frozen=True)
class Population:
    name: str
    until: float
    since: float  # infinite for the oldest
    epochs: list[Epoch]
    samples: list[tuple[float, str]]


class Arrow(NamedTuple):
    kind: str
    source: str
    target: str
    until: float
    since: float
    label: str
    mutual: bool = False


def _values(draws: Draws, text: str) -> np.ndarray:
    return draws[text] if text in draws else np.asarray(parse_expression(text)(draws))


def at_medians(
    scenario: Mapping[str, Any], draws: Draws, per_generation: float = 1
) -> concrete.History:
    """Each number is its formula's median, which keeps every order that the priors impose."""
    median = cache(lambda text: float(np.median(_values(draws, text))))
    names = [each["name"] for each in scenario["populations"]]
    steps = [*map(concrete.Step.from_json, scenario["events"])]
    return concrete.History(names, steps, median, per_generation)


class LabelledHistory:
    def __init__(self, scenario: Mapping[str, Any], draws: Draws) -> None:
        self.events, self.time_unit = scenario["events"], scenario["time_unit"]

        self._values = cache(partial(_values, draws))
        history = at_medians(scenario, draws)
        self.populations = {name: _population(history, name) for name in history.names}
        self.moves, self.flows = [*map(_arrow, history.moves)], _paired(history.flows)
        populations = self.populations.values()
        used = {
            *(time for each in populations for epoch in each.epochs for time in epoch[:2]),
            *(time for each in populations for time, _ in each.samples),
            *(time for link in [*self.moves, *self.flows] for time in (link.until, link.since)),
        }
        #: The times at which anything happens, ascending, and how they were written.
        self.times: dict[float, list[str]] = {time: [] for time in sorted(used - {math.inf})}
        written = (event[key] for event in self.events for key in ("time", "since"))
        for text in dict.fromkeys([_PRESENT, *filter(None, written)]):
            self.times.get(float(np.median(self._values(text))), []).append(text)

    def open_orders(self) -> list[tuple[str, str]]:
        """Pairs of times that the priors allow in either order."""
        texts = [text for written in self.times.values() for text in written]
        return [
            (a, b) for a, b in combinations(texts, 2) if (self._values(a) > self._values(b)).any()
        ]


def _population(history: concrete.History, name: str) -> Population:
    epochs: list[Epoch] = []
    for epoch in history.epochs[name]:
        sizes, *rates = ([*map(as_text, step.values)] for step in epoch.steps)
        size = epoch.size if sizes else epochs[-1].sizes[1]
        labels = [*sizes, *(f"growth {rate}" for (rate,) in rates)]
        if len(sizes) == 2:
            labels = [f"from {sizes[1]}", f"to {sizes[0]}"]
        start = size * 10.0 ** -np.sign(epoch.growth)  # only the direction shows
        epochs.append(Epoch(epoch.until, epoch.since, (size, start), labels))
    samples = [(time, sample) for sample, of, time in history.samples if of == name]
    return Population(name, history.until[name], history.since[name], epochs, samples)


def _arrow(link: concrete.Link) -> Arrow:
    shares = [*map(as_text, link.step.values)]
    label = [*shares, _remainder(shares)][link.step.sources.index(link.source)]
    return Arrow(link.step.kind, link.source, link.target, link.until, link.since, label)


def _paired(flows: list[concrete.Link]) -> list[Arrow]:
    """Equal flows in both directions become one."""
    arrows: dict[Arrow, Arrow] = {}
    for arrow in map(_arrow, flows):
        reverse = arrow._replace(source=arrow.target, target=arrow.source)
        if reverse in arrows:
            arrows[reverse] = reverse._replace(mutual=True)
        else:
            arrows[arrow] = arrow
    return list(arrows.values())


def _remainder(shares: list[str]) -> str:
    if not shares:
        return ""
    try:
        return f"{1 - sum(map(float, shares)):.6g}"
    except ValueError:
        return " − ".join(["1", *(f"({s})" if {*s} & {*"+-"} else s for s in shares)])
