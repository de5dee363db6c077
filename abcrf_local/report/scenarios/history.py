"""A scenario as it was written, put in the order that its priors make typical."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from abcrf_local.config.expressions import parse_expression

Draws = Mapping[str, np.ndarray]  # of each parameter, from the prior
_PRESENT = "0"


class Epoch(NamedTuple):
    until: float
    since: float
    sizes: tuple[float, float]  # at those two times
    labels: list[str]


@dataclass(frozen=True)
class Population:
    name: str
    until: float
    since: float  # infinite for the oldest
    epochs: list[Epoch]
    samples: list[tuple[float, str]]


class Link(NamedTuple):
    """Ancestry that passes from `source` to `target`, at one time or over a period."""

    kind: str
    source: str
    target: str
    until: float
    since: float
    label: str
    mutual: bool = False


class History:
    """Each time is its formula's median, which keeps every order that the priors impose."""

    def __init__(self, scenario: Mapping[str, Any], draws: Draws) -> None:
        self.events, self.time_unit = scenario["events"], scenario["time_unit"]

        @cache
        def values(text: str) -> np.ndarray:
            return draws[text] if text in draws else np.asarray(parse_expression(text)(draws))

        self._values = values
        self.median = cache(lambda text: float(np.median(values(text))))
        self.populations = {
            each["name"]: self._population(each["name"]) for each in scenario["populations"]
        }
        self.moves, self.flows = list(self._moves()), self._flows()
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
            self.times.get(self.median(text), []).append(text)

    def open_orders(self) -> list[tuple[str, str]]:
        """Pairs of times that the priors allow in either order."""
        texts = [text for written in self.times.values() for text in written]
        return [
            (a, b) for a, b in combinations(texts, 2) if (self._values(a) > self._values(b)).any()
        ]

    def _population(self, name: str) -> Population:
        own = [event for event in self.events if event["population"] == name]

        def times(*kinds: str) -> list[float]:
            return [self.median(event["time"]) for event in own if event["kind"] in kinds]

        until = min(times("end"), default=0.0)
        since = min(times("split", "admixture"), default=math.inf)
        changes: dict[float, dict[str, list[str]]] = {}
        for event in own:
            if event["kind"] in ("size", "growth"):
                time = max(self.median(event["time"]), until)
                earlier = changes.get(time, {}) if event["kind"] == "growth" else {}
                changes[time] = earlier | {event["kind"]: event["values"]}
        starts = sorted(time for time in changes if time < since or time == until)
        epochs: list[Epoch] = []
        for start, end in zip(starts, [*starts[1:], since], strict=True):
            reached = epochs[-1].sizes[1] if epochs else 1.0
            epochs.append(Epoch(start, end, *self._sizes(changes[start], reached)))
        samples = [
            (max(self.median(event["time"]), until), event["sources"][0])
            for event in own
            if event["kind"] == "sample"
        ]
        return Population(name, until, since, epochs, samples)

    def _sizes(
        self, change: Mapping[str, list[str]], reached: float
    ) -> tuple[tuple[float, float], list[str]]:
        written = change["size"]
        sizes = [*map(self.median, written)] or [reached]
        if len(written) == 2:
            return (sizes[0], sizes[1]), [f"from {written[1]}", f"to {written[0]}"]
        rates = change.get("growth", [])
        factor = 10.0 ** -np.sign(self.median(rates[0])) if rates else 1  # only the direction shows
        return (sizes[0], sizes[0] * factor), [*written, *(f"growth {rate}" for rate in rates)]

    def _moves(self) -> Iterator[Link]:
        for event in self.events:
            if event["kind"] in ("split", "admixture", "pulse"):
                time, shares = self.median(event["time"]), event["values"]
                labels = [*shares, _remainder(shares)]
                for source, label in zip(event["sources"], labels, strict=False):
                    yield Link(event["kind"], source, event["population"], time, time, label)

    def _flows(self) -> list[Link]:
        """While both populations exist. Equal flows in both directions become one."""
        flows: dict[Link, Link] = {}
        for event in self.events:
            if event["kind"] == "migration":
                pair = [self.populations[name] for name in (*event["sources"], event["population"])]
                began = self.median(event["since"]) if event["since"] else math.inf
                until = max(self.median(event["time"]), *(each.until for each in pair))
                since = min(began, *(each.since for each in pair))
                flow = Link("migration", pair[0].name, pair[1].name, until, since, *event["values"])
                reverse = flow._replace(source=flow.target, target=flow.source)
                if reverse in flows:
                    flows[reverse] = reverse._replace(mutual=True)
                elif until < since and flow.label != "0":
                    flows[flow] = flow
        return list(flows.values())


def _remainder(shares: list[str]) -> str:
    if not shares:
        return ""
    try:
        return f"{1 - sum(map(float, shares)):.6g}"
    except ValueError:
        return " − ".join(["1", *(f"({s})" if {*s} & {*"+-"} else s for s in shares)])
