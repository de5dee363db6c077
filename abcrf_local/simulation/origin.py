"""From a simulated table back to its config, which may have been edited since."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from abcrf_local.config.document import Config, load_config
from abcrf_local.errors import InputError
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.simulation.provenance import definition_of, describe_changes
from abcrf_local.tables.table import Table

log = logging.getLogger(__name__)

_SHAPES_ROWS = ("simulator", "options", "priors", "derived", "conditions")


def reconfigured(table: Table, path: Path | None) -> tuple[Table, dict[str, Any]]:
    """The table under its config's present model weights, and the config's `fit:` keys.

    Other edits cannot apply to finished simulations, so they get a warning.
    """
    stored, config = table.metadata["config"], _config_beside(table, path)
    if config is None:
        return table, stored["fit"]
    now = json.loads(json.dumps(config.resolved()))
    if changes := describe_changes(_simulated_part(stored), _simulated_part(now)):
        log.warning(
            f"warning: {config.name} has changed since {path} was simulated ({changes}). "
            "The results are those of the old config until you run `abclocal simulate --force`"
        )
    if not set(table.models) <= set(config.models):
        return table, stored["fit"]
    weights = [config.document.models[model].weight for model in table.models]
    return replace(table, model_prior=tuple(w / sum(weights) for w in weights)), config.fit


def experiment_of(table: Table, path: Path | None) -> SimulationPlan:
    """The models that made a table, from its config, which must still define them."""
    config = _config_beside(table, path)
    if config is None:
        raise InputError("new simulations need the config that made the table, where it was then")
    stored = table.metadata["definition"]
    experiment = SimulationPlan(config, config.seed, stored["--model"])
    if changes := describe_changes(stored, definition_of(experiment)):
        raise InputError(f"{config.name} has changed since the table was made: {changes}")
    return experiment


def _config_beside(table: Table, path: Path | None) -> Config | None:
    if path is None or "config_path" not in table.metadata:
        return None
    config_path = path.parent / table.metadata["config_path"]
    return load_config(config_path) if config_path.is_file() else None


def _simulated_part(config: Mapping[str, Any]) -> dict[str, Any]:
    models = {
        name: {key: model[key] for key in _SHAPES_ROWS} for name, model in config["models"].items()
    }
    return {key: config[key] for key in _SHAPES_ROWS} | {"models": models}
