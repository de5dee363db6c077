"""Methods side by side on held-out simulations."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abcrf_local.config.simulator import Simulator
from abcrf_local.errors import InputError, listing
from abcrf_local.inference.choice import scores as assessment
from abcrf_local.inference.choice.comparison import Question
from abcrf_local.inference.choice.fitting import fit_table, narrow
from abcrf_local.inference.choice.prediction import predict
from abcrf_local.inference.learners.logit import log_softmax
from abcrf_local.inference.learners.stacking import deal_folds
from abcrf_local.settings import FitSettings
from abcrf_local.tables.table import Table

MAX_SPLIT_OFF = 5000


@dataclass(frozen=True)
class Performance:
    """One line of the comparison. The exact posterior has no votes and no time."""

    method: str
    n_test: int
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
    training, tested = _split(table, shared.seed) if test is None else (table, test)
    narrowed, question = narrow(training, shared)
    tested, labels = _comparable(tested, question)
    statistics = _columns(tested, narrowed.statistic_names)
    truth = question.group_of[labels]
    weights = np.full(len(labels), 1 / len(labels))
    if test is None:
        weights = assessment.prior_weights(labels, question.model_prior)

    def performance(
        name: str, p: np.ndarray, votes: float | None, seconds: float | None
    ) -> Performance:
        s = assessment.score(p, truth, weights)
        return Performance(
            name, s.n_rows, s.error, s.error_se, s.log_loss, s.calibration_error, votes, seconds
        )

    lines = []
    for name, settings in variants.items():
        start = time.perf_counter()
        found = predict(fit_table(training, settings, jobs), statistics, jobs)
        seconds = time.perf_counter() - start
        lines.append(
            performance(
                name,
                found.posterior,
                assessment.vote_error(found.votes, truth, weights),
                seconds,
            )
        )
    if simulators and set(table.statistic_names) <= set(tested.statistic_names):
        evidence = [
            simulators[m].log_evidence(_columns(tested, table.statistic_names))
            for m in question.models
        ]
        if all(logs is not None for logs in evidence):
            shares = np.exp(log_softmax(np.array(evidence) + np.log(question.frequencies)[:, None]))
            lines.append(performance("Bayes", question.posterior(shares.T), None, None))
    return lines


def _split(table: Table, seed: int) -> tuple[Table, Table]:
    tested = deal_folds(table.labels, np.random.default_rng(seed))[0][1][:MAX_SPLIT_OFF]
    return _rows(table, np.setdiff1d(np.arange(len(table)), tested)), _rows(table, tested)


def _rows(table: Table, rows: np.ndarray) -> Table:
    parts = {name: getattr(table, name)[rows] for name in ("labels", "statistics", "parameters")}
    return replace(table, **parts, indices=None)


def _comparable(test: Table, question: Question) -> tuple[Table, np.ndarray]:
    """The test rows of the models compared, and their labels among those."""
    renumbered = np.array(
        [question.models.index(m) if m in question.models else -1 for m in test.models]
    )
    rows = np.flatnonzero(renumbered[test.labels] >= 0)
    if not len(rows):
        raise InputError(f"the test table has no rows of the models {listing(question.models)}")
    return _rows(test, rows), renumbered[test.labels[rows]]


def _columns(test: Table, names: Sequence[str]) -> np.ndarray:
    position = {name: j for j, name in enumerate(test.statistic_names)}
    if missing := [name for name in names if name not in position]:
        raise InputError(
            f"the test table lacks the statistics {listing(missing)}; leave them out with --drop"
        )
    return test.statistics[:, [position[name] for name in names]]
