"""Approximate Bayesian model choice with local random forests.

Names are imported on first use, so that each command loads only the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abcrf_local.errors import InputError as InputError
    from abcrf_local.inference.choice import Choice as Choice
    from abcrf_local.inference.fit_file import read_fit as read_fit
    from abcrf_local.inference.fitting import Fit as Fit
    from abcrf_local.inference.parameters import Estimates as Estimates
    from abcrf_local.models.diyabc_project import convert_project as convert_project
    from abcrf_local.plugins.priors import Prior as Prior
    from abcrf_local.plugins.simulator import Context as Context
    from abcrf_local.plugins.simulator import Simulator as Simulator
    from abcrf_local.settings import FitSettings as FitSettings
    from abcrf_local.simulation.config import load_config as load_config
    from abcrf_local.simulation.merging import merge as merge
    from abcrf_local.simulation.runner import simulate as simulate
    from abcrf_local.simulation.schema import config_schema as config_schema
    from abcrf_local.simulation.single_runs import replay as replay
    from abcrf_local.simulation.single_runs import simulate_at as simulate_at
    from abcrf_local.simulation.summarizing import summarize as summarize
    from abcrf_local.simulation.templates import init as init
    from abcrf_local.tables.describing import describe as describe
    from abcrf_local.tables.exporting import export_table as export_table
    from abcrf_local.tables.importing import import_table as import_table
    from abcrf_local.tables.observation_files import read_observations as read_observations
    from abcrf_local.tables.observation_files import write_observations as write_observations
    from abcrf_local.tables.observations import Observations as Observations
    from abcrf_local.tables.store import read_table as read_table
    from abcrf_local.tables.store import write_table as write_table
    from abcrf_local.tables.table import Table as Table
    from abcrf_local.workflow import choose as choose
    from abcrf_local.workflow import estimate as estimate
    from abcrf_local.workflow import evaluate as evaluate
    from abcrf_local.workflow import fit as fit
    from abcrf_local.workflow import run as run

_HOMES = {
    "fit": "workflow",
    "choose": "workflow",
    "evaluate": "workflow",
    "estimate": "workflow",
    "run": "workflow",
    "Fit": "inference.fitting",
    "read_fit": "inference.fit_file",
    "Choice": "inference.choice",
    "Estimates": "inference.parameters",
    "FitSettings": "settings",
    "load_config": "simulation.config",
    "config_schema": "simulation.schema",
    "init": "simulation.templates",
    "merge": "simulation.merging",
    "simulate": "simulation.runner",
    "replay": "simulation.single_runs",
    "simulate_at": "simulation.single_runs",
    "summarize": "simulation.summarizing",
    "convert_project": "models.diyabc_project",
    "Simulator": "plugins.simulator",
    "Context": "plugins.simulator",
    "Prior": "plugins.priors",
    "InputError": "errors",
    "describe": "tables.describing",
    "export_table": "tables.exporting",
    "import_table": "tables.importing",
    "read_observations": "tables.observation_files",
    "write_observations": "tables.observation_files",
    "Observations": "tables.observations",
    "read_table": "tables.store",
    "write_table": "tables.store",
    "Table": "tables.table",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
