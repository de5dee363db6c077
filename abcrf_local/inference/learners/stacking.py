"""Weighing several sources of evidence by their log-loss on held-out rows."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.inference.learners.logit import log_softmax

N_FOLDS = 5
_MAX_ROWS = 30_000
_PULL = 2.0  # toward the first guess; matters only for a few hundred rows


@dataclass(frozen=True, eq=False)
class Blend:
    """log p = log frequency + Σ coefficient × source, normalised."""

    log_frequencies: np.ndarray
    coefficients: np.ndarray  # never negative
    covariance: np.ndarray  # of the coefficients

    def __call__(self, sources: np.ndarray) -> np.ndarray:
        """(sources, classes, points) -> log probabilities (classes, points)."""
        evidence = np.tensordot(self.coefficients.astype(np.float32), sources, 1)
        return log_softmax(self.log_frequencies[:, None] + evidence)


def deal_folds(labels: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and held-out rows of each fold, shuffled, with each class spread evenly."""
    shuffled = rng.permutation(len(labels))
    fold = np.empty(len(labels), int)
    fold[np.argsort(labels[shuffled], kind="stable")] = np.arange(len(labels)) % N_FOLDS
    return [(shuffled[fold != f], shuffled[fold == f]) for f in range(N_FOLDS)]


def cross_blend(
    sources: np.ndarray,
    labels: np.ndarray,
    frequencies: np.ndarray,
    guess: np.ndarray,
    folds: list[tuple[np.ndarray, np.ndarray]],
) -> tuple[Blend, np.ndarray]:
    """Fit a blend; also return each row's log probabilities under one that never saw the row.

    The rows may be a sample in which the classes are not at the table's `frequencies`.
    """
    weights = (frequencies * len(labels) / np.bincount(labels))[labels].astype(np.float32)
    held_out = np.empty(sources.shape[1:], np.float32)
    start = Blend(np.log(frequencies).astype(np.float32), guess, np.eye(len(guess)))
    blends = []
    for training, tested in folds:
        rows = training[:_MAX_ROWS]
        blends.append(_fit(sources.take(rows, axis=2), labels[rows], weights[rows], start))
        held_out[:, tested] = blends[-1](sources.take(tested, axis=2))
    coefficients = np.mean([blend.coefficients for blend in blends], axis=0)
    covariance = np.mean([blend.covariance for blend in blends], axis=0) * (1 - 1 / N_FOLDS)
    return Blend(start.log_frequencies, coefficients, covariance), held_out


def _fit(sources: np.ndarray, labels: np.ndarray, weights: np.ndarray, start: Blend) -> Blend:
    """Damped Newton steps, each a non-negative least-squares problem."""
    from scipy.optimize import nnls

    rows, guess = np.arange(len(labels)), start.coefficients
    observed = sources[:, labels, rows]

    def assess(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        scores = Blend(start.log_frequencies, coefficients, start.covariance)(sources)
        pull = _PULL * ((coefficients - guess) ** 2).sum() / 2
        return pull - (weights * scores[labels, rows]).sum(dtype=float), np.exp(scores)

    coefficients, (loss, p) = guess, assess(guess)
    for _ in range(30):
        expected = (sources * p).sum(axis=1)
        gradient = (expected - observed) @ weights + _PULL * (coefficients - guess)
        spread = ((sources - expected[:, None]) * np.sqrt(p * weights)).reshape(len(guess), -1)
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
    return Blend(start.log_frequencies, coefficients, deviations.T @ deviations)
