"""Methods side by side on held-out simulations."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abcrf_local.config.simulator import Simulator
from abcrf_local.errors import InputError, listing
from abcrf_local.inference.choice.comparison import ModelComparison, subset
from abcrf_local.inference.choice.fitting import fit_table
from abcrf_local.inference.choice.prediction import predict
from abcrf_local.inference.learners.cross_fitting import stratified_folds
from abcrf_local.inference.learners.probabilities import log_softmax
from abcrf_local.inference.scores import prior_weights, score, vote_error
from abcrf_local.settings import FitSettings
from abcrf_local.tables.dependence.clusters import find_clusters, independent_rows, tied_clusters
from abcrf_local.tables.selection import columns_by_name, take_rows
from abcrf_local.tables.table import Table

log = logging.getLogger(__name__)

MAX_SPLIT_OFF = 5000


@dataclass(frozen=True)
class Performance:
    """One line of the comparison. The exact posterior has no votes and no time."""

    method: str
    n_test: int
    n_effective_test: int
    error: float
    error_se: float
    log_loss: float
    calibration_error: float
    vote_error: float | None
    seconds: float | None


def compare_methods(
    table: Table,
    test: Table | None,
    variants: Mapping[str, FitSettings],
    simulators: Mapping[str, Simulator],
    jobs: int,
) -> list[Performance]:
    """`variants` differ only in method and axes.

    Rows of `test` count equally; rows split off from `table` count by their model's prior.
    """
    shared = next(iter(variants.values()))
    training, tested = _split(table, shared.seed) if test is None else _disjoint(table, test)
    fitted, comparison = subset(training, shared)
    tested, labels = _comparable(tested, comparison)
    statistics = _columns(tested, fitted.statistic_names)
    clusters = find_clusters(tested)
    truth, n_independent = comparison.group_target(labels).labels, len(independent_rows(clusters))
    weights = np.full(len(labels), 1 / len(labels))
    if test is None:
        weights = prior_weights(labels, comparison.model_prior)

    def performance(
        name: str, p: np.ndarray, votes: float | None, seconds: float | None
    ) -> Performance:
        s = score(p, truth, weights, clusters)
        figures = s.error, s.error_se, s.log_loss, s.calibration_error
        return Performance(name, s.n_rows, n_independent, *figures, votes, seconds)

    lines = []
    for name, settings in variants.items():
        start = time.perf_counter()
        found = predict(fit_table(training, settings, jobs), statistics, jobs)
        seconds = time.perf_counter() - start
        votes = vote_error(found.votes, truth, weights)
        lines.append(performance(name, found.posterior, votes, seconds))
    if simulators and set(table.statistic_names) <= set(tested.statistic_names):
        evidence = [
            simulators[m].log_evidence(_columns(tested, table.statistic_names))
            for m in comparison.models
        ]
        if all(logs is not None for logs in evidence):
            shares = np.exp(log_softmax(np.array(evidence).T + np.log(comparison.frequencies)))
            lines.append(performance("Bayes", comparison.posterior(shares), None, None))
    return lines


def _split(table: Table, seed: int) -> tuple[Table, Table]:
    clusters, rng = find_clusters(table), np.random.default_rng(seed)
    tested = np.sort(stratified_folds(table.labels, clusters, rng)[0].held_out[:MAX_SPLIT_OFF])
    return take_rows(table, ~np.isin(clusters, clusters[tested])), take_rows(table, tested)


def _disjoint(table: Table, test: Table) -> tuple[Table, Table]:
    """Without rows in common, as tables simulated from one seed have."""

    def both(values: str, names: str) -> dict[str, Any]:
        shared = tuple(name for name in getattr(table, names) if name in getattr(test, names))
        parts = (
            columns_by_name(getattr(t, values), getattr(t, names), shared) for t in (table, test)
        )
        return {names: shared, values: np.vstack([*parts])}

    models = tuple(dict.fromkeys([*table.models, *test.models]))
    labels = np.append(table.labels, np.array([*map(models.index, test.models)])[test.labels])
    columns = both("statistics", "statistic_names") | both("parameters", "parameter_names")
    own, tested = np.split(tied_clusters(Table(models, labels, **columns)), [len(table)])
    in_table, in_test = np.isin(own, tested), np.isin(tested, own)
    if not in_test.any():
        return table, test
    finding = f"{in_test.sum():,} of the {len(test):,} test rows repeat rows of the table"
    if in_test.mean() <= 0.5:
        log.warning(f"warning: {finding}, so they are not tested")
        return table, take_rows(test, ~in_test)
    if in_table.mean() <= 0.5:
        log.warning(f"warning: {finding}, so those are not trained on")
        return take_rows(table, ~in_table), test
    raise InputError(f"--test: {finding}; simulate the test table with another --seed")


def _comparable(test: Table, comparison: ModelComparison) -> tuple[Table, np.ndarray]:
    """The test rows of the models compared, and their labels among those."""
    renumbered = np.array(
        [comparison.models.index(m) if m in comparison.models else -1 for m in test.models]
    )
    rows = np.flatnonzero(renumbered[test.labels] >= 0)
    if not len(rows):
        raise InputError(f"the test table has no rows of the models {listing(comparison.models)}")
    return take_rows(test, rows), renumbered[test.labels[rows]]


def _columns(test: Table, names: Sequence[str]) -> np.ndarray:
    if missing := sorted(set(names) - set(test.statistic_names)):
        raise InputError(
            f"the test table lacks the statistics {listing(missing)}; leave them out with --drop"
        )
    return columns_by_name(test.statistics, test.statistic_names, names)
