"""The Python functions behind `fit`, `choose`, `evaluate`, `estimate` and `run`.

Each takes files or objects. With `out=None` nothing is written.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, which can only be limited once loaded)
from threadpoolctl import threadpool_limits

from abcrf_local.cores import resolve_jobs
from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.inference.choice.fit_file import read_fit, write_fit
from abcrf_local.inference.choice.fitting import Fit, fit_table
from abcrf_local.inference.choice.verdicts import Choice, choose_models
from abcrf_local.report import files
from abcrf_local.settings import EstimateSettings, FitSettings
from abcrf_local.tables.atomic import refuse_existing
from abcrf_local.tables.hdf5 import file_kind
from abcrf_local.tables.observations.files import (
    holds_only_recorded,
    read_observations,
    write_observations,
)
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.selection import select
from abcrf_local.tables.store import read_table
from abcrf_local.tables.table import Table

if TYPE_CHECKING:
    from abcrf_local.config.document import Config, ConfigSource
    from abcrf_local.inference.choice.evaluation import Performance
    from abcrf_local.inference.estimation.estimates import Estimates, Replay

Location = str | Path


def fit(
    table: Table | Location = "reference.h5",
    *,
    out: Location | None = "fit.h5",
    jobs: int | None = None,
    force: bool = False,
    **options: Any,
) -> Fit:
    """Learn from a table. `options` are the fields of `FitSettings`, and override its config's.

    An earlier fit at `out` is replaced; any other file only with `force`.
    """
    if out is not None and not _holds_a_fit(out):
        refuse_existing(out, force)
    loaded, settings = _table_and_settings(table, options)
    with _threads(jobs) as count:
        fitted = fit_table(loaded, settings, count)
    if out is not None:
        write_fit(out, fitted)
    return fitted


def choose(
    observations: Any = "obs.txt",
    fit: Fit | Location = "fit.h5",
    *,
    out: Location | None = "results",
    report: bool = True,
    full_report: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    force: bool = False,
) -> Choice:
    """Posterior probabilities for a file, mapping, data frame or array of observed statistics.

    `seed` grows other trees around the observations than the fit's own seed would.
    """
    fitted = fit if isinstance(fit, Fit) else read_fit(fit)
    if seed is not None:
        basis = replace(fitted.basis, settings=replace(fitted.basis.settings, seed=seed))
        fitted = replace(fitted, basis=basis)
    metadata, names = fitted.provenance["table"], fitted.basis.features.statistic_names
    observed = read_observations(observations, names, metadata.get("design"), metadata)
    files.check_folder(out, files.POSTERIOR, force)
    with _threads(jobs) as count:
        choice = choose_models(fitted, observed, count)
        if out is not None:
            result = choice.to_json()
            files.write_choice(Path(out), result)
            if report or full_report:
                from abcrf_local.report.choice_page import write_choice_report

                write_choice_report(Path(out), choice, result, full_report, count)
    return choice


def evaluate(
    table: Table | Location = "reference.h5",
    methods: Sequence[str] = ("local-logit", "global:lda"),
    *,
    test: Table | Location | None = None,
    jobs: int | None = None,
    **options: Any,
) -> list["Performance"]:
    """Compare methods on `test`, or on a fifth of the table. `options` are those of `fit`.

    A method may name its own axes, as in "global:lda", which is standard ABC-RF.
    """
    from abcrf_local.inference.choice.evaluation import compare_methods
    from abcrf_local.simulation.origin import experiment_of

    loaded, settings = _table_and_settings(table, options)
    variants = {
        name: replace(
            settings, method=name.partition(":")[0], axes=name.partition(":")[2] or settings.axes
        )
        for name in map(str.lower, methods)
    }
    tested = test if test is None or isinstance(test, Table) else read_table(test)
    try:
        models = experiment_of(loaded, _path_of(table)).models
    except InputError:  # the plugins only add the exact posterior's line
        models = []
    simulators = {model.name: model.simulator for model in models}
    with _threads(jobs) as count:
        return compare_methods(loaded, tested, variants, simulators, count)


def estimate(
    observations: Any = "obs.txt",
    table: Table | Location = "reference.h5",
    *,
    model: str | None = None,
    parameters: Sequence[str] = (),
    keep: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    out: Location | None = "estimates",
    report: bool = True,
    jobs: int | None = None,
    force: bool = False,
    **options: Any,
) -> "Estimates":
    """Posteriors of one model's parameters, or of expressions such as "t/N".

    `options` are the fields of `EstimateSettings`.
    """
    from abcrf_local.inference.estimation.estimates import estimate_parameters

    settings = EstimateSettings(**options)
    whole, configured = _table_and_settings(table, {"keep": keep, "drop": drop})
    name = _one_model(whole, model)
    rows = select(whole, keep=configured.keep, drop=configured.drop, models=[name])
    observed = read_observations(
        observations, rows.statistic_names, rows.metadata.get("design"), rows.metadata
    )
    files.check_folder(out, files.ESTIMATES, force)
    replay = _replay(table, rows, settings.seed, jobs) if settings.n_predictive else None
    with _threads(jobs) as count:
        estimates = estimate_parameters(rows, observed, parameters, settings, replay, count)
    if out is not None:
        files.write_estimates(Path(out), estimates)
        if report:
            from abcrf_local.report.estimate_page import write_estimate_report

            write_estimate_report(Path(out), estimates)
    return estimates


def run(
    config: "ConfigSource" = "abclocal.yaml",
    *,
    n_simulations: int | None = None,
    out: Location | None = "results",
    report: bool = True,
    full_report: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    force: bool = False,
    **options: Any,
) -> Choice:
    """`simulate`, `fit` and `choose`, in the current folder. `options` are those of `fit`."""
    from abcrf_local.config.document import load_config
    from abcrf_local.simulation.runner import simulate

    loaded = load_config(config)
    settings = FitSettings.layered(loaded.fit, options, {"seed": seed})
    observations = _observations_of(loaded)  # a missing file should not wait for the simulations
    files.check_folder(out, files.POSTERIOR, force)
    table = simulate(loaded, n_simulations=n_simulations, seed=seed, jobs=jobs, force=force)
    fitted = fit(table.path, jobs=jobs, force=force, **vars(settings))
    return choose(
        observations,
        fitted,
        out=out,
        report=report,
        full_report=full_report,
        jobs=jobs,
        force=force,
    )


@contextmanager
def _threads(jobs: int | None) -> Iterator[int]:
    """Our threads do the parallel work. BLAS gets one each, so results cannot depend on `jobs`."""
    with threadpool_limits(1):
        yield resolve_jobs(jobs)


def _holds_a_fit(path: Location) -> bool:
    try:
        return file_kind(path) == "fit"
    except InputError:
        return False


def _table_and_settings(
    source: Table | Location, options: dict[str, Any]
) -> tuple[Table, FitSettings]:
    FitSettings.layered(options)  # refuse a bad option before reading a large table
    table = source if isinstance(source, Table) else read_table(source)
    configured: dict[str, Any] = {}
    if "config" in table.metadata:
        from abcrf_local.simulation.origin import reconfigured

        table, configured = reconfigured(table, _path_of(source))
    return table, FitSettings.layered(configured, options)


def _path_of(source: Table | Location) -> Path | None:
    return None if isinstance(source, Table) else Path(source)


def _replay(source: Table | Location, table: Table, seed: int, jobs: int | None) -> "Replay":
    from abcrf_local.simulation.origin import experiment_of
    from abcrf_local.simulation.single_runs import simulate_at

    config = experiment_of(table, _path_of(source)).config

    def replay(parameters: dict[str, np.ndarray]) -> np.ndarray:
        simulated = simulate_at(config, table.models[0], parameters, seed, jobs)
        return simulated.statistics[
            :, [*map(simulated.statistic_names.index, table.statistic_names)]
        ]

    return replay


def _observations_of(config: "Config") -> Any:
    """The file that the config names, else the statistics of its genotypes, else obs.txt."""
    from abcrf_local.config.data_files import data_files, origin_of_summary
    from abcrf_local.config.models import build_simulators

    if config.observed is None:
        for simulator in build_simulators(config).values():
            if (statistics := simulator.observed()) is not None:
                values = np.array([list(statistics.values())])
                found = Observations(
                    ("obs1",),
                    tuple(statistics),
                    values,
                    simulator.design(),
                    simulator.observed_provenance(),
                    origin_of_summary(config, data_files(config)),
                )
                # For `choose` and `estimate` afterwards.
                if not Path("obs.txt").exists() or holds_only_recorded("obs.txt"):
                    write_observations("obs.txt", found)
                return found
    path = config.observed or config.folder / "obs.txt"
    if not path.is_file():
        raise InputError(
            f"{path}: no such file; name the observed statistics with `observed:` in {config.name}"
        )
    return path


def _one_model(table: Table, model: str | None) -> str:
    present = [name for label, name in enumerate(table.models) if (table.labels == label).any()]
    if model is None and len(present) > 1:
        raise InputError(
            f"the table has several models; name one of {listing(present)} with --model"
        )
    if model is not None and str(model) not in present:
        raise InputError(f"--model: {unknown('model', str(model), present)}")
    return present[0] if model is None else str(model)
