"""The analyses themselves: objects in, objects out. Nothing here reads or writes a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.inference.choice.fitting import Fit, fit_table
from abcrf_local.inference.choice.verdicts import Choice, choose_models
from abcrf_local.inference.threads import threads
from abcrf_local.settings import EstimateSettings, FitSettings
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.selection import select
from abcrf_local.tables.table import Table

if TYPE_CHECKING:
    from abcrf_local.config.simulator import Simulator
    from abcrf_local.inference.choice.evaluation import Performance
    from abcrf_local.inference.estimation.estimates import Estimates, Replay


def fit(table: Table, settings: FitSettings, jobs: int | None = None) -> Fit:
    with threads(jobs) as count:
        return fit_table(table, settings, count)


def choose(fitted: Fit, observed: Observations, jobs: int | None = None) -> Choice:
    with threads(jobs) as count:
        return choose_models(fitted, observed, count)


def evaluate(
    table: Table,
    test: Table | None,
    methods: Sequence[str],
    settings: FitSettings,
    simulators: Mapping[str, "Simulator"],
    jobs: int | None = None,
) -> list["Performance"]:
    from abcrf_local.inference.choice.evaluation import compare_methods

    variants = {}
    for name in map(str.lower, methods):
        method, _, axes = name.partition(":")
        variants[name] = replace(settings, method=method, axes=axes or settings.axes)
    with threads(jobs) as count:
        return compare_methods(table, test, variants, simulators, count)


def rows_of_model(table: Table, model: str | None, chosen: FitSettings) -> Table:
    """What `estimate` learns from."""
    present = [name for label, name in enumerate(table.models) if (table.labels == label).any()]
    if model is None and len(present) > 1:
        raise InputError(
            f"the table has several models; name one of {listing(present)} with --model"
        )
    if model is not None and str(model) not in present:
        raise InputError(f"--model: {unknown('model', str(model), present)}")
    return select(table, chosen.keep, chosen.drop, models=present if model is None else [model])


def estimate(
    rows: Table,
    observed: Observations,
    parameters: Sequence[str],
    settings: EstimateSettings,
    replay: "Replay | None" = None,
    jobs: int | None = None,
) -> "Estimates":
    from abcrf_local.inference.estimation.estimates import estimate_parameters

    with threads(jobs) as count:
        return estimate_parameters(rows, observed, parameters, settings, replay, count)
