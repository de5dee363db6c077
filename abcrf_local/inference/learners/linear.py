"""Linear discriminant analysis and ridge regression that survive redundant statistics."""

from collections.abc import Callable, Sequence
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


class _Precision(NamedTuple):
    """An inverse covariance."""

    multiply: Callable[[np.ndarray], np.ndarray]  # (vectors, statistics) by it
    dimensions: float  # how many it does not shrink away


def _is_wide(n_rows: int, n_statistics: int) -> bool:
    """Whether a matrix of statistics × statistics would outgrow the table."""
    return n_statistics > max(n_rows, _FEW_VARIABLES)


def _ridge(n_rows: int, n_statistics: int) -> float:
    return 1e-6 + 10 * min(n_statistics / n_rows, 1) ** 4


def _float_type(n_rows: int, n_statistics: int) -> type[np.floating]:
    """Single precision, where the ridge hides its rounding."""
    return np.float32 if _ridge(n_rows, n_statistics) > 0.01 else np.float64


def _within_classes(
    standardized: np.ndarray, onehot: np.ndarray, kind: type[np.floating]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes' counts and means, and each row's deviation from its own."""
    counts, values = onehot.sum(axis=0, dtype=float), standardized.astype(kind)
    means = onehot.T @ values / counts.clip(1)[:, None]
    values -= onehot @ means.astype(kind)
    return counts, means, values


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


def _shrinkage(variances: np.ndarray, squares: float, n_rows: int) -> tuple[float, np.ndarray]:
    """The share of the covariances to keep, and the new variances. `squares` sums over both.

    It shrinks noticeably only as the statistics near the rows in number, or if their correlations
    are no larger than chance would give (Ledoit and Wolf).
    """
    by_chance = (variances.sum() ** 2 - variances @ variances) / n_rows
    chance_share = float(min(by_chance / max(squares - variances @ variances, 1e-12), 1))
    ridge = _ridge(n_rows, len(variances)) * (1 - chance_share)
    return 1 if chance_share < 0.5 else 1 - chance_share, variances + ridge + 1e-6


def _scatter_precision(scatter: np.ndarray, n_rows: int) -> _Precision:
    if not len(scatter):
        return _Precision(lambda vectors: vectors, 0.0)
    covariance = scatter / n_rows
    variances, squares = np.diag(covariance).astype(float), np.square(covariance).sum(dtype=float)
    kept, diagonal = _shrinkage(variances, squares, n_rows)
    shrunk = covariance * kept
    np.fill_diagonal(shrunk, diagonal)
    root = inverse_root(shrunk)
    precision = root.T @ root
    dimensions = float((precision * covariance).sum(dtype=float))
    return _Precision(lambda vectors: vectors @ precision, dimensions)


def _precision(deviations: np.ndarray) -> _Precision:
    """Through the smaller of the two square matrices: that of the rows by Woodbury's identity."""
    n_rows = len(deviations)
    if not _is_wide(*deviations.shape):
        return _scatter_precision(deviations.T @ deviations, n_rows)
    variances = np.square(deviations).mean(axis=0, dtype=float)
    squares = np.square(deviations @ deviations.T / n_rows).sum(dtype=float)
    kept, diagonal = _shrinkage(variances, squares, n_rows)
    scales = 1 / np.sqrt(diagonal - kept * variances)
    scaled = deviations * (scales / np.sqrt(n_rows))
    gram = scaled @ scaled.T
    root = inverse_root(np.eye(n_rows) + kept * gram)
    inverse = root.T @ root

    def multiply(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors * scales
        return (vectors - kept * (vectors @ scaled.T @ inverse) @ scaled) * scales

    return _Precision(multiply, float(np.vdot(inverse, gram)))


def fit_discriminant(standardized: np.ndarray, onehot: np.ndarray) -> Linear:
    """Each class's log density, up to a shared term."""
    kind = _float_type(*standardized.shape)
    counts, means, deviations = _within_classes(standardized, onehot, kind)
    return _discriminant(counts, means, _precision(deviations))


def cross_fit_discriminants(
    standardized: np.ndarray, onehot: np.ndarray, parts: list[np.ndarray], jobs: int
) -> list[Linear]:
    """For each part of the rows, the discriminant of all the others."""
    shape = sum(map(len, parts)) - min(map(len, parts)), standardized.shape[1]

    def from_rows(part: int) -> Linear:
        rows = np.concatenate(parts[:part] + parts[part + 1 :])
        return fit_discriminant(standardized[rows], onehot[rows])

    def moments(rows: np.ndarray) -> _Moments:
        counts, means, x = _within_classes(standardized[rows], onehot[rows], _float_type(*shape))
        return _Moments(counts, means, x.T @ x)

    def from_sums(part: int) -> Linear:
        counts, means, scatter = _pooled(sums[:part] + sums[part + 1 :])
        return _discriminant(counts, means, _scatter_precision(scatter, int(counts.sum())))

    if _is_wide(*shape):
        return list(ordered_map(from_rows, range(len(parts)), jobs))
    sums = list(ordered_map(moments, parts, jobs))  # so that each row is summed once
    return list(ordered_map(from_sums, range(len(parts)), jobs))


def _discriminant(counts: np.ndarray, means: np.ndarray, precision: _Precision) -> Linear:
    centre = counts @ means / counts.sum()
    means = (means - centre) * (counts > 0)[:, None]
    weights = precision.multiply(means)
    # James and Stein: a contrast between classes shrinks by the share of it that noise would give.
    root = np.sqrt(counts.clip(1))[:, None]
    sizes, contrasts = np.linalg.eigh(root * weights @ (root * means).T)
    kept = (1 - precision.dimensions / sizes.clip(1e-9)).clip(0)
    shrink = (contrasts * kept) @ contrasts.T * root.T / root
    weights, means = shrink @ weights, shrink @ means
    return Linear(weights, -(weights * (centre + means / 2)).sum(axis=1))


def fit_ridge(standardized: np.ndarray, targets: np.ndarray, columns: np.ndarray) -> Linear:
    """Features other than `columns` get no weight."""
    centre = standardized.mean(axis=0, dtype=float)
    deviations = standardized[:, columns] - centre[columns]
    weights = np.zeros((targets.shape[1], len(centre)))
    rounded = deviations.astype(_float_type(*deviations.shape), copy=False)
    weights[:, columns] = _precision(rounded).multiply(targets.T @ deviations / len(deviations))
    return Linear(weights, targets.mean(axis=0) - weights @ centre)


def principal_axes(values: np.ndarray, count: int) -> Linear:
    """The projection of `values` (points, variables) on its first principal components."""
    centre = values.mean(axis=0, dtype=float)
    if values.shape[1] <= max(_FEW_VARIABLES, 10 * count):
        deviations = values - centre
        axes = np.linalg.eigh(deviations.T @ deviations)[1].T[::-1][:count]
    else:
        from scipy.sparse.linalg import aslinearoperator, eigsh

        deviations = values - centre.astype(values.dtype)
        if _is_wide(*values.shape):
            operator = aslinearoperator(deviations.astype(float))
            scatter = operator.T @ operator  # which is never formed
        else:
            scatter = (deviations.T @ deviations).astype(float)
        start = np.random.default_rng(0).normal(size=len(centre))
        axes = eigsh(scatter, count, v0=start, tol=1e-6)[1].T[::-1]
    return Linear(axes, -axes @ centre)


def whitening(covariance: np.ndarray, ridge: float = 1e-6) -> np.ndarray:
    """What makes variables uncorrelated, of unit variance. `ridge` is of their mean variance."""
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances.clip(0) + ridge * variances.mean() + 1e-12)
