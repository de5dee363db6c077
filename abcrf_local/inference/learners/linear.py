"""Linear discriminant analysis and ridge regression that survive redundant statistics."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Linear:
    weights: np.ndarray  # (outputs, statistics)
    intercepts: np.ndarray

    def __call__(self, standardized: np.ndarray) -> np.ndarray:
        return (standardized @ self.weights.T + self.intercepts).astype(np.float32)


def _precision(deviations: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse covariance, and the number of dimensions that it does not shrink away.

    It shrinks noticeably only as the statistics near the rows in number, or if their correlations
    are no larger than chance would give (Ledoit and Wolf).
    """
    from scipy.linalg import lapack

    n_rows, n_statistics = deviations.shape
    ridge = 1e-6 + 10 * min(n_statistics / n_rows, 1) ** 4
    if ridge > 0.01:  # which hides the rounding
        deviations = deviations.astype(np.float32)
    covariance = (deviations.T @ deviations).astype(float) / n_rows
    variances = np.diag(covariance)
    by_chance = (variances.sum() ** 2 - variances @ variances) / n_rows
    chance_share = min(by_chance / ((covariance**2).sum() - variances @ variances + 1e-12), 1)
    shrunk = covariance.copy() if chance_share < 0.5 else (1 - chance_share) * covariance
    np.fill_diagonal(shrunk, variances + ridge * (1 - chance_share) + 1e-6)
    if not n_statistics:
        return shrunk, 0.0
    half = lapack.dpotri(np.linalg.cholesky(shrunk).T)[0]
    precision = half + np.triu(half, 1).T
    return precision, float((precision * covariance).sum())


def fit_discriminant(standardized: np.ndarray, onehot: np.ndarray) -> Linear:
    """Each class's log density, up to a shared term."""
    counts, centre = onehot.sum(axis=0, dtype=float).clip(1), standardized.mean(axis=0, dtype=float)
    values = standardized - centre
    means = onehot.T @ values / counts[:, None]
    values -= onehot @ means
    precision, noise = _precision(values)
    weights = means @ precision
    # James and Stein: a contrast between classes shrinks by the share of it that noise would give.
    root = np.sqrt(counts)[:, None]
    sizes, contrasts = np.linalg.eigh(root * weights @ (root * means).T)
    kept = (1 - noise / sizes.clip(1e-9)).clip(0)
    shrink = (contrasts * kept) @ contrasts.T * root.T / root
    weights, means = shrink @ weights, shrink @ means
    return Linear(weights, -(weights * (centre + means / 2)).sum(axis=1))


def fit_ridge(standardized: np.ndarray, targets: np.ndarray, columns: np.ndarray) -> Linear:
    """Features other than `columns` get no weight."""
    centre = standardized.mean(axis=0, dtype=float)
    deviations = standardized[:, columns] - centre[columns]
    weights = np.zeros((targets.shape[1], len(centre)))
    weights[:, columns] = targets.T @ deviations / len(deviations) @ _precision(deviations)[0]
    return Linear(weights, targets.mean(axis=0) - weights @ centre)


def principal_axes(values: np.ndarray, count: int) -> Linear:
    """The projection of `values` (points, variables) on its first principal components."""
    centre = values.mean(axis=0, dtype=float)
    deviations = values - centre
    axes = np.linalg.eigh(deviations.T @ deviations)[1].T[::-1][:count]
    return Linear(axes, -axes @ centre)
