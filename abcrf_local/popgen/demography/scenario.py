"""Scenarios written in the config: populations, events and migration."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from abcrf_local.errors import InputError, unknown
from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.formulas import Evaluate, Formulas, Quantity, as_text
from abcrf_local.popgen.options import CoalescentOptions, Event


class DrawnEvent(NamedTuple):
    """An event as it is written, for the report's drawing."""

    kind: str
    time: Quantity
    population: str
    sources: Sequence[str]
    values: Sequence[Quantity]


class Scenario(ABC):
    """A demography whose numbers may be parameters."""

    written: dict[str, Any]  # its populations, events and migration, in plain values
    time_unit = "generations"
    generation_time: float | None = None

    def __init__(self, options: CoalescentOptions, names: list[str], place: str) -> None:
        self.names, self.samples = names, list(options.samples.values())
        self.sampled = [sample.population or name for name, sample in options.samples.items()]
        for name, population in zip(options.samples, self.sampled, strict=True):
            if population not in names:
                cause = unknown("population", population, names)
                raise InputError(f"{place}.samples.{name}: {cause}")

    @abstractmethod
    def demography(self, value: Evaluate) -> past.Demography:
        """At one draw of the parameters."""

    @abstractmethod
    def drawn_events(self) -> Iterator[DrawnEvent]: ...

    def describe(self) -> dict[str, Any]:
        events = [
            {"kind": kind, "time": as_text(time), "population": population}
            | {"sources": list(sources), "label": ", ".join(map(as_text, values))}
            for kind, time, population, sources, values in self.drawn_events()
        ]
        populations = [{"name": name, "sampled": name in self.sampled} for name in self.names]
        return {"populations": populations, "events": events}


class WrittenScenario(Scenario):
    def __init__(self, options: CoalescentOptions, formulas: Formulas, place: str) -> None:
        self.options = options
        known = list(options.populations)
        super().__init__(options, known, place)
        mentions = {
            f"events[{i}]": [*each.populations, *each.sources]
            for i, each in enumerate(options.events)
        } | {
            f"migration[{i}]": [name for pair in each.pairs for name in pair]
            for i, each in enumerate(options.migration)
        }
        for key, names in mentions.items():
            for name in names:
                if name not in known:
                    raise InputError(f"{place}.{key}: {unknown('population', name, known)}")
        # Populations that only other models use are left out, and their priors with them.
        used = set(self.sampled).union(*mentions.values())
        self.populations = {name: options.populations[name] for name in known if name in used}
        self.names = list(self.populations)
        for key in ("events", "migration"):
            formulas.add(getattr(options, key), f"{place}.{key}")
        formulas.add(self.populations, f"{place}.populations")
        self.written = options.model_dump(
            include={"populations": set(self.names), "events": True, "migration": True}
        )
        self.ancestors = {
            event.sources[0] for event in options.events if len(event.populations) > 1
        } - set(self.sampled)

    def demography(self, value: Evaluate) -> past.Demography:
        options, index = self.options, self.names.index
        until = {name: self._until(name, value) for name in self.populations}
        events: list[past.Event] = [
            past.SizeChange(until[name], index(name), value(each.size), value(each.growth))
            for name, each in self.populations.items()
        ]
        for number, (name, sample) in enumerate(zip(self.sampled, self.samples, strict=True)):
            time = until[name] if sample.time is None else value(sample.time)
            events.append(past.Sampling(time, index(name), number))
        for event in options.events:
            events += self._steps(event, value)
        migrations = []
        for each in options.migration:
            since = math.inf if each.since is None else value(each.since)
            for source, to in each.pairs:
                end = max(value(each.until), min(max(until[source], until[to]), since))
                migrations.append(
                    past.MigrationPeriod(index(to), index(source), value(each.rate), end, since)
                )
        return past.arrange(self.names, events, migrations, list(until.values()))

    def _until(self, name: str, value: Evaluate) -> float:
        if (until := self.populations[name].until) is not None:
            return value(until)
        if name in self.ancestors:
            return min(value(each.time) for each in self.options.events if name in each.sources)
        return 0.0

    def _steps(self, event: Event, value: Evaluate) -> Iterator[past.Event]:
        time = value(event.time)
        size = None if event.size is None else value(event.size)
        for name in event.populations:
            population = self.names.index(name)
            if event.resize:
                yield past.SizeChange(time, population, size, value(event.growth))
            elif event.bottleneck:
                if (duration := value(event.duration)) < 0:
                    raise InputError(f"the bottleneck of {name} has a negative duration")
                yield past.SizeChange(time - duration, population, size)
                yield past.SizeChange(time, population, value(self.populations[name].size))
            else:
                sources = [self.names.index(source) for source in event.sources]
                yield from past.ancestry(time, population, sources, [*map(value, event.rate)])

    def drawn_events(self) -> Iterator[DrawnEvent]:
        for name, population in self.populations.items():
            if population.growth:
                yield DrawnEvent("growth", 0, name, [], [population.growth])
        for event in self.options.events:
            yield from (_drawn(event, name) for name in event.populations)
        for each in self.options.migration:
            for source, to in each.pairs:
                yield DrawnEvent("migration", each.until, to, [source], [each.rate])


def _drawn(event: Event, name: str) -> DrawnEvent:
    if event.sources:
        kind = "migration" if event.pulse else event.kind
        return DrawnEvent(kind, event.time, name, event.sources, event.rate)
    if event.size is None:
        return DrawnEvent("growth", event.time, name, [], [event.growth])
    end = f"{as_text(event.time)} - ({as_text(event.duration)})"
    return DrawnEvent("size", end if event.bottleneck else event.time, name, [], [event.size])
