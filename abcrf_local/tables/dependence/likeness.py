"""Replicates that differ a little, in a table that does not hold the parameters they share."""

import numpy as np

from abcrf_local.forest.binning import some_rows
from abcrf_local.tables.table import Table

MIN_CLUSTERS = 10  # per model; fewer distinct values are a discrete prior, not repeated draws
_SIGNIFICANT = 5.0  # standard errors
_RUN_ROWS = 1000
_PROBES, _NEIGHBOURS, _COMPONENTS = 60, 64, 12
_GAP = 9.0  # times the usual step between neighbours' distances; chance gives e⁻⁹ per step


def runs(table: Table, among: np.ndarray) -> np.ndarray:
    """Each row's leader in a run of similar rows: replicates are written one after another."""
    leaders = np.arange(len(table))
    for label in np.unique(table.labels):
        rows = among[table.labels[among] == label]
        starts = _run_starts(table.statistics, rows)
        if starts.sum() >= MIN_CLUSTERS:
            leaders[rows] = rows[starts][starts.cumsum() - 1]
    return leaders


def _run_starts(statistics: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each of one model's rows is unrelated to the row before."""
    starts, n = np.ones(len(rows), bool), len(rows)
    if n < 100:
        return starts
    sample = some_rows(n - 1, _RUN_ROWS)
    first, second, distant = (statistics[rows[(sample + lag) % n]] for lag in (0, 1, n // 20))
    low, high = np.sort(np.nan_to_num(first), axis=0)[[len(sample) // 20, -len(sample) // 20]]

    def scaled(values: np.ndarray, j: np.ndarray | slice = slice(None)) -> np.ndarray:
        bounded = np.nan_to_num(values).clip(low[j], high[j]) / 2
        return (bounded - low[j] / 2) / (high[j] / 2 - low[j] / 2 + 1e-300)

    centred = scaled(first) - scaled(first).mean(axis=0)
    variances = (centred**2).mean(axis=0) + 1e-12
    near, far = ((centred * scaled(x)).mean(axis=0) / variances for x in (second, distant))
    # A sorted table, or a counter, is still correlated many rows on.
    serial = np.flatnonzero(near - 2 * abs(far) > _SIGNIFICANT / np.sqrt(len(sample)))
    if len(serial):
        weights = near[serial] / (1.01 - near[serial].clip(max=1)) / variances[serial]
        values = scaled(statistics[rows[:, None], serial], serial)
        steps, random_steps = (
            np.diff(x, axis=0) ** 2 @ weights
            for x in (values, np.random.default_rng(0).permutation(values))
        )
        starts[1:] = steps >= np.quantile(random_steps, 0.05)
    return starts


def clumps(statistics: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row's first neighbour before a gap in the distances, if many rows have such a gap."""
    links, sample = np.arange(len(statistics)), statistics[among[some_rows(len(among), 500)]]
    sample = np.sort(sample, axis=0)
    smooth = np.flatnonzero((sample[1:] > sample[:-1]).mean(axis=0) > 0.3)  # a lattice has gaps
    if len(among) < 3 * _NEIGHBOURS or len(smooth) < 2:
        return links
    low, high = np.nan_to_num(sample[[len(sample) // 20, -len(sample) // 20]][:, smooth]) / 2

    def scaled(rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            values = (statistics[rows].take(smooth, axis=1) / 2 - low) / (high - low + 1e-300)
        return np.fmax(values.clip(max=3), -2).astype(np.float32)  # NaN counts as low

    points = scaled(among)
    probes, lengths = points[some_rows(len(points), _PROBES)], np.einsum("ij,ij->i", points, points)
    nearest = [
        np.argpartition(lengths - 2 * products, _NEIGHBOURS)[: _NEIGHBOURS + 1].copy()
        for some in np.array_split(probes, 4)
        for products in some @ points.T
    ]
    distances = np.sort(np.linalg.norm(points[nearest] - probes[:, None], axis=2))
    if np.mean(_mates(distances) > 0) < 0.2:
        return links

    from scipy.spatial import KDTree

    axes = np.linalg.eigh(np.cov(points[some_rows(len(points), 5000)].T))[1][:, -_COMPONENTS:]
    tree = KDTree(points @ axes)
    distances, neighbours = tree.query(tree.data, _NEIGHBOURS + 1, eps=0.2)
    n_mates = _mates(distances)
    reach = distances[np.arange(len(among)), n_mates]
    # Where clumps crowd, the gap closes; the reach of a wide clump serves there.
    is_mate = (
        distances
        <= np.where(n_mates, reach, np.quantile(reach[n_mates > 0].tolist() or 0, 0.8))[:, None]
    )
    links[among] = among[np.where(is_mate, neighbours, len(among)).min(axis=1)].clip(max=among)
    return links


def _mates(distances: np.ndarray) -> np.ndarray:
    """How many neighbours lie before a gap; each row of `distances` begins with itself.

    Among independent points, k · log(d(k + 1) / d(k)) is exponential with one mean for all k.
    """
    ranks = np.arange(1, _NEIGHBOURS)
    steps = ranks * np.diff(np.log(distances[:, 1:] + 1e-30), axis=1)
    is_gap = steps.max(axis=1) > _GAP * np.maximum(steps.mean(axis=1), 1e-3)
    return ranks[steps.argmax(axis=1)] * is_gap
