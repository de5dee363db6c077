"""Scenarios in a Demes file, where a parameter or formula may stand for any number."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any

import demes

from abcrf_local.config.yaml_reader import read_yaml
from abcrf_local.errors import InputError
from abcrf_local.popgen.demography.history import History, Kind, Step
from abcrf_local.popgen.demography.options import MAX_POPULATIONS, ScenarioOptions
from abcrf_local.popgen.demography.scenario import Scenario
from abcrf_local.popgen.formulas import Evaluate, Formula, Formulas, Quantity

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
        if self.time_unit != "generations":
            self.per_generation = self.written.get("generation_time", 1)
        if self.time_unit == "years" and not isinstance(self.per_generation, str):
            self.generation_time = self.per_generation

    def history(self, value: Evaluate) -> History:
        self._check(value)
        return super().history(value)

    def _check(self, value: Evaluate) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # of tied pulses, whose order we keep
                graph = demes.Graph.fromdict(_with_numbers(self.written, value))
        except (KeyError, TypeError, ValueError) as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""
            raise InputError(f"{self.path} is no valid Demes model: {error}{cause}") from None
        for name, epoch in [(deme.name, epoch) for deme in graph.demes for epoch in deme.epochs]:
            if epoch.selfing_rate or epoch.cloning_rate:
                raise InputError(f"deme {name}: selfing and cloning are not simulated")
            if epoch.start_size != epoch.end_size and epoch.size_function != "exponential":
                raise InputError(f"deme {name}: {epoch.size_function} growth is not simulated")

    @cached_property
    def steps(self) -> list[Step]:  # type: ignore[override]
        """From the file as written, so that times remain formulas."""
        foundings, sizes = [], []
        ends: dict[str, Quantity] = {}
        for deme in self._entries("demes", "deme"):
            name, sources = deme["name"], deme.get("ancestors")
            since = deme.get("start_time", ends[sources[0]]) if sources else None
            if sources:
                kind: Kind = "admixture" if len(sources) > 1 else "split"
                foundings.append(Step(kind, since, name, sources, deme.get("proportions", [])[:-1]))
            shared = self._defaults(self.written, "epoch") | self._defaults(deme, "epoch")
            size = None
            for epoch in (shared | each for each in deme.get("epochs", [{}])):
                start = epoch.get("start_size", size or epoch.get("end_size"))
                size, ends[name] = epoch.get("end_size", start), epoch.get("end_time", 0)
                values = [size] if size == start else [size, start]
                sizes.append(Step("size", ends[name], name, (), values, since))
                since = ends[name]
        pulses = [
            Step("pulse", each["time"], each["dest"], each["sources"], each["proportions"])
            for each in reversed(self._entries("pulses", "pulse"))
        ]
        flows = [
            Step("migration", m.get("end_time", 0), to, [source], [m["rate"]], m.get("start_time"))
            for m in self._entries("migrations", "migration")
            for source, to in [*permutations(m.get("demes") or [], 2)] or [(m["source"], m["dest"])]
        ]
        lifetimes = [Step("end", time, name) for name, time in ends.items()]
        return [*sizes, *self.sample_steps(), *pulses, *foundings, *flows, *lifetimes]

    def _entries(self, key: str, kind: str) -> list[dict[str, Any]]:
        return [self._defaults(self.written, kind) | each for each in self.written.get(key, [])]

    @staticmethod
    def _defaults(section: dict[str, Any], kind: str) -> dict[str, Any]:
        return section.get("defaults", {}).get(kind, {})


def _with_numbers(node: Any, convert: Callable[[str], Any], numeric: bool = False) -> Any:
    """A copy in which text that stands for a number has been converted."""
    if isinstance(node, dict):
        return {k: _with_numbers(v, convert, k in _NUMERIC_KEYS) for k, v in node.items()}
    if isinstance(node, list):
        return [_with_numbers(item, convert, numeric) for item in node]
    return convert(node) if numeric and isinstance(node, str) else node
