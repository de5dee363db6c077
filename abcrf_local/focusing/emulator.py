"""A cheap copy of the simulator within the regions, and the evidence that follows from it.

Among many statistics, a few thousand labels cannot find the contrasts that part the models. The
parameters can: one network learns, for all models at once, how the statistics depend on them.
It then makes far more rows than were simulated, and a classifier learns from those. That
classifier does the integral over the prior, which draws alone cannot do for a dozen parameters.
"""

from typing import NamedTuple

import numpy as np

from abcrf_local.focusing.summaries import Summaries, covariates_of
from abcrf_local.inference.learners.backpropagation import Objective
from abcrf_local.inference.learners.cross_fitting import (
    Fold,
    in_blocks,
    in_row_order,
    stratified_folds,
)
from abcrf_local.inference.learners.mixture import mixtures_of, train_mixtures
from abcrf_local.inference.learners.network import Network, fit_networks
from abcrf_local.inference.learners.probabilities import log_softmax
from abcrf_local.parallel.threads import ordered_map
from abcrf_local.tables.selection import select
from abcrf_local.tables.table import Focus, Table

_DRAWS, _REPEATS = 8000, 2  # of each model's parameters; rows made from each
_TO_COPY, _TO_CLASSIFY = 2.0, 0.2  # efforts


class _Prepared(NamedTuple):
    """One fold's summaries, in units of their noise."""

    values: np.ndarray
    point: np.ndarray
    slopes: np.ndarray  # (covariates, summaries)


def emulated_evidences(
    rows: Table, focus: Focus, clusters: np.ndarray, seed: int, jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Log densities within the regions, cross-fitted (rows, models); and (folds, 1, models).

    Where the `rows` were drawn does not matter, so those of wider regions count too.
    """
    draws, k = select(focus.draws, models=rows.models), len(rows.models)
    covariates, drawn = covariates_of(focus, [rows, draws])
    summaries, rng = Summaries(rows, covariates, focus.values), np.random.default_rng(seed)
    folds = stratified_folds(rows.labels, clusters, rng)

    def prepare(fold: Fold) -> _Prepared:
        """The network learns what a linear fit leaves, so that it may stop early."""
        values, point = summaries.learned_from(fold.training)
        slopes = np.linalg.lstsq(covariates[fold.training], values[fold.training])[0]
        left = (values - covariates @ slopes)[fold.training].astype(float)
        root = np.linalg.cholesky(left.T @ left / len(left) + 1e-6 * np.eye(left.shape[1]))
        white = np.linalg.inv(root).T.astype(np.float32)
        return _Prepared(values @ white, point @ white, slopes @ white)

    prepared = list(ordered_map(prepare, folds, jobs))
    size = prepared[0].point.shape[1]

    def pairs(number: int, some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = prepared[number]
        return covariates[some], own.values[some] - covariates[some] @ own.slopes

    copies = train_mixtures(pairs, size, 1, folds, rng, jobs, _TO_COPY)
    streams = rng.spawn(len(folds))

    def evidences(number: int) -> list[np.ndarray]:
        own, rng = prepared[number], streams[number]

        def make(some: np.ndarray) -> np.ndarray:
            noise = mixtures_of(copies[number](some), size, 1).draw(_REPEATS, rng)
            return (noise + (some @ own.slopes)[:, None]).astype(np.float32)

        chosen = np.concatenate(
            [rng.permutation(np.flatnonzero(draws.labels == m))[:_DRAWS] for m in range(k)]
        )
        labels = draws.labels[chosen].repeat(_REPEATS)
        made = in_blocks(make, drawn, chosen).reshape(-1, size)
        network = _classifier(made, labels, rng)
        return [
            log_softmax(network(each)) - np.log(np.bincount(labels))
            for each in (own.values[folds[number].held_out], own.point)
        ]

    held_out, observed = zip(*ordered_map(evidences, range(len(folds)), jobs), strict=True)
    return in_row_order(held_out, folds), np.array(observed)


def _classifier(made: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Network:
    """With so many rows it cannot overfit, so none is held out."""
    k = int(labels.max()) + 1

    def examples(_: int, rows: np.ndarray) -> tuple[np.ndarray, Objective]:
        no_targets, no_heads = np.empty((len(rows), 0), np.float32), np.empty((k, 0), np.int32)
        return made[rows], Objective(labels[rows], no_targets, no_heads, 0.0, 0, 0)

    fold = Fold(np.arange(len(made)), np.arange(0))
    return fit_networks(examples, [fold], np.zeros(k), lambda *_: 0, rng, 1, _TO_CLASSIFY)[0]
