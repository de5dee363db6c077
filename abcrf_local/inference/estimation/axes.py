"""Cross-fitted predictions of all parameters, by ridge regression and a network."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from abcrf_local.forest.threads import ordered_map
from abcrf_local.inference.learners.axes import (
    LINEAR_ROWS,
    MAX_STATISTICS,
    in_blocks,
    network_inputs,
)
from abcrf_local.inference.learners.linear import Linear, fit_ridge
from abcrf_local.inference.learners.network import Lesson, fit_networks
from abcrf_local.inference.learners.screening import informative, with_interacting
from abcrf_local.inference.learners.stacking import deal_folds


@dataclass(frozen=True, eq=False)
class _Ridge:
    columns: np.ndarray
    linear: Linear

    def __call__(self, tamed: np.ndarray) -> np.ndarray:
        return self.linear(tamed.take(self.columns, axis=1))


def predict_targets(
    tamed: np.ndarray,
    targets: np.ndarray,
    observed: np.ndarray,
    rng: np.random.Generator,
    jobs: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Predictions of `targets` (targets, rows) for the table's rows and for the observations."""
    folds = deal_folds(np.zeros(len(tamed), int), rng)

    def fit_linear(fold: tuple[np.ndarray, np.ndarray]) -> tuple[_Ridge, np.ndarray, Lesson]:
        rows = fold[0][:LINEAR_ROWS]
        values, responses = tamed[rows], targets[:, rows]
        columns = informative(values, responses.T, MAX_STATISTICS)
        ridge = _Ridge(columns, fit_ridge(values[:, columns], responses))
        columns = with_interacting(values, (responses - ridge(values)).T, columns)
        scores = in_blocks(ridge, tamed)
        return (
            ridge,
            columns,
            Lesson(lambda rows: network_inputs(tamed[rows], columns, scores[:, rows]), *fold),
        )

    linear = list(ordered_map(fit_linear, folds, jobs))
    networks = fit_networks([lesson for *_, lesson in linear], targets, False, rng, jobs)

    def both(fold: int, values: np.ndarray) -> np.ndarray:
        ridge, columns, _ = linear[fold]
        scores = ridge(values)
        return np.array([scores, networks[fold](network_inputs(values, columns, scores))])

    held = np.empty((2, *targets.shape), np.float32)
    for fold, (_, rows) in enumerate(folds):
        held[..., rows] = in_blocks(partial(both, fold), tamed, rows)
    new = np.mean([both(fold, observed) for fold in range(len(folds))], axis=0)
    # Per target, the mix of the two that errs least.
    gap = held[1] - held[0]
    share = ((gap * (targets - held[0])).sum(axis=1) / ((gap**2).sum(axis=1) + 1e-9)).clip(0, 1)[
        :, None
    ]
    axes = held[0] + share * gap
    lowest, highest = axes.min(axis=1, keepdims=True), axes.max(axis=1, keepdims=True)
    return axes, (new[0] + share * (new[1] - new[0])).clip(lowest, highest)
