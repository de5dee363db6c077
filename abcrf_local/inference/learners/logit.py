"""Multinomial logistic regression on statistics and their squares, with automatic relevance.

Each term has its own ridge penalty, set by MacKay's evidence updates, which also drop the terms
that are noise. Within the fit, classes and terms lie in rows, which makes its sums faster.
"""

from dataclasses import dataclass

import numpy as np

from abcrf_local.inference.learners.probabilities import log_softmax
from abcrf_local.parallel.threads import check_cancelled

ROUNDS = 3
CLIP = 4.0  # squares stop growing at this many SD
_ROUND_STEPS, _LAST_STEPS = 8, 20  # L-BFGS iterations
_FIRST_PENALTY, _INTERCEPT_PENALTY = 1.0, 0.01
_SPARSITY = 0.3  # added to each term's effective parameters, which speeds up its removal


@dataclass(frozen=True, eq=False)
class SparseLogit:
    columns: np.ndarray  # each term's statistic
    squared: np.ndarray  # whether the term is that statistic's square
    weights: np.ndarray  # (classes, 1 + terms), the intercept first

    def __call__(self, standardized: np.ndarray) -> np.ndarray:
        """Log probabilities (points, classes)."""
        # Multiplying the unused statistics by zero is faster than picking out the others.
        weights = np.zeros((2, standardized.shape[1], len(self.weights)), np.float32)
        weights[self.squared.astype(int), self.columns] = self.weights[:, 1:].T
        scores = standardized @ weights[0] + centred_squares(standardized) @ weights[1]
        return log_softmax(scores + self.weights[:, 0])


def centred_squares(standardized: np.ndarray) -> np.ndarray:
    squares = standardized.clip(-CLIP, CLIP)
    squares *= squares
    squares -= 1
    return squares


def _design(standardized: np.ndarray, columns: np.ndarray, squared: np.ndarray) -> np.ndarray:
    """(1 + terms, points). The squares come last."""
    design = np.empty((1 + len(columns), len(standardized)), np.float32)
    design[0] = 1
    for start in range(0, len(standardized), 500):  # a block is turned within the cache
        design[1:, start : start + 500] = standardized[start : start + 500].take(columns, axis=1).T
    squares = design[len(design) - squared.sum() :]
    squares[:] = centred_squares(squares)
    return design


def fit_sparse_logit(
    standardized: np.ndarray, onehot: np.ndarray, columns: np.ndarray
) -> SparseLogit:
    """Fit on the given columns of `standardized`."""
    onehot = np.ascontiguousarray(onehot.T)
    columns, squared = np.tile(columns, 2), np.repeat([False, True], len(columns))
    design = _design(standardized, columns, squared)
    weights = np.zeros((len(onehot), len(design)))
    weights[:, 0] = np.log(onehot.mean(axis=1) + 1e-4)
    penalties = np.append(_INTERCEPT_PENALTY, np.full(len(columns), _FIRST_PENALTY))
    hessian = _Hessian(*_curvatures(design, weights), penalties)
    for _ in range(ROUNDS):
        check_cancelled()
        weights = _descend(design, onehot, weights, hessian, _ROUND_STEPS)
        by_class, by_term = _curvatures(design, weights)
        used = _Hessian(by_class, by_term, penalties).effective_parameters()
        penalties = (used + _SPARSITY) / ((weights**2).sum(axis=0) + 1e-12)
        penalties[0] = _INTERCEPT_PENALTY
        kept = penalties < np.diag(by_term)  # otherwise the penalty outweighs the data
        kept[0] = True
        design, weights, penalties = design[kept], weights[:, kept], penalties[kept]
        columns, squared = columns[kept[1:]], squared[kept[1:]]
        hessian = _Hessian(by_class, by_term[kept][:, kept], penalties)
    weights = _descend(design, onehot, weights, hessian, _LAST_STEPS)
    return SparseLogit(columns, squared, weights.astype(np.float32))


def _curvatures(design: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices whose Kronecker product is near the likelihood's Hessian."""
    stride = max(1, design.shape[1] // max(3000, 10 * len(design)))
    sample = design[:, ::stride].copy()
    p = np.exp(log_softmax(weights.astype(np.float32) @ sample, axis=0))
    doubt = 1.001 - (p * p).sum(axis=0)
    sample *= np.sqrt(doubt * stride)
    by_class = (np.diag(p.sum(axis=1)) - p @ p.T) / doubt.sum()
    return by_class.astype(float), (sample @ sample.T).astype(float)


class _Hessian:
    """The penalised Hessian in its eigenbasis, in units of the prior's precision."""

    def __init__(self, by_class: np.ndarray, by_term: np.ndarray, penalties: np.ndarray) -> None:
        class_sizes, class_axes = np.linalg.eigh(by_class)
        root = penalties**-0.5
        term_sizes, self.term_axes = np.linalg.eigh(by_term * root * root[:, None])
        self.class_axes = class_axes[:, 1:]  # adding a constant to all classes changes nothing
        self.stiffness = 1 + np.outer(class_sizes[1:].clip(1e-6), term_sizes.clip(0))
        self.penalties = penalties

    def effective_parameters(self) -> np.ndarray:
        return self.term_axes**2 @ (1 - 1 / self.stiffness).sum(axis=0)


def _descend(
    design: np.ndarray, onehot: np.ndarray, start: np.ndarray, hessian: _Hessian, steps: int
) -> np.ndarray:
    """L-BFGS in coordinates where `hessian` is the identity, so that few steps suffice."""
    from scipy.optimize import minimize

    penalties, classes, scale = hessian.penalties, hessian.class_axes, hessian.stiffness**-0.5
    terms = hessian.term_axes.T * penalties**-0.5

    def weights_at(point: np.ndarray) -> np.ndarray:
        return start + classes @ (point.reshape(scale.shape) * scale) @ terms

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        scores = log_softmax(weights.astype(np.float32) @ design, axis=0)
        loss = (penalties * weights**2).sum() / 2 - (scores * onehot).sum(dtype=float)
        gradient = (design @ (np.exp(scores) - onehot).T).T + penalties * weights
        return loss, (classes.T @ gradient @ terms.T * scale).ravel()

    options = {"maxiter": steps, "ftol": 1e-5}
    best = minimize(objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return weights_at(best.x)
