"""Individuals' genotypes at biallelic sites."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.findings import SampleQuality
from abcrf_local.popgen.sampled import Sampled

MISSING = -1
MAX_DEPTH = 255  # deeper calls are recorded as this
_BLOCK_CALLS = 2**20


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Arrays are (sites, individuals). Individuals stand in the order of their samples."""

    calls: np.ndarray  # int8: copies of one allele, the derived one if known, or MISSING
    depths: np.ndarray | None  # uint8: reads, or 0 where that is not known
    names: list[str]
    samples: np.ndarray  # of each individual
    ploidy: int
    # Unless all calls are of that ploidy: copies (kinds of inheritance, individuals), sites' kinds.
    ploidies: np.ndarray | None = None
    kinds: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.calls)

    def __getitem__(self, rows: np.ndarray) -> "Genotypes":
        depths = None if self.depths is None else self.depths[rows]
        kinds = None if self.kinds is None else self.kinds[rows]
        return replace(self, calls=self.calls[rows], depths=depths, kinds=kinds)

    def of_individuals(self, wanted: np.ndarray) -> "Genotypes":
        if wanted.all():
            return self
        depths = None if self.depths is None else self.depths.compress(wanted, axis=1)
        names = [self.names[each] for each in np.flatnonzero(wanted)]
        calls = self.calls.compress(wanted, axis=1)
        ploidies = None if self.ploidies is None else self.ploidies[:, wanted]
        samples = self.samples[wanted]
        return Genotypes(calls, depths, names, samples, self.ploidy, ploidies, self.kinds)

    def sampled(self, kinds: np.ndarray) -> Sampled:
        """`kinds` are those of the marker set's loci."""
        alike = np.full((1, len(self.names)), self.ploidy)
        ploidies = alike if self.ploidies is None else self.ploidies
        return Sampled(self.names, self.samples, ploidies, kinds)

    @property
    def copies(self) -> np.ndarray:
        """When no call is missing: of each sample or, with several kinds, (sites, samples)."""
        if self.ploidies is None:
            return np.bincount(self.samples) * self.ploidy
        by_kind = self.sum_by_sample(self.ploidies)
        return by_kind[0] if len(by_kind) == 1 else by_kind[self.kinds]

    def ploidies_at(self, rows: slice) -> np.ndarray | int:
        if self.ploidies is None or self.kinds is None:
            return self.ploidy
        return self.ploidies[self.kinds[rows]]

    def paired(self, chosen: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """The `chosen` calls of these sites, less the hemizygous ones."""
        return chosen if self.ploidies is None else chosen & (self.ploidies_at(rows) == self.ploidy)

    def diploid_calls(self) -> np.ndarray:
        return self.sum_by_sample(self.paired(self.calls != MISSING))

    def sites(self) -> Sites:
        counts, copies = np.empty((2, len(self), self.samples[-1] + 1), np.int32)
        for rows in blocks(self.calls):
            counts[rows] = self.sum_by_sample(self.calls[rows].clip(0))
            called = (self.calls[rows] != MISSING).view(np.int8)
            copies[rows] = self.sum_by_sample(called * self.ploidies_at(rows))
        return Sites(counts, copies)

    def quality(self, sample_names: list[str]) -> list[SampleQuality]:
        sums = np.zeros((5, len(sample_names)))
        for rows in blocks(self.calls):
            calls = self.calls[rows]
            pairs = self.paired(calls != MISSING, rows)
            n, count = self.sum_by_sample(pairs), self.sum_by_sample(calls * pairs)
            observed = self.sum_by_sample(pairs & (calls == 1)) * (n > 1)
            expected = count * (2.0 * n - count) / (2 * n - 1) * (n > 1) * (self.ploidy == 2)
            if self.ploidies is not None:  # a call that cannot exist is not missing
                n = self.sum_by_sample((calls != MISSING) | (self.ploidies_at(rows) == 0))
            sums[:3] += [each.sum(axis=0) for each in (n, observed, expected)]
            if self.depths is not None:
                depths = self.depths[rows]
                sums[3:] += [self.sum_by_sample(each).sum(axis=0) for each in (depths, depths > 0)]
        sizes = np.bincount(self.samples).tolist()
        return [
            SampleQuality.from_sums(name, size, len(self), *totals)
            for name, size, totals in zip(sample_names, sizes, sums.T.tolist(), strict=True)
        ]

    def sum_by_sample(self, values: np.ndarray) -> np.ndarray:
        starts = np.flatnonzero(np.diff(self.samples, prepend=-1))
        sums = np.empty((len(values), len(starts)), np.int32)
        for rows in blocks(values):  # NumPy would first convert the whole array
            sums[rows] = np.add.reduceat(values[rows], starts, axis=1, dtype=np.int32)
        return sums


def blocks(calls: np.ndarray) -> Iterator[slice]:
    """Runs of rows, so that temporary arrays stay small."""
    size = max(_BLOCK_CALLS // calls.shape[1], 1)
    return (slice(start, start + size) for start in range(0, len(calls), size))
