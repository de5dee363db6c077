"""The Python functions behind `fit`, `choose`, `evaluate`, `estimate` and `run`.

Each takes files or objects. With `out=None` nothing is written.
"""

import logging
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.inference import fit_file
from abcrf_local.inference.choice.fitting import Fit, fit_table
from abcrf_local.inference.choice.verdicts import Choice, choose_models
from abcrf_local.inference.threads import threads
from abcrf_local.report import files
from abcrf_local.settings import (
    DEFAULT_CONFIG,
    DEFAULT_FIT,
    DEFAULT_OBSERVATIONS,
    DEFAULT_TABLE,
    EstimateSettings,
    FitSettings,
)
from abcrf_local.staleness.configs import TableConfig, config_of
from abcrf_local.staleness.fits import check_fit, origin_of_fit, relocated, weights_of
from abcrf_local.staleness.observations import check_observations
from abcrf_local.tables.observations.design import check_design
from abcrf_local.tables.observations.files import (
    holds_only_recorded,
    read_observations,
    write_observations,
)
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.outputs import check_output
from abcrf_local.tables.selection import select
from abcrf_local.tables.store import read_header, read_table
from abcrf_local.tables.table import Table, TableMetadata

if TYPE_CHECKING:
    from abcrf_local.config.document import Config, ConfigSource
    from abcrf_local.inference.choice.evaluation import Performance
    from abcrf_local.inference.estimation.estimates import Estimates, Replay

log = logging.getLogger(__name__)

Location = str | Path
Result = TypeVar("Result", Choice, "Estimates")


def fit(
    table: Table | Location = DEFAULT_TABLE,
    *,
    out: Location | None = DEFAULT_FIT,
    jobs: int | None = None,
    force: bool = False,
    allow_stale: bool = False,
    **options: Any,
) -> Fit:
    """Learn from a table. `options` are the fields of `FitSettings`, and override its config's.

    An earlier fit at `out` is replaced; any other file only with `force`.
    """
    options = _given(options)
    loaded, config, stale = _open_table(table, allow_stale)
    if out is not None:
        check_output(out, [loaded.path, *config.files], force, kind="fit")
    settings = _settings(config.fit_section(), ("the command", options))
    origin = origin_of_fit(loaded, config, options, None if out is None else Path(out))
    with threads(jobs) as count:
        fitted = fit_table(_weighted(loaded, config), settings, count)
    fitted = replace(fitted, provenance=fitted.provenance | {"origin": origin, "stale": stale})
    if out is not None:
        fit_file.write_fit(out, fitted)
    return fitted


def read_fit(path: Location) -> Fit:
    """Load a fit that `fit` saved."""
    fitted = fit_file.read_fit(path)
    return replace(fitted, provenance=relocated(fitted.provenance, Path(path)))


def choose(
    observations: Any = DEFAULT_OBSERVATIONS,
    fit: Fit | Location = DEFAULT_FIT,
    *,
    out: Location | None = "results",
    report: bool = True,
    full_report: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    force: bool = False,
    allow_stale: bool = False,
) -> Choice:
    """Posterior probabilities for a file, mapping, data frame or array of observed statistics.

    `seed` grows other trees around the observations than the fit's own seed would.
    """
    fitted = fit if isinstance(fit, Fit) else read_fit(fit)
    if seed is not None:
        fitted = fitted.reseeded(seed)
    config, reasons = check_fit(fitted.provenance)
    stale = _accept(reasons, allow_stale, config) or fitted.provenance.get("stale", [])
    metadata, names = fitted.provenance["table"], fitted.table.statistic_names
    observed, outdated = _open_observations(observations, names, metadata, config, allow_stale)
    _check_choice_folder(out, report, full_report, [observations, fit, *config.files], force)
    with threads(jobs) as count:
        choice = _recorded(choose_models(fitted, observed, count), observed, stale + outdated)
        if out is not None:
            result = choice.to_json()
            files.write_choice(Path(out), result)
            if report:
                from abcrf_local.inference.choice.explanation import explain
                from abcrf_local.report.choice_page import write_choice_report

                write_choice_report(Path(out), choice, result, explain(choice, full_report, count))
    return choice


def evaluate(
    table: Table | Location = DEFAULT_TABLE,
    methods: str | Sequence[str] = ("local-logit", "global:lda"),
    *,
    test: Table | Location | None = None,
    jobs: int | None = None,
    allow_stale: bool = False,
    **options: Any,
) -> list["Performance"]:
    """Compare methods on `test`, or on a fifth of the table. `options` are those of `fit`.

    A method may name its own axes, as in "global:lda", which is standard ABC-RF.
    """
    from abcrf_local.config.models import build_simulators
    from abcrf_local.inference.choice.evaluation import compare_methods

    if "method" in (options := _given(options)):
        raise InputError("evaluate: write `methods`, a list, in place of `method`")
    loaded, config, stale = _open_table(table, allow_stale)
    settings = _settings(config.fit_section(), ("the command", options))
    variants = {
        name: replace(
            settings, method=name.partition(":")[0], axes=name.partition(":")[2] or settings.axes
        )
        for name in map(str.lower, _as_list(methods))
    }
    tested = None if test is None else _open_table(test, allow_stale)[0]
    simulators = {}
    if config.current and not stale:
        with suppress(InputError):  # they only add the exact posterior's line
            simulators = build_simulators(config.current)
    with threads(jobs) as count:
        return compare_methods(_weighted(loaded, config), tested, variants, simulators, count)


def estimate(
    observations: Any = DEFAULT_OBSERVATIONS,
    table: Table | Location = DEFAULT_TABLE,
    *,
    model: str | None = None,
    parameters: str | Sequence[str] = (),
    keep: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    out: Location | None = "estimates",
    report: bool = True,
    jobs: int | None = None,
    force: bool = False,
    allow_stale: bool = False,
    **options: Any,
) -> "Estimates":
    """Posteriors of one model's parameters, or of expressions such as "t/N".

    `options` are the fields of `EstimateSettings`.
    """
    from abcrf_local.inference.estimation.estimates import estimate_parameters

    settings = EstimateSettings.layered(options)
    whole, config, stale = _open_table(table, allow_stale)
    given = _given({"keep": keep, "drop": drop})
    last = ("the command", given) if given else (DEFAULT_FIT, _options_of_fit(whole))
    chosen = _settings(config.fit_section(), last, only=("keep", "drop"))
    rows = select(whole, keep=chosen.keep, drop=chosen.drop, models=[_one_model(whole, model)])
    names, metadata = rows.statistic_names, rows.metadata
    observed, outdated = _open_observations(observations, names, metadata, config, allow_stale)
    if out is not None:
        inputs = [observations, whole.path, *config.files]
        files.check_folder(out, files.ESTIMATE_FILES, report, inputs, force)
    replay = _replay(config, rows, settings.seed, jobs) if settings.n_predictive else None
    with threads(jobs) as count:
        found = estimate_parameters(rows, observed, _as_list(parameters), settings, replay, count)
    estimates = _recorded(found, observed, stale + outdated)
    if out is not None:
        files.write_estimates(Path(out), estimates)
        if report:
            from abcrf_local.report.estimate_page import write_estimate_report

            write_estimate_report(Path(out), estimates)
    return estimates


def run(
    config: "ConfigSource" = DEFAULT_CONFIG,
    *,
    n_simulations: int | None = None,
    out: Location | None = "results",
    report: bool = True,
    full_report: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    force: bool = False,
    allow_stale: bool = False,
    **options: Any,
) -> Choice:
    """`simulate`, `fit` and `choose`, in the current folder. `options` are those of `fit`.

    `force` replaces the fit and the results, but never simulations.
    """
    from abcrf_local.config.document import load_config
    from abcrf_local.simulation.runner import simulate

    loaded = load_config(config).overridden(n_simulations=n_simulations, seed=seed)
    options = _given(options | {"seed": seed})
    # Faults of the later steps should not wait for the simulations.
    _check_choice_folder(out, report, full_report, [loaded.path, loaded.observed], force)
    check_output(DEFAULT_FIT, [loaded.path, loaded.observed], force, kind="fit")
    observations = _observations_of(loaded)
    if not _table_serves(loaded, allow_stale):
        simulate(loaded, jobs=jobs)
    if not _made_the_table(loaded):
        options = vars(FitSettings.layered(loaded.fit, options))
    shared: dict[str, Any] = {"jobs": jobs, "force": force, "allow_stale": allow_stale}
    fitted = fit(**shared, **options)
    return choose(observations, fitted, out=out, report=report, full_report=full_report, **shared)


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that are set, as JSON values. A bad one is refused before any file is read."""
    checked = vars(FitSettings.layered(options))
    return {key: checked[key] for key, value in options.items() if value is not None}


def _settings(*layers: tuple[str, dict[str, Any]], only: Container[str] = ()) -> FitSettings:
    """Later layers override earlier ones. This says, once, where each setting comes from."""
    applying = {
        key: (place, value)
        for place, layer in layers
        for key, value in layer.items()
        if value is not None and (key in only or not only)
    }
    if any(place != "the command" for place, _ in applying.values()):
        told = (f"{key}={value} from {place}" for key, (place, value) in applying.items())
        log.info("settings: %s", "; ".join(told))
    return FitSettings(**{key: value for key, (_, value) in applying.items()})


def _open_table(
    source: Table | Location, allow_stale: bool
) -> tuple[Table, TableConfig, list[str]]:
    table = source if isinstance(source, Table) else read_table(source)
    config = config_of(table.metadata, table.path)
    return table, config, _accept(config.stale, allow_stale, config)


def _open_observations(
    source: Any,
    names: Sequence[str],
    metadata: TableMetadata,
    config: TableConfig,
    allow_stale: bool,
) -> tuple[Observations, list[str]]:
    observed = read_observations(source, names, None, metadata)
    stale = _accept(check_observations(source, observed, config.current), allow_stale)
    place = str(source) if isinstance(source, str | Path) else "the observed data"
    check_design(observed.design, metadata.get("design"), place)
    return observed, stale


def _accept(reasons: list[str], allowed: bool, config: TableConfig | None = None) -> list[str]:
    """Stop at a stale file, unless that is allowed."""
    if config and config.unreadable:
        log.warning(f"warning: {config.unreadable}\nGoing on with the models that were simulated.")
    for reason in reasons:
        if not allowed:
            raise InputError(f"{reason}, or give --allow-stale to go on regardless")
        log.warning(f"warning: [stale] {reason}")
    return reasons


def _recorded(result: Result, observed: Observations, stale: list[str]) -> Result:
    facts = {"data": observed.provenance, "stale": stale}
    return replace(result, provenance=result.provenance | {k: v for k, v in facts.items() if v})


def _weighted(table: Table, config: TableConfig) -> Table:
    """Edited weights apply to finished simulations too."""
    then, now = (weights_of(each, table.models) for each in (config.stored, config.content))
    return replace(table, model_prior=tuple(now.values())) if now and now != then else table


def _options_of_fit(table: Table) -> dict[str, Any]:
    """The options with which fit.h5 was made, if it lies beside this table and is of it."""
    if table.path is not None:
        with suppress(InputError):
            path = table.path.with_name(DEFAULT_FIT)
            origin = relocated(fit_file.read_provenance(path), path)["origin"]
            if origin.get("table") == str(table.path) and "options" in origin:
                same = origin["header"]["statistic_names"] == list(table.statistic_names)
                return origin["options"] if same else {}
    return {}


def _check_choice_folder(
    out: Location | None, report: bool, full_report: bool, inputs: list[Any], force: bool
) -> None:
    if full_report and not report:
        raise InputError("--full-report and --no-report contradict each other; give one")
    if out is not None:
        files.check_folder(out, files.CHOICE_FILES, report, inputs, force)


def _made_the_table(config: "Config") -> bool:
    recorded = read_header(DEFAULT_TABLE).metadata.get("config_path")
    if recorded is None or not config.path.is_file():
        return False
    return (Path(DEFAULT_TABLE).resolve().parent / recorded).resolve() == config.path.resolve()


def _table_serves(config: "Config", allow_stale: bool) -> bool:
    """Whether `run` needs no simulation: edited weights or new defaults then do not matter."""
    if not (Path(DEFAULT_TABLE).is_file() and _made_the_table(config)):
        return False
    header = read_header(DEFAULT_TABLE)
    if reasons := config_of(header.metadata, Path(DEFAULT_TABLE).resolve()).stale:
        return allow_stale or bool(_accept(reasons, False))
    seeds = [run["seed"] for run in header.metadata["runs"]]
    whole = {*header.models} == {*config.models} and "shard" not in header.metadata
    return whole and config.seed in seeds and header.n_rows >= config.n_simulations


def _replay(made_by: TableConfig, table: Table, seed: int, jobs: int | None) -> "Replay":
    from abcrf_local.simulation.plan import SimulationPlan
    from abcrf_local.simulation.provenance import definition_changes
    from abcrf_local.simulation.single_runs import simulate_at

    if (config := made_by.current) is None:
        raise made_by.unreadable or InputError("new simulations need the config of the table")
    then = table.metadata["definition"]
    now = SimulationPlan(config, config.seed, then["--model"]).definition
    for name, model in now["models"].items():  # weights do not matter under one model
        model["weight"] = then["models"].get(name, model)["weight"]
    if changes := definition_changes(then, now):
        raise InputError(f"{config.name} has changed since the table was made: {changes}")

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
