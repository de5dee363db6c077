"""Rows with equal values, and whether chance can explain them."""

from collections.abc import Iterable, Sequence

import numpy as np

from abcrf_local.tables.table import Table

_OUTSIZED = 20  # times the mean multiplicity: such a tie is a point mass, like "no variation"
_EXCESS = 3.5  # between the square roots of two counts: five standard errors


def repeated_statistics(table: Table, least: int) -> np.ndarray:
    """Each row's leader among the copies of it, if `least` distinct rows remain."""
    own, columns = np.arange(len(table)), tied_columns(table.statistics.T)
    if len(columns) < min(2, table.statistics.shape[1] / 2):
        return own
    origins = _hash([table.labels, *table.parameters.T], first=len(columns))
    leaders = _repeats(columns, origins, least)
    if (leaders == own).all() and (rest := _without_label(columns)):
        return _repeats(rest, origins, least)
    return leaders


def tied_columns(columns: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Those in which some value recurs. The others, such as a counter, cannot show a repeat."""
    return [x for x in columns if not ((ordered := np.sort(x))[1:] > ordered[:-1]).all()]


def _hash(columns: Sequence[np.ndarray], first: int = 0) -> np.ndarray:
    """A number per row. It is a sum over columns, so that one can be taken out again."""
    total = np.zeros(len(columns[0]), np.uint64)
    for j, column in enumerate(columns, first):
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
        for factor in (0x9E3779B97F4A7C15 + 2 * j, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
        total += bits
    return total


def first_equal(keys: np.ndarray) -> np.ndarray:
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[groups]


def equal_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Each row's first equal."""
    return first_equal(_hash(columns))


def _count_distinct(keys: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _repeats(columns: list[np.ndarray], origins: np.ndarray, least: int) -> np.ndarray:
    """Each row's leader among rows with equal statistics. `origins` hashes model and parameters."""
    own = np.arange(len(origins))
    copies, keys = own.copy(), _hash(columns) + origins
    counts = np.unique(keys, return_counts=True)[1]
    if len(counts) >= least:  # every row may come a multiple of some number of times
        times, order = np.gcd.reduce(counts), np.argsort(keys, kind="stable")
        copies[order] = order[::times].repeat(times)
    originals = np.flatnonzero(copies == own)
    kept = [column[originals] for column in columns]
    own[originals] = originals[unlikely_ties(kept, origins[originals], least)]
    return own[copies]


def _without_label(columns: list[np.ndarray]) -> list[np.ndarray]:
    """Less the column that alone tells most rows apart: it may be a batch number, or a clock."""
    total = _hash(columns)
    counts = [_count_distinct(total - _hash([x], j)) for j, x in enumerate(columns)]
    if len(columns) <= 2 or min(counts) == _count_distinct(total):
        return []
    return [x for j, x in enumerate(columns) if j != np.argmin(counts)]


def unlikely_ties(
    columns: list[np.ndarray], origins: np.ndarray | None, least: int, thinned: bool = False
) -> np.ndarray:
    """Each row's first equal row if independent draws cannot explain the ties, else itself.

    Rows that were `thinned` of their honest ties have multiplicities that say nothing.
    """
    leaders, own = equal_rows(columns), np.arange(len(columns[0]))
    firsts = np.flatnonzero(leaders == own)
    sizes = np.bincount(leaders)[firsts]
    tied = (sizes > 1) & (sizes <= _OUTSIZED * sizes.mean())
    if len(firsts) < least or not tied.any():
        return own
    # Among independent rows, near ties outnumber exact ones.
    blurred = [
        x[firsts] if j % 2 and len(columns) > 12 else _coarsened(x[firsts])
        for j, x in enumerate(columns)
    ]
    cells = equal_rows(blurred)
    crowded = np.bincount(cells)[cells] > 1
    isolated = tied & ~crowded
    # And an honest tie often comes from another model or other parameters.
    mixed = np.isin(firsts, [] if origins is None else leaders[origins != origins[leaders]])
    if 2 * isolated.sum() > crowded.sum() and (isolated & mixed).sum() < 0.05 * isolated.sum():
        return np.where(np.isin(leaders, firsts[tied & ~mixed]), leaders, own)
    if not thinned and (size := _excess_multiplicity(sizes)):
        return np.where(np.isin(leaders, firsts[sizes <= 5 * size]), leaders, own)
    return own


def _coarsened(column: np.ndarray) -> np.ndarray:
    """Equal for values that are neighbours at the column's own resolution."""
    levels, ranks = np.unique(column, return_inverse=True)
    gaps = np.diff(levels[np.isfinite(levels)])
    is_grid = len(gaps) < 50 or np.median(abs(np.diff(np.log(gaps)))) < 0.5
    with np.errstate(over="ignore"):
        return ranks // 2 if is_grid else np.floor(column / (16 * gaps.min()))


def _excess_multiplicity(sizes: np.ndarray) -> int:
    """A size that ties have too often, or 0.

    Whatever independent rows are drawn from, the number n(c) of values seen c times has
    c · n(c)² ≤ (c + 1) · n(c − 1) · n(c + 1), up to noise.
    """
    n = np.bincount(sizes, minlength=sizes.max() + 2)
    c = np.arange(2, len(n) - 1)
    most = np.sqrt((c + 1) / c * (n[c - 1] + 1.0) * (n[c + 1] + 1))
    return int(c[np.sqrt(n[c]) - np.sqrt(most) > _EXCESS].max(initial=0))
