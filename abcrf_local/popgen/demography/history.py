"""One history with every number known, which engines, drawings and Demes files all start from.

A config's events and a Demes file are both written down as `Step`s, and only `History` says what a
step means. Time counts backwards from the present.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from abcrf_local.errors import InputError
from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.formulas import Evaluate, Quantity, as_text

Kind = Literal["size", "growth", "split", "admixture", "pulse", "migration", "sample", "end"]


class Step(NamedTuple):
    """A part of a scenario, whose numbers may be formulas. Tables store these.

    size: the size at `time`, unless it is continuous; a second value is that at `since`.
    growth: the rate that led to the size of the step before.
    split, admixture, pulse: the sources' shares; the last of the founders has the rest.
    migration: the rate, from `since` until `time`, while both populations exist.
    sample: `sources` holds the sample's name.
    end: the population lasted until the most recent of its ends, or else the present.
    """

    kind: Kind
    time: Quantity | None  # None is the population's most recent time
    population: str
    sources: Sequence[str] = ()
    values: Sequence[Quantity] = ()
    since: Quantity | None = None

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "time": as_text(self.time or 0),
            "sources": list(self.sources),
            "values": [*map(as_text, self.values)],
            "since": None if self.since in (None, math.inf) else as_text(self.since),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        step = cls(**stored)
        return step._replace(time=None) if step.time == "0" and step.kind != "end" else step


class Epoch(NamedTuple):
    until: float
    since: float
    size: float  # at `until`
    growth: float
    steps: tuple[Step, ...]  # that describe it

    def size_at(self, time: float) -> float:
        change = -self.growth * (time - self.until) if self.growth else 0.0
        return self.size * math.exp(min(max(change, -300), 300))


class Link(NamedTuple):
    """Ancestry from `source` into `target`: a share at one time, or a rate for a while."""

    source: str
    target: str
    until: float
    since: float
    rate: float
    step: Step


class History:
    """Steps at one draw of the parameters. Only `demography` checks that they are possible."""

    def __init__(
        self,
        names: Sequence[str],
        steps: Sequence[Step],
        value: Evaluate,
        per_generation: float = 1,
    ) -> None:
        """`per_generation` is the length of a generation in the steps' unit of time."""
        self.names, self.steps = list(names), steps
        self._value, self._per_generation = value, per_generation
        self.until = dict.fromkeys(names, 0.0)
        ends = [(self._time(s.time, s), s.population) for s in steps if s.kind == "end"]
        self.until |= {name: time for time, name in sorted(ends, reverse=True)}
        self.since = dict.fromkeys(names, math.inf)
        self.samples: list[tuple[str, str, float]] = []  # name, population, time
        self.moves: list[Link] = []
        self._flows: list[Link] = []
        self._sizes: list[tuple[past.SizeChange, Step]] = []
        self._events: list[past.Event] = []
        for step in steps:
            self._take(step)

    def demography(self) -> past.Demography:
        index = self.names.index
        periods = [
            past.MigrationPeriod(index(flow.target), index(flow.source), flow.rate, *flow[2:4])
            for flow in self._flows
        ]
        return past.arrange(self.names, self._events, periods, list(self.until.values()))

    def extended(self, steps: Iterable[Step]) -> "History":
        """With further steps, whose times are numbers of generations."""
        unit = self._per_generation

        def in_unit(time: Quantity | None) -> float | None:
            return None if time is None else float(time) * unit

        scaled = (s._replace(time=in_unit(s.time), since=in_unit(s.since)) for s in steps)
        return History(self.names, [*self.steps, *scaled], self._value, unit)

    def size_at(self, name: str, time: float) -> float:
        """Where the size jumps, the older one."""
        epochs = self.epochs[name]
        return next((each for each in epochs if time < each.since), epochs[-1]).size_at(time)

    @cached_property
    def flows(self) -> list[Link]:
        """The periods of migration, cut to the time when both populations exist."""
        cut = (
            flow._replace(since=min(flow.since, self.since[flow.source], self.since[flow.target]))
            for flow in self._flows
        )
        return [flow for flow in cut if flow.rate and flow.until < flow.since]

    @cached_property
    def epochs(self) -> dict[str, list[Epoch]]:
        """Each population's, the most recent first."""
        epochs: dict[str, list[Epoch]] = {name: [] for name in self.names}
        for change, step in sorted(self._sizes, key=lambda pair: pair[0].time):
            own, since = epochs[step.population], self.since[step.population]
            if step.kind == "growth":
                if own and own[-1].until == change.time:
                    own[-1] = own[-1]._replace(growth=change.growth, steps=(*own[-1].steps, step))
            elif change.time < since or not own:
                size = own[-1].size_at(change.time) if change.size is None else change.size
                if own and (last := own.pop()).until < change.time:
                    own.append(last._replace(since=change.time))
                own.append(Epoch(change.time, since, size, change.growth, (step,)))
        return epochs

    def _time(self, time: Quantity | None, step: Step) -> float:
        if time is None:
            return self.until[step.population]
        return self._value(time) / self._per_generation

    def _take(self, step: Step) -> None:
        name, population = step.population, self.names.index(step.population)
        time, values = self._time(step.time, step), [*map(self._value, step.values)]
        since = math.inf if step.since is None else self._time(step.since, step)
        match step.kind:
            case "size":
                if since < time:
                    raise InputError(f"a size of {name} has a negative duration")
                is_changing = len(values) == 2 and since > time
                growth = math.log(values[0] / values[1]) / (since - time) if is_changing else 0.0
                change = past.SizeChange(time, population, values[0] if values else None, growth)
                self._sizes.append((change, step))
                self._events.append(change)
            case "growth":
                self._events[-1] = change = replace(self._sizes[-1][0], growth=values[0])
                self._sizes.append((change, step))
            case "split" | "admixture" | "pulse":
                sources = [*map(self.names.index, step.sources)]
                self._events += past.ancestry(time, population, sources, values)
                if step.kind != "pulse":
                    self.since[name] = min(time, self.since[name])
                for source, share in zip(step.sources, [*values, 1 - sum(values)], strict=False):
                    self.moves.append(Link(source, name, time, time, share, step))
            case "migration":
                (source,) = step.sources
                until = max(time, min(max(self.until[source], self.until[name]), since))
                self._flows.append(Link(source, name, until, since, values[0], step))
            case "sample":
                self._events.append(past.Sampling(time, population, len(self.samples)))
                self.samples.append((step.sources[0], name, time))
