"""Linear discriminant analysis and ridge regression that survive redundant statistics."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Linear:
    weights: np.ndarray  # (outputs, statistics)
    intercepts: np.ndarray

    def __call__(self, standardized: np.ndarray) -> np.ndarray:
        return (standardized @ self.weights.T + self.intercepts).astype(np.float32)


def _solve(deviations: np.ndarray, right_sides: np.ndarray) -> np.ndarray:
    """Divide by the covariance, shrunk noticeably only as statistics near the rows in number."""
    n_rows, n_statistics = deviations.shape
    ridge = 1e-6 + 10 * min(n_statistics / n_rows, 1) ** 4
    covariance = deviations.T @ deviations / n_rows + ridge * np.eye(n_statistics)
    return np.linalg.solve(covariance, right_sides.T).T


def fit_discriminant(standardized: np.ndarray, onehot: np.ndarray) -> Linear:
    """Each class's log density, up to a shared term."""
    values = standardized.astype(float)
    means = onehot.T @ values / onehot.sum(axis=0)[:, None].clip(1)
    values -= onehot @ means
    weights = _solve(values, means)
    return Linear(weights, -(weights * means).sum(axis=1) / 2)


def fit_ridge(standardized: np.ndarray, targets: np.ndarray, columns: np.ndarray) -> Linear:
    """Features other than `columns` get no weight."""
    centre = standardized.mean(axis=0, dtype=float)
    deviations = standardized[:, columns] - centre[columns]
    weights = np.zeros((targets.shape[1], len(centre)))
    weights[:, columns] = _solve(deviations, targets.T @ deviations / len(standardized))
    return Linear(weights, targets.mean(axis=0) - weights @ centre)


def principal_axes(values: np.ndarray, count: int) -> Linear:
    """The projection of `values` (points, variables) on its first principal components."""
    centre = values.mean(axis=0, dtype=float)
    deviations = values - centre
    axes = np.linalg.eigh(deviations.T @ deviations)[1].T[::-1][:count]
    return Linear(axes, -axes @ centre)
