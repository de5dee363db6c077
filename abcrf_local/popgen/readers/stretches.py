"""Sets of bases. A place is a contig's number, and then 40 bits of position from 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np

POSITION_BITS = 40
MAX_POSITION = 2**POSITION_BITS - 1
_LAST_PLACE = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Stretches:
    bounds: np.ndarray  # ascending: a start, its end (excluded), the next start...

    @classmethod
    def of(cls, starts: np.ndarray, ends: np.ndarray) -> Self:
        """In any order; those that touch or overlap are merged."""
        starts, ends = (np.sort(each[starts < ends], kind="stable") for each in (starts, ends))
        apart = np.flatnonzero(starts[1:] > ends[:-1])
        inner = np.column_stack([ends[apart], starts[apart + 1]]).ravel()
        return cls(np.concatenate([starts[:1], inner, ends[-1:]]).astype(np.int64))

    @classmethod
    def union(cls, *sets: "Stretches") -> Self:
        bounds = np.concatenate([np.zeros(0, np.int64), *(each.bounds for each in sets)])
        return cls.of(bounds[::2], bounds[1::2])

    def __invert__(self) -> "Stretches":
        bounds = np.concatenate([[0], self.bounds, [_LAST_PLACE]])
        return Stretches.of(bounds[::2], bounds[1::2])

    def __and__(self, other: "Stretches") -> "Stretches":
        return ~Stretches.union(~self, ~other)

    @property
    def n_bases(self) -> int:
        return int((self.bounds[1::2] - self.bounds[::2]).sum())

    def contains(self, places: np.ndarray) -> np.ndarray:
        return self.bounds.searchsorted(places, "right") % 2 == 1

    def count(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The set's bases between each start and its end."""
        bounds = np.append(0, self.bounds)
        inside = np.arange(len(bounds)) % 2
        so_far = np.append(0, np.cumsum(np.diff(bounds) * inside[:-1]))
        places = np.array([starts, ends], np.int64)
        last = bounds.searchsorted(places, "right") - 1
        before = so_far[last] + np.where(inside[last], places - bounds[last], 0)
        return before[1] - before[0]

    def between(self, start: int, end: int) -> np.ndarray:
        """Starts and ends (stretches, 2), cut to these limits."""
        first, last = self.bounds.searchsorted([start + 1, end])
        return self.bounds.reshape(-1, 2)[first // 2 : (last + 1) // 2].clip(start, end)
