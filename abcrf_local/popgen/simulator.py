"""Joins a scenario, a marker set and an engine into a simulator."""

import logging
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from abcrf_local.config.simulator import Context, Parameters, Simulator
from abcrf_local.config.validation import parse_options
from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.demography.scenario import Scenario, WrittenScenario
from abcrf_local.popgen.engines.engine import Engine
from abcrf_local.popgen.formulas import Formulas
from abcrf_local.popgen.markers.marker_set import MarkerSet
from abcrf_local.popgen.observation.rates import ErrorRates
from abcrf_local.popgen.options import MARKER_TYPES, CoalescentOptions
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.units import fixes_scale, parameter_units

log = logging.getLogger(__name__)

_SCENARIO_KEYS = {"populations", "events", "migration", "demes", "engine", "generations"}
# So that a config's models read their data once.
_latest_read: dict[tuple[Any, ...], MarkerSet] = {}


class Coalescent(Simulator):
    options_model = CoalescentOptions

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        super().__init__(options, context)
        place = f"{context.place}.options"
        self.settings = settings = parse_options(CoalescentOptions, options, place)
        self.setup = Setup(settings, context.folder, place)
        markers = settings.markers
        self.formulas = Formulas(context)
        self.formulas.add({"samples": settings.samples, "markers": markers}, place)
        self.error_priors = ErrorRates(self.setup).priors
        self.formulas.used.update(self.error_priors)
        for name in self.error_priors.keys() & markers.errors & set(context.parameter_names):
            raise self.setup.fault(
                f"markers.errors.{name}", "it is also under `priors`; remove one"
            )
        self.scenario: Scenario
        if settings.demes:
            from abcrf_local.popgen.demography.demes_scenario import DemesScenario

            path = context.folder / settings.demes
            self.scenario = DemesScenario(path, settings, self.formulas, place)
        else:
            self.scenario = WrittenScenario(settings, self.formulas, place)
        self.engine_name = self._choose_engine()

    def _choose_engine(self) -> str:
        settings, recombines = self.settings, self.settings.markers.recombination_rate != 0
        if settings.engine == "numba" and recombines:
            raise self.setup.fault("engine", "numba has no recombination; write auto or msprime")
        name = "msprime" if recombines or settings.engine == "msprime" else "numba"
        if name == "msprime" and settings.generations == "diyabc":
            raise self.setup.fault(
                "generations", "msprime runs in continuous time; remove this key"
            )
        return name

    @cached_property
    def engine(self) -> Engine:
        ploidy = self.marker_set.copies_per_individual
        if self.engine_name == "msprime":
            from abcrf_local.popgen.engines.msprime_engine import MsprimeEngine

            return MsprimeEngine(ploidy)
        from abcrf_local.popgen.engines.numba_engine import NumbaEngine

        return NumbaEngine(ploidy, self.settings.generations)

    @cached_property
    def marker_set(self) -> MarkerSet:
        """The design that simulations follow: the data file's, or else the stated one."""
        if self.settings.data.file is None:
            return marker_set_class(self.settings).planned(self.setup)
        files = [self.context.folder / file for file in self._data_files()]
        stamps = [(file, file.stat().st_mtime_ns) for file in files if file.exists()]
        key = (repr(self.settings.model_dump(exclude=_SCENARIO_KEYS)), *stamps)
        if key not in _latest_read:
            marker_set = marker_set_class(self.settings).read(self.setup, files[0])
            self._require_stated_design(marker_set, files[0])
            _latest_read.clear()
            _latest_read[key] = marker_set
        return _latest_read[key]

    def _require_stated_design(self, marker_set: MarkerSet, path: Path) -> None:
        sizes = zip(
            self.settings.samples.items(), marker_set.copies / self.settings.ploidy, strict=True
        )
        for (name, sample), found in sizes:
            left_out = sum(each.sample == name for each in marker_set.filter_report.left_out)
            if sample.size not in (None, found, found + left_out):
                cause = f"{sample.size} individuals are stated, but {path} has {found:g}"
                raise self.setup.fault(f"samples.{name}", f"{cause}; correct or remove the number")
        found, stated = marker_set.design()["loci"], self.settings.markers.count
        if stated not in (None, found):
            cause = f"{stated:,} loci are stated, but {path} has only {found:,} usable ones"
            raise self.setup.fault("markers.count", f"{cause}; lower or remove the number")

    @property
    def statistic_names(self) -> list[str]:  # type: ignore[override]
        return self.marker_set.statistic_names

    def demography(self, parameters: Parameters) -> Demography:
        marker_set, value = self.marker_set, self.formulas.at(parameters)
        try:
            marker_set.check(value)
            return self.scenario.demography(value)
        except InputError as error:
            used = [name for name in parameters if name in self.formulas.used]
            values = listing((f"{name}={parameters[name]:g}" for name in used), 40)
            where = f"{self.context.place}, at {values}" if used else self.context.place
            raise InputError(f"{where}: {error}") from None

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> np.ndarray:
        marker_set, demography = self.marker_set, self.demography(parameters)
        return marker_set.summarize(
            marker_set.simulate(self.engine, demography, self.formulas.at(parameters), rng)
        )

    def check(self, parameters: Parameters) -> None:
        self.demography(parameters)

    def default_priors(self) -> dict[str, Any]:
        return self.error_priors

    def used_parameters(self) -> set[str]:
        return self.formulas.used

    def _data_files(self) -> list[Path]:
        data = self.settings.data
        return [Path(name) for name in (data.file, data.population_map, data.regions) if name]

    def input_files(self) -> list[Path]:
        demes = [Path(self.settings.demes)] if self.settings.demes else []
        return demes + (self._data_files() if self.settings.data.file else [])

    def describe(self) -> dict[str, Any]:
        markers, is_numba = self.settings.markers, self.engine_name == "numba"
        return {
            "engine": self.engine_name,
            "generations": self.settings.generations if is_numba else "continuous",
            **({"snp_rule": markers.rule} if markers.type in ("snp", "pooled") else {}),
            "scenario": self.scenario.describe(),
            "units": self._units(),
        }

    def _units(self) -> dict[str, Any]:
        settings, scenario = self.settings, self.scenario
        written = scenario.written | {
            "samples": [{"time": sample.time} for sample in settings.samples.values()],
            "markers": settings.markers.model_dump(),
        }
        return {
            "parameters": parameter_units(written, self.formulas, scenario.time_unit),
            "scale_fixed": fixes_scale(written),
            "generation_time": settings.generation_time or scenario.generation_time,
            "nuisance": list(self.default_priors()),
        }

    def design(self) -> dict[str, Any]:
        announce(self.marker_set, self.settings.data.file)
        return self.marker_set.design()

    def observed_provenance(self) -> dict[str, Any]:
        return self.marker_set.filter_report.provenance(self.marker_set.report())

    def observed(self) -> Mapping[str, float] | None:
        if self.marker_set.observed is None:
            return None
        announce(self.marker_set, self.settings.data.file)
        values = self.marker_set.summarize(self.marker_set.observed)
        return dict(zip(self.statistic_names, values.tolist(), strict=True))


def marker_set_class(options: CoalescentOptions) -> type[MarkerSet]:
    return resolve_name(f"{__package__}.markers.{MARKER_TYPES[options.markers.type].marker_set}")


def announce(marker_set: MarkerSet, file: str | None) -> None:
    """Log, once, what the config's data file contributed."""
    if file is None or marker_set.filter_report.announced:
        return
    marker_set.filter_report.announced = True
    log.info("\n  ".join([f"{file}:", *marker_set.report()]))
    for warning in marker_set.filter_report.warnings:
        log.warning(f"warning: {file}: {warning}")
