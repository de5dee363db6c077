"""Scenarios written in the config: populations, events and migration."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from abcrf_local.errors import InputError, unknown
from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.demography.options import Event, ScenarioOptions
from abcrf_local.popgen.formulas import Evaluate, Formulas, Quantity, as_text


class DrawnEvent(NamedTuple):
    """An event as it is written, for the drawing. Like all events it is read backwards in time.

    size: the size at `time`, unless it is continuous; a second value is that at the epoch's start.
    growth: the rate that led to the size of the same time.
    split, admixture, pulse: the sources' shares; the last of the founders has the rest.
    migration: the rate, from `since` until `time`.
    sample: `sources` holds the sample's name.
    end: the population lasted until the most recent of its ends, or else the present.
    """

    kind: str
    time: Quantity
    population: str
    sources: Sequence[str] = ()
    values: Sequence[Quantity] = ()
    since: Quantity | None = None

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "time": as_text(self.time),
            "sources": list(self.sources),
            "values": [*map(as_text, self.values)],
            "since": None if self.since in (None, math.inf) else as_text(self.since),
        }


class Scenario(ABC):
    """A demography whose numbers may be parameters."""

    written: dict[str, Any]  # its populations, events and migration, in plain values
    time_unit = "generations"
    generation_time: float | None = None

    def __init__(self, options: ScenarioOptions, names: list[str], place: str) -> None:
        self.names, self.samples = names, list(options.samples.values())
        self.sample_names, self.among_loci = list(options.samples), options.among_loci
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
        taken = zip(self.sample_names, self.sampled, self.samples, strict=True)
        events = [
            *self.drawn_events(),
            *(DrawnEvent("sample", each.time or 0, of, [name]) for name, of, each in taken),
        ]
        return {
            "time_unit": self.time_unit,
            "populations": [{"name": n, "sampled": n in self.sampled} for n in self.names],
            "events": [event.to_json() for event in events],
            "notes": list(self._differences_among_loci()),
        }

    def _differences_among_loci(self) -> Iterator[str]:
        if self.among_loci is None:
            return
        if varying := [key for key in ("size", "migration") if getattr(self.among_loci, key)]:
            yield f"loci differ in {' and '.join(varying)}"
        if self.among_loci.barrier_share:
            yield f"loci without gene flow: {as_text(self.among_loci.barrier_share)}"


class WrittenScenario(Scenario):
    def __init__(self, options: ScenarioOptions, formulas: Formulas, place: str) -> None:
        self.options, self.parameter_names = options, formulas.known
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
        events = self.options.events
        for name, population in self.populations.items():
            yield from _drawn_size(0, name, population.size, population.growth)
            if population.until is not None:
                yield DrawnEvent("end", population.until, name)
            elif name in self.ancestors:
                yield from (DrawnEvent("end", e.time, name) for e in events if name in e.sources)
        for event in events:
            for name in event.populations:
                if event.sources:
                    yield DrawnEvent(event.kind, event.time, name, event.sources, event.rate)
                elif event.resize:
                    yield from _drawn_size(event.time, name, event.size, event.growth)
                else:
                    end = f"{self._term(event.time)} - {self._term(event.duration)}"
                    yield from _drawn_size(end, name, event.size)
                    yield from _drawn_size(event.time, name, self.populations[name].size)
        for each in self.options.migration:
            for source, to in each.pairs:
                yield DrawnEvent("migration", each.until, to, [source], [each.rate], each.since)

    def _term(self, quantity: Quantity) -> str:
        """As a part of a longer formula. A parameter may have a name such as `t-split`."""
        if re.fullmatch(r"[\w.]+", text := as_text(quantity)):
            return text
        return f"`{text}`" if text in self.parameter_names else f"({text})"


def _drawn_size(
    time: Quantity, name: str, size: Quantity | None, growth: Quantity = 0
) -> Iterator[DrawnEvent]:
    yield DrawnEvent("size", time, name, values=[] if size is None else [size])
    if growth:
        yield DrawnEvent("growth", time, name, values=[growth])
