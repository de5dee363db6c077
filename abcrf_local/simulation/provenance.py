"""What a table records of its making, so that rows of different configs never mix."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from abcrf_local.config.edits import differing_models, edits_since, reading_of
from abcrf_local.config.lookup import files_named_in
from abcrf_local.errors import InputError, listing
from abcrf_local.json_values import differences
from abcrf_local.settings import DEFAULT_OBSERVATIONS
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.shards.shard import WHOLE, Shard
from abcrf_local.stamps import path_from, place_of_file, stamp
from abcrf_local.tables.outputs import kind_of
from abcrf_local.tables.table import Definition, TableMetadata

_LIBRARIES = ("abclocal", "numpy", "numba", "msprime")


def metadata_of(plan: SimulationPlan, out: Path, shard: Shard) -> TableMetadata:
    """What a simulated table says about itself."""
    config, folder = plan.config, plan.config.folder
    metadata: TableMetadata = {
        "source": "simulated",
        "config": config.resolved(),
        "config_path": path_from(out.parent, config.path),
        "config_location": str(place_of_file(config.path)),
        "inputs": [
            stamp(file.relative_to(folder) if file.is_relative_to(folder) else file, folder)
            for file in dict.fromkeys([*plan.plugin_files, *_undeclared_files(plan)])
        ],
        "reading": reading_of(plan.models, folder),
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


def definition_changes(then: Definition, now: Definition) -> str:
    """How two definitions differ; empty if their rows may be mixed."""
    # A file that only one of them names comes with another change, or was not watched then.
    digests = now["content of"]
    edited = [
        f"the content of {name} differs"
        for name, recorded in then["content of"].items()
        if digests.get(name, recorded) != recorded
    ]
    apart = dict.fromkeys(("models", "content of", "digest of the design"))
    changes = [*differing_models(then["models"], now["models"], with_defaults=True), *edited]
    changes += differences({**then} | apart, {**now} | apart)
    if then.get("digest of the design", {}) != now.get("digest of the design", {}):
        changes.append("the data have another design")
    return listing(changes, 3)


def refuse_older_simulator(earlier: TableMetadata, plan: SimulationPlan, place: object) -> None:
    """For rows that differ from the plan's by no edit of the user's."""
    then, now = earlier["definition"], plan.definition
    if _choices(then, now) == _choices(now, then) and not edits_since(earlier, plan.config).changes:
        raise InputError(
            f"{place} was simulated by an earlier version of its simulator, whose rows cannot be "
            "mixed with today's. A finished table can still be fitted; for more rows, simulate "
            "anew with `abclocal simulate --force`"
        )


def _choices(definition: Definition, other: Definition) -> list[Any]:
    """What a user may edit without outdating a finished table, and yet changes further rows."""
    common = {name for names in other["order of parameters"] for name in names}
    return [
        definition["--model"],
        [(name, model["weight"]) for name, model in definition["models"].items()],
        [[name for name in names if name in common] for names in definition["order of parameters"]],
    ]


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
