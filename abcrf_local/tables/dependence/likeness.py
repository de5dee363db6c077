"""Signs of replicates that differ a little. They show that there are clusters, but not which.

`benchmarks.dependence` measures how often they are seen, rightly and wrongly.
"""

import numpy as np

_SIGNIFICANT = 5.0  # standard errors
_PAIRS, _PROBES, _NEIGHBOURS = 2000, 60, 64
_GAP = 9.0  # times the usual step between neighbours' distances; chance gives e⁻⁹ per step


def scaled(statistics: np.ndarray) -> np.ndarray:
    """With most values of each column between 0 and 1. NaN counts as low."""
    some = np.sort(np.nan_to_num(statistics[:: 1 + len(statistics) // 500]), axis=0) / 2
    low, high = some[[len(some) // 20, -1 - len(some) // 20]]
    with np.errstate(all="ignore"):
        return np.fmax(((statistics / 2 - low) / (high - low)).clip(max=3), -2)


def come_in_runs(points: np.ndarray, leaders: np.ndarray) -> bool:
    """Whether one model's rows resemble the next, in another cluster, more than a distant one."""
    rows = np.flatnonzero(np.diff(leaders))
    if len(rows) < 100:
        return False
    rows = rows[:: 1 + len(rows) // _PAIRS]
    centred = points - points.mean(axis=0)
    # A sorted table is still correlated many rows on.
    near, far = (
        centred[rows] * centred[(rows + lag) % len(points)] for lag in (1, len(points) // 20)
    )
    excess = near.mean(axis=0) - 2 * abs(far.mean(axis=0))
    return bool((excess > _SIGNIFICANT * near.std(axis=0) / np.sqrt(len(rows)) + 1e-9).any())


def come_in_clumps(points: np.ndarray) -> bool:
    """Whether many rows have a few neighbours that are far nearer than all others.

    Among independent points, k · log(d(k + 1) / d(k)) is exponential with one mean for all k.
    """
    some = np.sort(points[:: 1 + len(points) // 500], axis=0)
    is_smooth = (some[1:] > some[:-1]).sum(axis=0) > 0.3 * len(some)  # a lattice has gaps anyway
    points = points[:, is_smooth]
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
    steps = np.arange(1, _NEIGHBOURS) * np.diff(np.log(np.sort(distances)[:, 1:] + 1e-30), axis=1)
    has_gap = steps.max(axis=1) > _GAP * steps.mean(axis=1).clip(min=1e-3)
    # Noise moves every statistic, whereas neighbours on a lattice agree in some.
    closest = offsets[np.arange(_PROBES), distances.argsort(axis=1)[:, 1]]
    return bool(np.mean(has_gap & ((closest != 0).mean(axis=1) > 0.7)) >= 0.2)
