"""What decides a table's rows, recorded so that rows of different configs never mix."""

import hashlib
import json
import os
import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from abcrf_local.errors import InputError
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.shards.shard import WHOLE, Shard
from abcrf_local.simulation.streams import STREAM_VERSION

_LIBRARIES = ("abclocal", "numpy", "numba", "msprime")


def definition_of(experiment: SimulationPlan) -> dict[str, Any]:
    """Everything but the seed and the size. It holds no folder, so a project can be moved."""
    models = {model.name: model.definition for model in experiment.models}
    files = dict.fromkeys(file for model in experiment.models for file in model.files)
    definition = {
        "stream version": STREAM_VERSION,
        "--model": experiment.only,
        "order of models": list(models),
        "models": models,
        "order of parameters": [model.prior.names for model in experiment.models],
        "design": design_of(experiment),
        "content of": {_file_name(file, experiment.config.folder): _digest(file) for file in files},
    }
    return json.loads(json.dumps(definition))


def design_of(experiment: SimulationPlan) -> dict[str, Any] | None:
    designs = {model.name: model.simulator.design() for model in experiment.models}
    known = [(name, design) for name, design in designs.items() if design is not None]
    for name, design in known[1:]:
        if difference := describe_changes(known[0][1], design):
            raise InputError(
                f"{experiment.config.name}: models {known[0][0]} and {name} simulate different "
                f"data ({difference}); give all models the same samples and loci"
            )
    return known[0][1] if known else None


def metadata_of(experiment: SimulationPlan, out: Path, shard: Shard) -> dict[str, Any]:
    """What a simulated table says about itself."""
    config = experiment.config
    return {
        "config": config.resolved(),
        "config_path": os.path.relpath(config.path.resolve(), out.parent.resolve()),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "seed": experiment.seed,
        "design": design_of(experiment),
        "simulators": {model.name: model.simulator.describe() for model in experiment.models},
        "priors": {model.name: model.prior.describe() for model in experiment.models},
        "definition": definition_of(experiment),
        "runs": [{"seed": experiment.seed, "n_simulations": config.n_simulations}],
        **({} if shard == WHOLE else {"shard": list(shard)}),
    }


def describe_changes(old: Any, new: Any) -> str | None:
    """The first few differences between two JSON values, if there are any."""
    changes = list(_changes(old, new, ""))
    more = f"; and {len(changes) - 3} more" if len(changes) > 3 else ""
    return "; ".join(changes[:3]) + more if changes else None


def _changes(old: Any, new: Any, place: str) -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            separator = " " if place == "content of" else "."
            inner = f"{place}{separator}{key}" if place else key
            yield from _changes(old.get(key), new.get(key), inner)
    elif old != new and place.startswith("content of"):
        yield f"the {place} differs"
    elif old != new:
        yield f"{place}: {json.dumps(old):.70} against {json.dumps(new):.70}"


def _file_name(file: Path, folder: Path) -> str:
    return (file.relative_to(folder) if file.is_relative_to(folder) else _short(file)).as_posix()


def _short(file: Path) -> Path:
    """Enough of a path to tell it from its neighbours, wherever it is installed."""
    return Path(file.parent.name, file.name)


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; the simulations depend on it") from None
