"""Scenarios in a Demes file, where a parameter or formula may stand for any number."""

import math
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import demes

from abcrf_local.config.yaml_reader import read_yaml
from abcrf_local.errors import InputError
from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.demography.options import MAX_POPULATIONS, ScenarioOptions
from abcrf_local.popgen.demography.scenario import DrawnEvent, Scenario
from abcrf_local.popgen.formulas import Evaluate, Formula, Formulas

_NUMERIC_KEYS = {
    *("time", "start_time", "end_time", "generation_time"),
    *("start_size", "end_size", "rate", "proportions"),
}
_INFINITY = ("infinity", "inf", ".inf")


class DemesScenario(Scenario):
    def __init__(
        self, path: Path, options: ScenarioOptions, formulas: Formulas, place: str
    ) -> None:
        self.path = path
        content = read_yaml(path)
        listed = content.get("demes") if isinstance(content, dict) else None
        if not isinstance(listed, list) or not 0 < len(listed) <= MAX_POPULATIONS:
            raise InputError(f"{path}: a Demes file lists 1 to {MAX_POPULATIONS} `demes`")
        if not all(isinstance(deme, dict) and "name" in deme for deme in listed):
            raise InputError(f"{path}: each of the `demes` needs a `name`")
        content.pop("metadata", None)
        self.written = _with_numbers(
            content, lambda text: math.inf if text.lower() in _INFINITY else Formula(text)
        )
        for key, part in self.written.items():
            formulas.add(part, f"{path}: {key}")
        super().__init__(options, [str(deme["name"]) for deme in listed], place)
        self.time_unit = str(content.get("time_units", "generations"))
        if self.time_unit == "years" and isinstance(content.get("generation_time"), int | float):
            self.generation_time = content["generation_time"]

    def demography(self, value: Evaluate) -> past.Demography:
        try:
            given = demes.Graph.fromdict(_with_numbers(self.written, value))
        except (KeyError, TypeError, ValueError) as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""
            raise InputError(f"{self.path} is no valid Demes model: {error}{cause}") from None
        graph, index = given.in_generations(), self.names.index
        events: list[past.Event] = []
        for deme in graph.demes:
            events += _epochs(deme, index(deme.name))
        for number, (name, sample) in enumerate(zip(self.sampled, self.samples, strict=True)):
            time = graph[name].end_time
            if sample.time is not None:
                time = value(sample.time) / (given.generation_time or 1)
            events.append(past.Sampling(time, index(name), number))
        for pulse in reversed(graph.pulses):
            sources = [*map(index, pulse.sources)]
            events += past.ancestry(pulse.time, index(pulse.dest), sources, pulse.proportions)
        for deme in graph.demes:
            sources, shares = [*map(index, deme.ancestors)], deme.proportions[:-1]
            events += past.ancestry(deme.start_time, index(deme.name), sources, shares)
        migrations = [
            past.MigrationPeriod(index(m.dest), index(m.source), m.rate, m.end_time, m.start_time)
            for m in graph.migrations
        ]
        return past.arrange(self.names, events, migrations, [d.end_time for d in graph.demes])

    def drawn_events(self) -> Iterator[DrawnEvent]:
        """Drawn from the file as written, so that times remain formulas."""
        defaults = self.written.get("defaults", {})
        listed = {each["name"]: defaults.get("deme", {}) | each for each in self.written["demes"]}
        epochs = {
            name: [defaults.get("epoch", {}) | each for each in deme.get("epochs", [{}])]
            for name, deme in listed.items()
        }
        for name, deme in listed.items():
            if sources := deme.get("ancestors"):
                time = deme.get("start_time", epochs[sources[0]][-1].get("end_time", 0))
                kind = "admixture" if len(sources) > 1 else "split"
                yield DrawnEvent(kind, time, name, sources, deme.get("proportions", [])[:-1])
            size = None
            for epoch in epochs[name]:
                start = epoch.get("start_size", size or epoch.get("end_size"))
                size = epoch.get("end_size", start)
                sizes = list(dict.fromkeys([size, start]))
                yield DrawnEvent("size", epoch.get("end_time", 0), name, values=sizes)
            yield DrawnEvent("end", epochs[name][-1].get("end_time", 0), name)
        for written in self.written.get("pulses", []):
            each = defaults.get("pulse", {}) | written
            sources, shares = each["sources"], each["proportions"]
            yield DrawnEvent("pulse", each["time"], each["dest"], sources, shares)
        for written in self.written.get("migrations", []):
            each = defaults.get("migration", {}) | written
            pairs = list(permutations(each.get("demes") or [], 2))
            until, since = each.get("end_time", 0), each.get("start_time")
            for source, to in pairs or [(each["source"], each["dest"])]:
                yield DrawnEvent("migration", until, to, [source], [each["rate"]], since)


def _with_numbers(node: Any, convert: Callable[[str], Any], numeric: bool = False) -> Any:
    """A copy in which text that stands for a number has been converted."""
    if isinstance(node, dict):
        return {k: _with_numbers(v, convert, k in _NUMERIC_KEYS) for k, v in node.items()}
    if isinstance(node, list):
        return [_with_numbers(item, convert, numeric) for item in node]
    return convert(node) if numeric and isinstance(node, str) else node


def _epochs(deme: demes.Deme, population: int) -> Iterator[past.SizeChange]:
    for epoch in deme.epochs:
        growth = math.log(epoch.end_size / epoch.start_size) / epoch.time_span
        if epoch.selfing_rate or epoch.cloning_rate:
            raise InputError(f"deme {deme.name}: selfing and cloning are not simulated")
        if growth and epoch.size_function != "exponential":
            raise InputError(f"deme {deme.name}: {epoch.size_function} growth is not simulated")
        yield past.SizeChange(epoch.end_time, population, epoch.end_size, growth)
