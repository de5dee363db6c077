"""Long stretches that are said to be callable, but in which a VCF has no SNP at all."""

import numpy as np

from abcrf_local.popgen.markers.windows.layout import GenomeLayout

_EXPECTED_SNPS = 1000  # inbreeding leaves new mutations and errors in a stretch so long
_KEPT = 1000  # of the longest stretches


class Voids:
    """`add` each window's sites in turn."""

    def __init__(self, layout: GenomeLayout) -> None:
        self.layout, self.n_sites, self.last = layout, 0, 0
        self.starts, self.lengths = np.zeros(0, int), np.zeros(0)

    def add(self, places: np.ndarray) -> None:
        self.n_sites += int(np.count_nonzero(self.layout.is_callable(places)))
        places = np.append(self.last, places)
        starts = np.append(self.starts, places[:-1])
        lengths = np.append(self.lengths, np.diff(self.layout.callable_before(places)))
        kept = lengths.argpartition(-_KEPT)[-_KEPT:] if len(lengths) > _KEPT else slice(None)
        self.starts, self.lengths, self.last = starts[kept], lengths[kept], places[-1]

    def finish(self) -> tuple[float, int]:
        """Their share of the callable bases, and the place where the longest begins."""
        self.add(self.layout.callable[-1, 1:])
        shares = self.lengths / self.layout.callable_lengths.sum()
        return shares[shares * self.n_sites > _EXPECTED_SNPS].sum(), self.starts[shares.argmax()]
