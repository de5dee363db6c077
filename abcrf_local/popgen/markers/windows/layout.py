"""Where the windows lie, which of their bases can be called, and how they recombine."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

USUAL_RATE = 1e-8  # 1 cM/Mb, at which a map's distances are expressed in bases
_BATCH = 2e9  # bases times individuals


class WindowSites(NamedTuple):
    """The variable sites of some whole windows, in order."""

    windows: range
    places: np.ndarray
    calls: np.ndarray  # as in `Genotypes`


@dataclass(frozen=True, eq=False)
class GenomeLayout:
    """A place counts bases along all windows, laid end to end with one spare base after each."""

    contigs: np.ndarray  # of each window, as numbers; a contig's windows follow each other
    lengths: np.ndarray
    callable: np.ndarray  # (stretches, 2): places where each starts and ends
    knots: np.ndarray  # places between which recombination is even, with each window's two ends
    distances: np.ndarray  # of each knot from its contig's start: in bases, or by the map
    mapped: bool = False

    @classmethod
    def unlinked(cls, lengths: np.ndarray) -> Self:
        """Each window is a chromosome, and can be called throughout."""
        within = np.column_stack([0 * lengths, lengths])
        ends = within + offsets_of(lengths)[:, None]
        return cls(np.arange(len(lengths)), lengths, ends, ends.ravel(), within.ravel() * 1.0)

    @cached_property
    def offsets(self) -> np.ndarray:
        return offsets_of(self.lengths)

    def window_at(self, places: np.ndarray) -> np.ndarray:
        return self.offsets.searchsorted(places, "right") - 1

    def is_callable(self, places: np.ndarray) -> np.ndarray:
        return self.callable.ravel().searchsorted(places, "right") % 2 == 1

    @cached_property
    def callable_lengths(self) -> np.ndarray:
        starts, ends = self.callable.T
        return np.bincount(self.window_at(starts), ends - starts, len(self.lengths)).astype(int)

    def callable_before(self, places: np.ndarray) -> np.ndarray:
        """How many bases, in all windows, can be called before each place."""
        return np.interp(places, *self._callable_so_far)

    @cached_property
    def _callable_so_far(self) -> tuple[np.ndarray, np.ndarray]:
        counts = np.cumsum(np.diff(self.callable))
        return self.callable.ravel() * 1.0, np.append(0.0, counts.repeat(2)[:-1])

    def distance_at(self, places: np.ndarray) -> np.ndarray:
        """From the start of each place's window."""
        return self._along(places) - self._origins[self.window_at(places)]

    @cached_property
    def spans(self) -> np.ndarray:
        """The distance from each window's start to its end."""
        return self.distance_at(self.offsets + self.lengths)

    @cached_property
    def _origins(self) -> np.ndarray:
        return self._along(self.offsets)

    def _along(self, places: np.ndarray) -> np.ndarray:
        return np.interp(places, self.knots, self.distances)

    def rates(self, mean: float | None, of_windows: np.ndarray | float) -> np.ndarray:
        """Of recombination per base, from each knot to the next; by default the map's.

        A spare base stands for all that lies between two windows. Crossovers within a base count
        as one, so its rate is that at which the chance of any is Haldane's fraction.
        """
        per_distance = USUAL_RATE if mean is None else mean * self.lengths.sum() / self.spans.sum()
        steps = np.diff(self.distances) * per_distance
        rates = steps / np.diff(self.knots)
        if isinstance(of_windows, np.ndarray):
            rates = of_windows[self.window_at(self.knots[:-1])]
        spare = self.knots.searchsorted(self.offsets[1:]) - 1
        morgans = np.where(np.diff(self.contigs) == 0, steps[spare], np.inf)
        rates[spare] = np.log(2) - np.log1p(np.exp(-2 * morgans))
        return rates

    def batches(self, n_individuals: int) -> Iterator[range]:
        """Runs of windows that are summarised together, in data and simulations alike."""
        numbers = (self.offsets * n_individuals // _BATCH).astype(int)
        bounds = [*np.unique(numbers, return_index=True)[1].tolist(), len(numbers)]
        return map(range, bounds, bounds[1:])

    def bounds(self, windows: range) -> tuple[int, int]:
        """The first place of some windows, and the one after their last."""
        return self.offsets[windows[0]], self.offsets[windows[-1]] + self.lengths[windows[-1]]


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """The place of each window's first base."""
    return np.cumsum(lengths + 1) - (lengths + 1)
