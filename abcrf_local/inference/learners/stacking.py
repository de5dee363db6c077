"""Weighing named base predictions of the classes by their log-loss on held-out rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from abcrf_local.inference.learners.cross_fitting import N_FOLDS, Fold
from abcrf_local.inference.learners.probabilities import log_softmax

_MAX_ROWS = 30_000
_PULL = 2.0  # toward the first guess; matters only for a few hundred rows

#: By name, arrays (…, classes) on the scale of log ratios of probability to frequency.
BasePredictions = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Stacking:
    """log p = log frequency + Σ weight × base prediction, normalised."""

    log_frequencies: np.ndarray
    weights: dict[str, float]  # never negative
    covariance: np.ndarray  # of the weights, in their order

    def __call__(self, base_predictions: BasePredictions) -> np.ndarray:
        terms = (weight * base_predictions[name] for name, weight in self.weights.items())
        return log_softmax(sum(terms, self.log_frequencies))


def cross_stack(
    base_predictions: BasePredictions,
    labels: np.ndarray,
    clusters: np.ndarray,
    frequencies: np.ndarray,
    guess: Mapping[str, float],
    folds: Sequence[Fold],
) -> tuple[Stacking, np.ndarray]:
    """Fit the weights; also return each row's log probabilities under weights that never saw it.

    The rows may be a sample in which the classes are not at the table's `frequencies`. `guess`
    holds the weights, other than zero, to prefer before any row is seen.
    """
    n_independent = len(np.unique(clusters))  # so that repeated rows add no certainty
    row_weights = (frequencies * n_independent / np.bincount(labels))[labels].astype(np.float32)
    base = np.log(frequencies).astype(np.float32)
    stacked = np.array([each.T for each in base_predictions.values()], np.float32, order="C")
    start = np.array([guess.get(name, 0.0) for name in base_predictions])
    held_out, fits = np.empty((len(labels), len(base)), np.float32), []
    for fold in folds:
        rows = fold.training[:_MAX_ROWS]
        weights, covariance = _fit(
            stacked.take(rows, axis=2), labels[rows], row_weights[rows], base, start
        )
        held_out[fold.held_out] = _combine(stacked.take(fold.held_out, axis=2), weights, base).T
        fits.append((weights, covariance))
    weights, covariance = (np.mean(each, axis=0) for each in zip(*fits, strict=True))
    named = dict(zip(base_predictions, weights.tolist(), strict=True))
    return Stacking(base, named, covariance * (1 - 1 / N_FOLDS)), held_out


def _combine(stacked: np.ndarray, weights: np.ndarray, base: np.ndarray) -> np.ndarray:
    """`stacked` is (predictions, classes, rows), the order in which sums are fastest."""
    return log_softmax(base[:, None] + np.tensordot(weights.astype(np.float32), stacked, 1), axis=0)


def _fit(
    stacked: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    base: np.ndarray,
    guess: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Damped Newton steps, each a non-negative least-squares problem."""
    from scipy.optimize import nnls

    rows = np.arange(len(labels))
    observed = stacked[:, labels, rows]

    def assess(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        scores = _combine(stacked, coefficients, base)
        pull = _PULL * ((coefficients - guess) ** 2).sum() / 2
        return pull - (weights * scores[labels, rows]).sum(dtype=float), np.exp(scores)

    coefficients, (loss, p) = guess, assess(guess)
    for _ in range(30):
        expected = (stacked * p).sum(axis=1)
        gradient = (expected - observed) @ weights + _PULL * (coefficients - guess)
        spread = ((stacked - expected[:, None]) * np.sqrt(p * weights)).reshape(len(guess), -1)
        spread = spread.astype(float)
        hessian = spread @ spread.T + _PULL * np.eye(len(guess))
        root = np.linalg.cholesky(hessian).T
        move = nnls(root, root @ coefficients - np.linalg.solve(root.T, gradient))[0] - coefficients
        if -gradient @ move < 0.01:
            break
        while (trial := assess(coefficients + move))[0] > loss + 0.01:
            move /= 2
        coefficients, (loss, p) = coefficients + move, trial

    # Where the models are separable the loss is flat here and steep nearby, so its curvature
    # overstates the uncertainty. Shrink each direction until two SD cost about what they should.
    precisions, directions = np.linalg.eigh(hessian)
    deviations = directions.T * precisions[:, None] ** -0.5
    for deviation in deviations:
        while max(assess(coefficients + side * deviation)[0] for side in (-2, 2)) > loss + 4:
            deviation *= 0.7
    return coefficients, deviations.T @ deviations
