"""Signs of replicates that differ a little, and guesses at which rows they are.

`benchmarks.dependence` measures how often the signs are seen, rightly and wrongly.
"""

import numpy as np

from abcrf_local.tables.dependence.ties import MIN_CLUSTERS

_SIGNIFICANT = 5.0  # standard errors
_PAIRS, _PROBES, _NEIGHBOURS = 2000, 60, 64
_BLOCK = 32  # columns that are scaled at a time
_COMPONENTS = 12  # in which neighbours are sought
_GAP = 9.0  # times the usual step between neighbours' distances; chance gives e⁻⁹ per step


def scaled(statistics: np.ndarray) -> np.ndarray:
    """With most values of each column between 0 and 1. NaN counts as low."""
    some = np.sort(np.nan_to_num(statistics[:: 1 + len(statistics) // 500]), axis=0) / 2
    low, high = some[[len(some) // 20, -1 - len(some) // 20]]
    with np.errstate(all="ignore"):
        return np.fmax(((statistics / 2 - low) / (high - low)).clip(max=3), -2)


def _serial_columns(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Where one model's rows resemble the next, in another cluster, more than a distant one."""
    rows = np.flatnonzero(np.diff(clusters))
    if len(rows) < 100:
        return np.zeros(points.shape[1], bool)
    rows = rows[:: 1 + len(rows) // _PAIRS]
    centred = points - points.mean(axis=0)
    # A sorted table is still correlated many rows on.
    near, far = (
        centred[rows] * centred[(rows + lag) % len(points)] for lag in (1, len(points) // 20)
    )
    excess = near.mean(axis=0) - 2 * abs(far.mean(axis=0))
    return excess > _SIGNIFICANT * near.std(axis=0) / np.sqrt(len(rows)) + 1e-9


def serial_points(statistics: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """One model's rows, in just those columns in which they resemble the next row."""
    blocks = map(scaled, np.array_split(statistics, 1 + statistics.shape[1] // _BLOCK, axis=1))
    return np.hstack([block[:, _serial_columns(block, clusters)] for block in blocks])


def run_clusters(points: np.ndarray) -> np.ndarray:
    """Clusters of consecutive `serial_points`, whose steps are shorter than chance gives."""
    steps, by_chance = (
        np.diff(x, axis=0) ** 2 for x in (points, np.random.default_rng(0).permutation(points))
    )
    # A column counts by how much closer neighbours are in it than other rows.
    usual = by_chance.mean(axis=0)
    weights = (1 / (steps.mean(axis=0) + 0.01 * usual) - 1 / usual).clip(0)
    starts = np.append(True, steps @ weights >= np.quantile(by_chance @ weights, 0.05))
    if starts.sum() < MIN_CLUSTERS:
        return np.arange(len(points))
    return np.flatnonzero(starts)[starts.cumsum() - 1]


def come_in_clumps(points: np.ndarray) -> bool:
    """Whether many rows have a few neighbours that are far nearer than all others."""
    points = _smooth_columns(points)
    if len(points) < 3 * _NEIGHBOURS or points.shape[1] < 2:
        return False
    probes = np.random.default_rng(0).choice(points, _PROBES, replace=False)
    halves, columns = np.einsum("ij,ij->i", points, points) / 2, points.T.copy()
    nearest = [
        np.argpartition(halves - np.einsum("j,ji", probe, columns), _NEIGHBOURS)[
            : _NEIGHBOURS + 1
        ].copy()
        for probe in probes
    ]
    offsets = points[nearest] - probes[:, None]
    distances = np.linalg.norm(offsets, axis=2)
    has_gap = _before_gap(np.sort(distances)) > 0
    # Noise moves every statistic, whereas neighbours on a lattice agree in some.
    closest = offsets[np.arange(_PROBES), distances.argsort(axis=1)[:, 1]]
    return bool(np.mean(has_gap & ((closest != 0).mean(axis=1) > 0.7)) >= 0.2)


def clump_clusters(points: np.ndarray) -> np.ndarray:
    """Each row's first neighbour before a gap in the distances, among rows that come in clumps."""
    from scipy.spatial import KDTree

    points, own = _smooth_columns(points), np.arange(len(points))
    tree = KDTree(points @ np.linalg.eigh(np.cov(points.T))[1][:, -_COMPONENTS:])
    distances, neighbours = tree.query(tree.data, _NEIGHBOURS + 1, eps=0.2)
    n_near = _before_gap(distances)
    reach = distances[own, n_near]
    # Where clumps crowd, the gap closes; the reach of a wide clump serves there.
    reach[n_near == 0] = np.quantile(reach[n_near > 0], 0.8) if n_near.any() else 0
    return np.where(distances <= reach[:, None], neighbours, own[:, None]).min(axis=1).clip(max=own)


def _smooth_columns(points: np.ndarray) -> np.ndarray:
    """Without those on a lattice, which has gaps anyway."""
    some = np.sort(points[:: 1 + len(points) // 500], axis=0)
    return points[:, (some[1:] > some[:-1]).sum(axis=0) > 0.3 * len(some)]


def _before_gap(distances: np.ndarray) -> np.ndarray:
    """How many neighbours lie before a gap, or 0. Each row of `distances` ascends from itself.

    Among independent points, k · log(d(k + 1) / d(k)) is exponential with one mean for all k.
    """
    steps = np.arange(1, _NEIGHBOURS) * np.diff(np.log(distances[:, 1:] + 1e-30), axis=1)
    has_gap = steps.max(axis=1) > _GAP * steps.mean(axis=1).clip(min=1e-3)
    return np.where(has_gap, 1 + steps.argmax(axis=1), 0)
