"""Statistics of DNA sequence loci, with tskit's definitions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.statistics.sample_tuples import label, subsets

QUANTILES = 5, 25, 50, 75, 95  # per cent


class _Sums(NamedTuple):
    """Over the sites of each locus: (loci, samples), and then (loci, pairs)."""

    diversity: np.ndarray
    segregating: np.ndarray
    divergence: np.ndarray
    within: np.ndarray  # the mean of the pair's diversities


class OverLoci(ABC):
    """Statistics of samples and pairs. Each is 0 where no locus defines it.

    A call takes the sites, and the locus of each. A genome's `sums` are added up part by part.
    """

    names: list[str]

    def __init__(self, sample_names: Sequence[str], lengths: np.ndarray) -> None:
        self.lengths = lengths[:, None]
        pairs = subsets(len(sample_names), 2)
        self.first, self.second = np.array(pairs, np.int64).reshape(-1, 2).T
        self.paired = [label(pair, sample_names) for pair in pairs]

    def __call__(self, sites: Sites, loci: np.ndarray) -> np.ndarray:
        return self.finish(self.sums(sites, loci))

    @abstractmethod
    def finish(self, sums: Sequence[np.ndarray]) -> np.ndarray: ...

    def per_locus(self, values: np.ndarray, loci: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self.lengths), values.shape[1]))
        for column in range(values.shape[1]):
            sums[:, column] = np.bincount(loci, values[:, column], len(sums))
        return sums

    def sums(self, sites: Sites, loci: np.ndarray) -> Sequence[np.ndarray]:
        p = sites.counts / sites.copies
        diversity = self.per_locus(2 * p * (1 - p) * sites.copies / (sites.copies - 1), loci)
        a, b = p[:, self.first], p[:, self.second]
        return _Sums(
            diversity,
            self.per_locus((p > 0) & (p < 1), loci),
            self.per_locus(a + b - 2 * a * b, loci),
            (diversity[:, self.first] + diversity[:, self.second]) / 2,
        )


class SequenceStatistics(OverLoci):
    """Means (`m`) and variances (`v`) over loci.

    `copies` (loci, samples) are the sample sizes that Tajima's D assumes.
    """

    def __init__(self, sample_names: Sequence[str], lengths: np.ndarray, copies: np.ndarray):
        super().__init__(sample_names, lengths)
        self.tajima = tajima_constants(copies)
        self.names = _names(["PI", "SEG", "TAJD"], "mv", sample_names)
        self.names += _names(["DXY", "FST"], "mv", self.paired)

    def finish(self, sums: Sequence[np.ndarray]) -> np.ndarray:
        diversity, segregating, divergence, within = sums
        excess, total = divergence - within, divergence + within
        harmonic, linear, quadratic = self.tajima
        spread = np.sqrt(linear * segregating + quadratic * segregating * (segregating - 1))
        return np.concatenate(
            [
                *_moments(diversity / self.lengths),
                *_moments(segregating / self.lengths),
                *_moments(_ratio(diversity - segregating / harmonic, spread)),
                *_moments(divergence / self.lengths),
                np.nan_to_num(_ratio(excess.sum(axis=0), total.sum(axis=0))),
                _moments(_ratio(excess, total))[1],
            ]
        )


class Spread(OverLoci):
    """Quantiles over loci, and correlations.

    A low effective size raises a locus's FST and lowers its divergence; a barrier raises both.
    """

    def __init__(self, sample_names: Sequence[str], lengths: np.ndarray) -> None:
        super().__init__(sample_names, lengths)
        quantiles = [f"q{each:02}" for each in QUANTILES]
        self.names = _names(["PI"], quantiles, sample_names)
        self.names += _names(["DXY", "DA", "FST"], quantiles, self.paired)
        self.names += _names(["COR"], ["pi", "dxypi", "fstpi", "fstdxy"], self.paired)

    def finish(self, sums: Sequence[np.ndarray]) -> np.ndarray:
        pi, _, dxy, within = (each / self.lengths for each in sums)
        fst = _ratio(dxy - within, dxy + within)
        related = (pi[:, self.first], pi[:, self.second]), (dxy, within), (fst, within), (fst, dxy)
        return np.concatenate(
            [
                *(_quantiles(each).ravel() for each in (pi, dxy, dxy - within, fst)),
                _correlations(*map(np.hstack, zip(*related, strict=True))),
            ]
        )


class SharedSites(OverLoci):
    """Wakeley and Hey's classes of sites, per base, and the share of loci that have any (`p`)."""

    def __init__(self, sample_names: Sequence[str], lengths: np.ndarray) -> None:
        super().__init__(sample_names, lengths)
        pairs = subsets(len(sample_names), 2)
        both_ways = [*self.paired, *(label(pair[::-1], sample_names) for pair in pairs)]
        self.names = _names(["SHARED", "FIXED"], "mvp", self.paired)
        self.names += _names(["PRIVATE"], "mvp", both_ways)

    def sums(self, sites: Sites, loci: np.ndarray) -> Sequence[np.ndarray]:
        present = sites.counts > 0
        varies = present & (sites.counts < sites.copies)
        a, b = varies[:, self.first], varies[:, self.second]
        fixed = ~a & ~b & (present[:, self.first] != present[:, self.second])
        return [self.per_locus(kind, loci) for kind in (a & b, fixed, np.hstack([a & ~b, b & ~a]))]

    def finish(self, sums: Sequence[np.ndarray]) -> np.ndarray:
        parts = []
        for counts in sums:
            parts += [*_moments(counts / self.lengths), (counts > 0).mean(axis=0)]
        return np.concatenate(parts)


def tajima_constants(copies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tajima's a1, e1 and e2. His D is undefined for fewer than four copies."""
    n = copies.astype(float)
    inverses = 1 / np.arange(1, copies.max())
    a1, a2 = np.cumsum(inverses)[copies - 2], np.cumsum(inverses**2)[copies - 2]
    c1 = (n + 1) / (3 * (n - 1)) - 1 / a1
    c2 = 2 * (n**2 + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2
    return a1, np.where(n > 3, c1 / a1, 0), np.where(n > 3, c2 / (a1**2 + a2), 0)


def _names(families: list[str], suffixes: Iterable[str], labels: Sequence[str]) -> list[str]:
    return [f"{stem}{suffix}_{each}" for stem in families for suffix in suffixes for each in labels]


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    defined = ~np.isnan(values)
    count = defined.sum(axis=0)
    mean = values.sum(axis=0, where=defined) / np.maximum(count, 1)
    return mean, ((values - mean) ** 2).sum(axis=0, where=defined) / np.maximum(count - 1, 1)


def _quantiles(values: np.ndarray) -> np.ndarray:
    """As `np.nanpercentile` along the loci, which would take longer than the simulation."""
    ordered, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    places = np.outer(QUANTILES, np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)) / 100
    low, high = (ordered[side(places).astype(int), columns] for side in (np.floor, np.ceil))
    return np.nan_to_num(low + (high - low) * (places % 1))


def _correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pearson's, for each column, over the loci at which `x` is defined."""
    y = np.where(np.isnan(x), np.nan, y)
    (x_mean, x_variance), (y_mean, y_variance) = _moments(x), _moments(y)
    freedom = np.maximum((~np.isnan(x)).sum(axis=0) - 1, 1)
    covariance = np.nansum((x - x_mean) * (y - y_mean), axis=0) / freedom
    varies = (x_variance > 1e-24 * x_mean**2) & (y_variance > 1e-24 * y_mean**2)  # not by rounding
    return np.nan_to_num(_ratio(covariance, np.sqrt(x_variance * y_variance) * varies))
