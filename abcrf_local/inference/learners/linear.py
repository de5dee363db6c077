"""Linear discriminant analysis and ridge regression that survive redundant statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abcrf_local.parallel.threads import ordered_map

_FEW_VARIABLES = 400  # beyond this, finding all the principal axes would take too long


@dataclass(frozen=True, eq=False)
class Linear:
    weights: np.ndarray  # (outputs, statistics)
    intercepts: np.ndarray

    def __call__(self, standardized: np.ndarray) -> np.ndarray:
        return (standardized @ self.weights.T + self.intercepts).astype(np.float32)


class _Moments(NamedTuple):
    counts: np.ndarray  # per class
    means: np.ndarray  # (classes, statistics)
    scatter: np.ndarray  # the summed products of the deviations from those means


def _ridge(n_rows: int, n_statistics: int) -> float:
    return 1e-6 + 10 * min(n_statistics / n_rows, 1) ** 4


def _float_type(n_rows: int, n_statistics: int) -> type[np.floating]:
    """Single precision, where the ridge hides its rounding."""
    return np.float32 if _ridge(n_rows, n_statistics) > 0.01 else np.float64


def _moments(standardized: np.ndarray, onehot: np.ndarray, kind: type[np.floating]) -> _Moments:
    counts, values = onehot.sum(axis=0, dtype=float), standardized.astype(kind)
    means = onehot.T @ values / counts.clip(1)[:, None]
    values -= onehot @ means.astype(kind)
    return _Moments(counts, means, values.T @ values)


def _pooled(parts: Sequence[_Moments]) -> _Moments:
    counts, means = np.array([p.counts for p in parts]), np.array([p.means for p in parts])
    total = counts.sum(axis=0)
    overall = (counts[..., None] * means).sum(axis=0) / total.clip(1)[:, None]
    shifts = np.vstack(np.sqrt(counts)[..., None] * (means - overall), dtype=parts[0].scatter.dtype)
    scatter = shifts.T @ shifts
    for part in parts:
        scatter += part.scatter
    return _Moments(total, overall, scatter)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The inverse R of a positive definite matrix's Cholesky factor, so that RᵀR inverts it."""
    from scipy.linalg import cholesky, get_lapack_funcs

    factor = cholesky(matrix.T, lower=True, check_finite=False)
    return get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]


def _precision(scatter: np.ndarray, n_rows: int) -> tuple[np.ndarray, float]:
    """The inverse covariance, and the number of dimensions that it does not shrink away.

    It shrinks noticeably only as the statistics near the rows in number, or if their correlations
    are no larger than chance would give (Ledoit and Wolf).
    """
    if not len(scatter):
        return scatter, 0.0
    covariance = scatter / n_rows
    variances = np.diag(covariance).astype(float)
    by_chance = (variances.sum() ** 2 - variances @ variances) / n_rows
    found = np.square(covariance).sum(dtype=float) - variances @ variances
    chance_share = float(min(by_chance / max(found, 1e-12), 1))
    shrunk = covariance * (1 if chance_share < 0.5 else 1 - chance_share)
    ridge = _ridge(n_rows, len(scatter))
    np.fill_diagonal(shrunk, variances + ridge * (1 - chance_share) + 1e-6)
    root = inverse_root(shrunk)
    precision = root.T @ root
    return precision, float((precision * covariance).sum(dtype=float))


def fit_discriminant(standardized: np.ndarray, onehot: np.ndarray) -> Linear:
    """Each class's log density, up to a shared term."""
    return _discriminant(_moments(standardized, onehot, _float_type(*standardized.shape)))


def cross_fit_discriminants(
    standardized: np.ndarray, onehot: np.ndarray, parts: list[np.ndarray], jobs: int
) -> list[Linear]:
    """For each part of the rows, the discriminant of all the others. Each row is summed once."""
    kind = _float_type(sum(map(len, parts)) - min(map(len, parts)), standardized.shape[1])
    sums = [
        *ordered_map(lambda rows: _moments(standardized[rows], onehot[rows], kind), parts, jobs)
    ]
    others = [sums[:part] + sums[part + 1 :] for part in range(len(parts))]
    return list(ordered_map(lambda each: _discriminant(_pooled(each)), others, jobs))


def _discriminant(moments: _Moments) -> Linear:
    counts, n_rows = moments.counts.clip(1), int(moments.counts.sum())
    centre = moments.counts @ moments.means / n_rows
    means = (moments.means - centre) * (moments.counts > 0)[:, None]
    precision, noise = _precision(moments.scatter, n_rows)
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
    rounded = deviations.astype(_float_type(*deviations.shape), copy=False)
    precision, _ = _precision(rounded.T @ rounded, len(deviations))
    weights[:, columns] = targets.T @ deviations / len(deviations) @ precision
    return Linear(weights, targets.mean(axis=0) - weights @ centre)


def principal_axes(values: np.ndarray, count: int) -> Linear:
    """The projection of `values` (points, variables) on its first principal components."""
    centre = values.mean(axis=0, dtype=float)
    if values.shape[1] <= max(_FEW_VARIABLES, 10 * count):
        deviations = values - centre
        axes = np.linalg.eigh(deviations.T @ deviations)[1].T[::-1][:count]
    else:
        from scipy.sparse.linalg import eigsh

        deviations = values - centre.astype(values.dtype)
        start = np.random.default_rng(0).normal(size=len(centre))
        axes = eigsh((deviations.T @ deviations).astype(float), count, v0=start, tol=1e-6)[1].T[
            ::-1
        ]
    return Linear(axes, -axes @ centre)


def whitening(covariance: np.ndarray, ridge: float = 1e-6) -> np.ndarray:
    """What makes variables uncorrelated, of unit variance. `ridge` is of their mean variance."""
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances.clip(0) + ridge * variances.mean() + 1e-12)
