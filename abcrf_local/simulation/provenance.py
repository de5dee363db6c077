"""What a table records of its making, so that rows of different configs never mix."""

import os
import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from abcrf_local.config.first_release import with_first_options
from abcrf_local.config.lookup import files_named_in
from abcrf_local.config.second_release import (
    draws_batches,
    simulates_imputation,
    without_batches,
    without_zero_imputation,
)
from abcrf_local.errors import listing
from abcrf_local.json_values import differences
from abcrf_local.settings import DEFAULT_OBSERVATIONS
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.shards.shard import WHOLE, Shard
from abcrf_local.stamps import path_from, place_of_file, stamp
from abcrf_local.tables.outputs import kind_of
from abcrf_local.tables.table import TableMetadata

_LIBRARIES = ("abclocal", "numpy", "numba", "msprime")


def metadata_of(plan: SimulationPlan, out: Path, shard: Shard) -> TableMetadata:
    """What a simulated table says about itself."""
    config, folder = plan.config, plan.config.folder
    metadata: TableMetadata = {
        "config": config.resolved(),
        "config_path": path_from(out.parent, config.path),
        "config_location": str(place_of_file(config.path)),
        "inputs": [
            stamp(file.relative_to(folder) if file.is_relative_to(folder) else file, folder)
            for file in dict.fromkeys([*plan.files, *_undeclared_files(plan)])
        ],
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "seed": plan.seed,
        "design": plan.design,
        "simulators": {model.name: model.simulator.describe() for model in plan.models},
        "priors": {model.name: model.prior.describe() for model in plan.models},
        "definition": plan.definition,
        "runs": [{"seed": plan.seed, "n_simulations": config.n_simulations}],
    }
    if plan.planned is not None:
        metadata["focus_round"] = plan.planned.metadata["focus_round"]
        metadata["definition"] = plan.definition | {"parameters chosen by focus": plan.purpose}
    if shard != WHOLE:
        metadata["shard"] = list(shard)
    return metadata


def definition_changes(then: dict[str, Any], now: dict[str, Any]) -> str:
    """How two definitions differ; empty if their rows may be mixed."""
    models = then["models"], now["models"]
    plain = (
        each | {"models": {name: without_batches(model) for name, model in each["models"].items()}}
        for each in (then, now)
    )
    changes = [_changes(*plain)]
    if any(
        draws_batches(models[0][name]) != draws_batches(models[1][name])
        for name in models[0].keys() & models[1].keys()
    ):
        changes.append(
            "SNPs are drawn in batches by default, but were not up to release 0.2; for rows drawn "
            "as then, write `batches: false` under `options`"
        )
    return "; and ".join(filter(None, changes))


def _changes(then: dict[str, Any], now: dict[str, Any]) -> str:
    # A file that only one of them names comes with another change, or was not watched then.
    digests = now["content of"]
    edited = [
        f"the content of {name} differs"
        for name, recorded in then["content of"].items()
        if digests.get(name, recorded) != recorded
    ]
    if first := next(filter(_predates_errors, (then, now)), None):
        if _simulates_errors(then) or _simulates_errors(now):
            return _how_to_continue(first)
        then, now = (_with_options(each, with_first_options) for each in (then, now))
    if _predates_imputation(then, now) or _predates_imputation(now, then):
        return (
            "the earlier rows date from before imputed calls were simulated by default; for more "
            "of their kind, give the SNP or sequence markers `errors: {imputed_share: 0}`"
        )
    then, now = (_with_options(each, without_zero_imputation) for each in (then, now))
    others = differences(then | {"content of": None}, now | {"content of": None})
    changes = listing([*others, *edited], 3)
    if first and first["content of"] and then["design"] != now["design"]:
        return f"{changes}; {_how_to_continue(first)}"
    return changes


def _simulates_errors(definition: dict[str, Any]) -> bool:
    return any("miscall_rate" in model["priors"] for model in definition["models"].values())


def _predates_errors(definition: dict[str, Any]) -> bool:
    """Coalescent rows without errors, from a config that does not say so."""
    return not _simulates_errors(definition) and any(
        str(model["simulator"]).lower() == "coalescent"
        and "errors" not in model["options"].get("markers", {})
        and model["options"].get("markers", {}).get("type") != "dna"
        and "marker_sets" not in model["options"]
        for model in definition["models"].values()
    )


def _predates_imputation(definition: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether the same options gave imputed calls to the `other` rows alone."""
    ours, theirs = ([m["options"] for m in each["models"].values()] for each in (definition, other))
    return ours == theirs and simulates_imputation(other) and not simulates_imputation(definition)


def _with_options(
    definition: dict[str, Any], change: Callable[[dict[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    models = {
        name: model | {"options": change(model["options"])}
        for name, model in definition["models"].items()
    }
    return definition | {"models": models}


def _how_to_continue(first: dict[str, Any]) -> str:
    options = next(iter(first["models"].values()))["options"]
    markers, settings = options.get("markers", {}), "`errors: none`"
    if options.get("data") and markers.get("type") == "microsatellite" and "motif" not in markers:
        settings += " and `motif: 2`"
    settings += " under `options.markers`"
    if options.get("data"):
        settings += (
            ", and `thinning: first`, `min_depth: 0` and `individuals: {screen: false}` under "
            "`options.data`"
        )
    return (
        "the earlier rows date from before genotyping errors were simulated by default; for more "
        f"of their kind, write {settings}"
    )


def _undeclared_files(plan: SimulationPlan) -> list[Path]:
    """A plugin need not declare the files that its options or its code name."""
    plugins = [model for model in plan.models if not model.is_built_in]
    values = (value for model in plugins for value in model.definition["options"].values())
    paths = [plan.config.folder / value for value in values if isinstance(value, str)]
    ours = plan.config.path, plan.config.observed, plan.config.folder / DEFAULT_OBSERVATIONS
    for source in (file for file in plan.files if file.suffix == ".py"):
        paths += [path for path in files_named_in(source) if path not in ours]
    files = filter(os.path.isfile, paths)  # unlike Path.is_file, it bears an overlong name
    return [file for file in files if _is_data(file)]


def _is_data(file: Path) -> bool:
    """Neither the system's own files nor ours, which change for other reasons."""
    return file.parts[1] not in ("dev", "proc", "sys") and not kind_of(file)
