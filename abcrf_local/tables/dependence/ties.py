"""Rows with equal values, and whether chance can explain them."""

from collections.abc import Sequence

import numpy as np

from abcrf_local.tables.table import Table

MIN_CLUSTERS = 10  # fewer distinct values are a discrete prior, not repeated draws
_OUTSIZED = 20  # times the mean multiplicity: such a tie is a point mass, like "no variation"
_EXCESS = 3.5  # between the square roots of two counts: five standard errors
_COMPARED = 12  # columns in which near ties are sought


def first_equal(keys: np.ndarray) -> np.ndarray:
    """For each row, the first one with its key."""
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[groups]


def row_keys(columns: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """A hash of each row."""
    keys = np.zeros(n_rows, np.uint64)
    for column in columns:
        keys ^= np.where(np.isnan(column), np.nan, column.astype(float) + 0.0).view(np.uint64)
        for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
            keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(factor)
    return keys


def tied_share(table: Table) -> float:
    """The share of rows that equal another in their parameters, or else in their statistics."""
    keys = (row_keys([*values.T], len(table)) for values in (table.parameters, table.statistics))
    sizes = (np.unique(each, return_counts=True)[1] for each in keys)
    return max(each[_are_tied(each)].sum() for each in sizes) / len(table)


def tied_rows(table: Table) -> list[np.ndarray]:
    """Each row's cluster among its copies, and among the rows that share its draw of parameters."""
    draws = row_keys([*table.parameters.T], len(table))
    copies = draws + row_keys([table.labels, *table.statistics.T], len(table))
    within_model = np.arange(len(table))
    for rows in (np.flatnonzero(table.labels == label) for label in np.unique(table.labels)):
        within_model[rows] = rows[_unlikely_ties(draws[rows], table.parameters[rows])]
    return [_copies(copies, table.statistics), within_model, _unlikely_ties(draws, None)]


def _copies(keys: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    """Like `_unlikely_ties`, but the whole table may have been repeated, honest ties and all."""
    sizes = np.unique(keys, return_counts=True)[1]
    if len(sizes) < MIN_CLUSTERS or (times := np.gcd.reduce(sizes)) == 1:
        return _unlikely_ties(keys, statistics)
    order, clusters = np.argsort(keys, kind="stable"), np.arange(len(keys))
    once = order[::times]
    clusters[order] = once[_unlikely_ties(keys[once], statistics[once])].repeat(times)
    return clusters


def _are_tied(sizes: np.ndarray) -> np.ndarray:
    return (sizes > 1) & (sizes <= _OUTSIZED * sizes.mean()) & (len(sizes) >= MIN_CLUSTERS)


def _unlikely_ties(keys: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    """Each row's cluster among equal keys if independent draws cannot explain them, else itself."""
    own, sizes = np.arange(len(keys)), np.unique(keys, return_counts=True)[1]
    if not (tied := _are_tied(sizes)).any():
        return own
    order, starts = np.argsort(keys), np.cumsum(sizes) - sizes
    firsts = np.minimum.reduceat(order, starts)
    if values is None or not _lack_near_ties(values[firsts, :_COMPARED], tied):
        tied = sizes <= 5 * _excess_size(sizes)
    own[order[tied.repeat(sizes)]] = firsts[tied].repeat(sizes[tied])
    return own


def _lack_near_ties(distinct: np.ndarray, tied: np.ndarray) -> bool:
    """Among independent rows, those that nearly equal another outnumber the exact ties."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in distinct.T]
    cells = row_keys([rank // 4 for rank in ranks], len(distinct))
    _, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    is_crowded = counts[cells] > 1
    return bool(2 * np.sum(tied & ~is_crowded) > is_crowded.sum())


def _excess_size(sizes: np.ndarray) -> int:
    """A size that ties have too often, or 0.

    Whatever independent rows are drawn from, the number n(c) of values seen c times has
    c · n(c)² ≤ (c + 1) · n(c − 1) · n(c + 1), up to noise.
    """
    n = np.bincount(sizes, minlength=sizes.max() + 2)
    c = np.arange(2, len(n) - 1)
    most = np.sqrt((c + 1) / c * (n[c - 1] + 1.0) * (n[c + 1] + 1))
    return int(c[np.sqrt(n[c]) - np.sqrt(most) > _EXCESS].max(initial=0))
