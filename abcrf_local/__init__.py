"""Approximate Bayesian model choice with local random forests.

Names are imported on first use, so that each command loads only the libraries it needs.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any

from abcrf_local.errors import check_keywords

if TYPE_CHECKING:
    from abcrf_local.api import choose as choose
    from abcrf_local.api import estimate as estimate
    from abcrf_local.api import evaluate as evaluate
    from abcrf_local.api import fit as fit
    from abcrf_local.api import read_fit as read_fit
    from abcrf_local.api import run as run
    from abcrf_local.config.document import load_config as load_config
    from abcrf_local.config.priors.distributions import Prior as Prior
    from abcrf_local.config.schema import config_schema as config_schema
    from abcrf_local.config.simulator import Context as Context
    from abcrf_local.config.simulator import Simulator as Simulator
    from abcrf_local.diyabc.conversion import convert_project as convert_project
    from abcrf_local.errors import InputError as InputError
    from abcrf_local.import_export.export_table import export_table as export_table
    from abcrf_local.import_export.import_table import import_table as import_table
    from abcrf_local.inference.choice.fitting import Fit as Fit
    from abcrf_local.inference.choice.verdicts import Choice as Choice
    from abcrf_local.inference.estimation.estimates import Estimates as Estimates
    from abcrf_local.popgen.summarize import summarize as summarize
    from abcrf_local.settings import FitSettings as FitSettings
    from abcrf_local.simulation.runner import simulate as simulate
    from abcrf_local.simulation.shards.merging import merge as merge
    from abcrf_local.simulation.single_runs import replay as replay
    from abcrf_local.simulation.single_runs import simulate_at as simulate_at
    from abcrf_local.simulation.templates import init as init
    from abcrf_local.tables.describing import describe as describe
    from abcrf_local.tables.observations.files import read_observations as read_observations
    from abcrf_local.tables.observations.files import write_observations as write_observations
    from abcrf_local.tables.observations.observations import Observations as Observations
    from abcrf_local.tables.store import read_table as read_table
    from abcrf_local.tables.store import write_table as write_table
    from abcrf_local.tables.table import Table as Table

_HOMES = {
    "fit": "api",
    "choose": "api",
    "evaluate": "api",
    "estimate": "api",
    "run": "api",
    "Fit": "inference.choice.fitting",
    "read_fit": "api",
    "Choice": "inference.choice.verdicts",
    "Estimates": "inference.estimation.estimates",
    "FitSettings": "settings",
    "load_config": "config.document",
    "config_schema": "config.schema",
    "init": "simulation.templates",
    "merge": "simulation.shards.merging",
    "simulate": "simulation.runner",
    "replay": "simulation.single_runs",
    "simulate_at": "simulation.single_runs",
    "summarize": "popgen.summarize",
    "convert_project": "diyabc.conversion",
    "Simulator": "config.simulator",
    "Context": "config.simulator",
    "Prior": "config.priors.distributions",
    "InputError": "errors",
    "describe": "tables.describing",
    "export_table": "import_export.export_table",
    "import_table": "import_export.import_table",
    "read_observations": "tables.observations.files",
    "write_observations": "tables.observations.files",
    "Observations": "tables.observations.observations",
    "read_table": "tables.store",
    "write_table": "tables.store",
    "Table": "tables.table",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    globals()[name] = _with_checked_keywords(found) if inspect.isfunction(found) else found
    return globals()[name]


def _with_checked_keywords(function: Callable) -> Callable:
    """A function that takes `**options` checks them itself."""
    if inspect.getfullargspec(function).varkw:
        return function

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        check_keywords(keywords, inspect.signature(function).parameters, function.__name__)
        return function(*arguments, **keywords)

    checked.__module__ = __name__  # where pickle finds it
    return checked
