"""Scenarios written in the config: populations, events and migration."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

from abcrf_local.errors import InputError, unknown
from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.formulas import Evaluate, Formulas, Quantity, as_text
from abcrf_local.popgen.options import CoalescentOptions, Event


class Scenario(Protocol):
    def demography(self, value: Evaluate) -> past.Demography:
        """The demography at one draw of the parameters."""

    def describe(self) -> dict[str, Any]:
        """Populations and events, for the report's drawing."""


def sampled_populations(options: CoalescentOptions, known: list[str], place: str) -> list[str]:
    """The population of each sample."""
    populations = [sample.population or name for name, sample in options.samples.items()]
    for name, population in zip(options.samples, populations, strict=True):
        if population not in known:
            raise InputError(f"{place}.samples.{name}: {unknown('population', population, known)}")
    return populations


def drawn_event(
    kind: str, time: Quantity, population: str, sources: list[str], label: str = ""
) -> dict[str, Any]:
    text = as_text(time)
    return {
        "kind": kind,
        "time": text,
        "population": population,
        "sources": sources,
        "label": label,
    }


class WrittenScenario:
    def __init__(self, options: CoalescentOptions, formulas: Formulas, place: str) -> None:
        self.options = options
        known = list(options.populations)
        self.sampled = sampled_populations(options, known, place)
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
        self.index = {name: index for index, name in enumerate(self.populations)}
        for key in ("events", "migration"):
            formulas.add(getattr(options, key), f"{place}.{key}")
        formulas.add(self.populations, f"{place}.populations")
        self.ancestors = {
            event.sources[0] for event in options.events if len(event.populations) > 1
        } - set(self.sampled)

    def demography(self, value: Evaluate) -> past.Demography:
        options, index = self.options, self.index
        until = {name: self._until(name, value) for name in self.populations}
        events: list[past.Event] = [
            past.SizeChange(until[name], index[name], value(each.size), value(each.growth))
            for name, each in self.populations.items()
        ]
        for number, (name, sample) in enumerate(
            zip(self.sampled, options.samples.values(), strict=True)
        ):
            time = until[name] if sample.time is None else value(sample.time)
            events.append(past.Sampling(time, index[name], number))
        for event in options.events:
            events += self._steps(event, value)
        migrations = []
        for each in options.migration:
            since = math.inf if each.since is None else value(each.since)
            for source, to in each.pairs:
                end = max(value(each.until), min(max(until[source], until[to]), since))
                migrations.append(
                    past.MigrationPeriod(index[to], index[source], value(each.rate), end, since)
                )
        return past.arrange(list(index), events, migrations, list(until.values()))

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
            population = self.index[name]
            if event.resize:
                yield past.SizeChange(time, population, size, value(event.growth))
            elif event.bottleneck:
                if (duration := value(event.duration)) < 0:
                    raise InputError(f"the bottleneck of {name} has a negative duration")
                yield past.SizeChange(time - duration, population, size)
                yield past.SizeChange(time, population, value(self.populations[name].size))
            else:
                sources = [self.index[source] for source in event.sources]
                yield from past.ancestry(time, population, sources, [*map(value, event.rate)])

    def describe(self) -> dict[str, Any]:
        events = [
            drawn_event("growth", 0, name, [], as_text(each.growth))
            for name, each in self.populations.items()
            if each.growth
        ]
        for event in self.options.events:
            events += [self._drawn(event, name) for name in event.populations]
        for each in self.options.migration:
            events += [
                drawn_event("migration", each.until, to, [source], as_text(each.rate))
                for source, to in each.pairs
            ]
        populations = [{"name": name, "sampled": name in self.sampled} for name in self.populations]
        return {"populations": populations, "events": events}

    @staticmethod
    def _drawn(event: Event, name: str) -> dict[str, Any]:
        if event.sources:
            kind = "migration" if event.pulse else event.kind
            label = ", ".join(map(as_text, event.rate))
            return drawn_event(kind, event.time, name, event.sources, label)
        if event.size is None:
            return drawn_event("growth", event.time, name, [], as_text(event.growth))
        time = event.time
        if event.bottleneck:
            time = f"{as_text(time)} - ({as_text(event.duration)})"
        return drawn_event("size", time, name, [], as_text(event.size))
