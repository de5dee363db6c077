"""Linear discriminant analysis and ridge regression that survive redundant statistics."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Linear:
    weights: np.ndarray  # (outputs, statistics)
    intercepts: np.ndarray

    def __call__(self, tamed: np.ndarray) -> np.ndarray:
        """(outputs, points)"""
        return (self.weights @ tamed.T + self.intercepts[:, None]).astype(np.float32)


def _solve(deviations: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
    """Divide by the covariance, shrunk noticeably only as statistics near the rows in number."""
    n_rows, n_statistics = deviations.shape
    ridge = 1e-6 + 10 * min(n_statistics / n_rows, 1) ** 4
    covariance = deviations.T @ deviations / n_rows + ridge * np.eye(n_statistics)
    return np.linalg.solve(covariance, right_sides.T).T


def fit_discriminant(tamed: np.ndarray, onehot: np.ndarray) -> Linear:
    """Each class's log density, up to a shared term; `onehot` is (classes, rows)."""
    values = tamed.astype(float)
    means = onehot @ values / onehot.sum(axis=1, keepdims=True).clip(1)
    values -= onehot.T @ means
    weights = _solve(values, means)
    return Linear(weights, -(weights * means).sum(axis=1) / 2)


def fit_ridge(tamed: np.ndarray, targets: np.ndarray) -> Linear:
    """`targets` is (outputs, rows)."""
    centre = tamed.mean(axis=0, dtype=float)
    deviations = tamed - centre
    weights = _solve(deviations, targets @ deviations / len(tamed))
    return Linear(weights, targets.mean(axis=1) - weights @ centre)


def principal_axes(values: np.ndarray, count: int) -> Linear:
    """The projection of `values` (points, variables) on its first principal components."""
    centre = values.mean(axis=0, dtype=float)
    deviations = values - centre
    axes = np.linalg.eigh(deviations.T @ deviations)[1].T[::-1][:count]
    return Linear(axes, -axes @ centre)
