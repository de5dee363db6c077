"""The config that `explore` writes for a data file."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from abcrf_local.config.data_files import matching_files
from abcrf_local.config.document import parse_config
from abcrf_local.config.models import build_simulators
from abcrf_local.errors import InputError
from abcrf_local.popgen.demography.explore_options import USUAL_AGES, USUAL_SIZES
from abcrf_local.popgen.readers.contents import contents_of
from abcrf_local.popgen.simulator import Coalescent
from abcrf_local.popgen.study import Study
from abcrf_local.settings import DEFAULT_CONFIG

_MODEL = "histories"
_MOST_SNPS, _MOST_INDIVIDUALS = 5000, 20  # a simulation's time grows with both
_WIDEST = 100  # the ratio of the root's greatest age to its least
_MUTATIONS: dict[str, dict[str, Any]] = {
    "microsatellite": {
        "mutation_rate": {"log_uniform": [2e-5, 2e-3]},
        "multistep": {"uniform": [0, 0.3]},
    },
    "dna": {"mutation_rate": {"log_uniform": [2e-9, 5e-7]}},
}
_HEADING = """\
# Each simulation draws a whole history. Add what you know under `explore`, and run
# `abclocal explore --force` without a data file. docs/explore.md explains the keys:
#   outgroup: [a]
#   clades: [[b, c]]
#   impossible: [{from: a, to: [b, c]}]
#   events: 2
# An ancient sample has its age in generations, as in `samples: {a: {time: 400}, b: {}}`.
"""


def as_yaml(content: Mapping[str, Any]) -> str:
    return yaml.safe_dump(
        dict(content), sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )


def draft_config(
    data: str | Path,
    population_map: str | Path | None,
    samples: Sequence[str],
    outgroup: Sequence[str],
    events: float | None,
) -> str:
    """For the current folder. The data set the prior's scale, and favour no history."""
    first = next(iter(matching_files(Path(), str(data))), Path(data))
    contents = contents_of(first, None if population_map is None else Path(population_map), samples)
    priors = _MUTATIONS.get(contents.marker_type, {})
    markers: dict[str, Any] = {"type": contents.marker_type} | {name: name for name in priors}
    known = {"outgroup": list(outgroup) or None, "events": events}
    explore: dict[str, Any] = {key: value for key, value in known.items() if value is not None}
    source: dict[str, Any] = {"file": str(data)}
    if population_map is not None:
        source["population_map"] = str(population_map)
    if contents.marker_type in ("snp", "dna"):
        source["individuals"] = {"most": _MOST_INDIVIDUALS}
    options = {"samples": contents.samples, "data": source, "markers": markers, "explore": explore}
    content = {
        "simulator": "coalescent",
        "n_simulations": _rows_for(len(contents.samples)),
        "options": options,
        **({"priors": priors} if priors else {}),
        "models": {_MODEL: {}},
    }
    config = parse_config(content, DEFAULT_CONFIG, Path(DEFAULT_CONFIG).absolute())
    simulator = build_simulators(config)[_MODEL]
    assert isinstance(simulator, Coalescent)
    study = simulator.study
    if not priors and len(study.sets[0].observed.sites) > _MOST_SNPS:
        markers["count"] = _MOST_SNPS
    explore |= {"root_age": root_ages(_greatest_fst(study)), "sizes": [*map(round, USUAL_SIZES)]}
    return _HEADING + as_yaml(content)


def _rows_for(n_samples: int) -> int:
    return {2: 15_000, 3: 30_000, 4: 40_000}.get(n_samples, 50_000)


def _greatest_fst(study: Study) -> float:
    if found := study.f_statistics():
        return max(each["value"] for each in found["fst"])
    named = zip(study.statistic_names, study.observed_statistics(), strict=True)
    values = [
        float(value)
        for name, value in named
        if name.startswith(("FST_", "HST_")) and value == value
    ]
    if not values:
        raise InputError(f"{study.sets[0].setup.options.data.file} has too few loci to explore")
    return max(values)


def root_ages(fst: float) -> list[int]:
    """The usual range, stretched until it holds half and twice the age that this FST suggests."""
    fst = min(max(fst, 0.002), 0.98)
    age = 2 * math.sqrt(math.prod(USUAL_SIZES)) * fst / (1 - fst)
    low, high = min(USUAL_AGES[0], age / 2), max(USUAL_AGES[1], 2 * age)
    ends = max(low, 2 * age / _WIDEST), min(high, _WIDEST * age / 2)
    return [round(float(f"{each:.2g}")) for each in ends]
