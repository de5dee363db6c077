"""Statistics as small integers, which is all that a tree needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from abcrf_local.parallel.threads import ordered_map

MAX_LEVELS = 4096
_THREADED_POINTS = 2000  # fewer are encoded sooner than a thread could take them over


@dataclass(frozen=True, eq=False)
class Binned:
    """Each value replaced by the index of the nearest level of its statistic."""

    levels: np.ndarray  # float64 (statistics, levels), ascending; the last one repeats as padding
    codes: np.ndarray  # uint16 (statistics, rows)

    def encode(self, columns: Sequence[np.ndarray], jobs: int = 1) -> np.ndarray:
        """Codes (statistics, points) of new points; those outside the table get its extremes."""
        pairs = zip(self.levels, columns, strict=True)
        jobs = jobs if len(columns[0]) >= _THREADED_POINTS else 1
        return np.array([*ordered_map(lambda pair: _nearest(*pair), pairs, jobs)])

    def head(self, n_statistics: int) -> "Binned":
        return Binned(self.levels[:n_statistics], self.codes[:n_statistics])

    def joined(self, other: "Binned") -> "Binned":
        return Binned(np.vstack([self.levels, other.levels]), np.vstack([self.codes, other.codes]))


def bin_columns(columns: Sequence[np.ndarray], jobs: int = 1) -> Binned:
    """Bin finite columns. One with at most `MAX_LEVELS` distinct values loses nothing."""
    n_rows = len(columns[0])
    levels = np.empty((len(columns), min(MAX_LEVELS, n_rows)))
    codes = np.empty((len(columns), n_rows), np.uint16)

    def bin_one(j: int) -> None:
        column = np.ascontiguousarray(columns[j])
        order = np.argsort(column)
        ascending = column[order]
        distinct = ascending[np.append(True, ascending[1:] > ascending[:-1])]
        count = min(len(distinct), levels.shape[1])
        levels[j] = distinct[-1]
        levels[j, :count] = distinct[np.linspace(0, len(distinct) - 1, count).round().astype(int)]
        codes[j, order] = _nearest(levels[j], ascending)  # sorted keys are found much sooner

    list(ordered_map(bin_one, range(len(columns)), jobs))
    return Binned(levels, codes)


@lru_cache(maxsize=8)
def some_rows(n_rows: int, most: int) -> np.ndarray:
    """All rows, or a fixed random part. Every k-th row could miss models that take turns."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def _nearest(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    midpoints = levels[:-1] / 2 + levels[1:] / 2
    return np.searchsorted(midpoints, np.minimum(values, levels[-1])).astype(np.uint16)
