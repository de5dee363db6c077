"""Linkage disequilibrium by distance, from unphased genotypes."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from abcrf_local.jit import count_bits, inlined, kernel
from abcrf_local.popgen.markers.windows.layout import GenomeLayout
from abcrf_local.popgen.markers.windows.tallies import Called, Sums, Tally, distance_classes
from abcrf_local.popgen.statistics.sample_tuples import label

LEAST_FREQUENCY = 0.1  # in the sample; rarer alleles say little of linkage, and much of errors
MAX_PAIRS = 5000  # of sites, in each window and class of distance
_CALLED, _ONE_OR_TWO, _TWO = range(3)


def ld(sample_names: Sequence[str], sizes: np.ndarray, layout: GenomeLayout) -> Tally:
    """Each sample's mean r², and the slope of its covariances on the sources' differences."""
    limits, classes = distance_classes(layout)
    bounds = np.cumsum([0, *sizes]).astype(int)
    sources = [_sources(target, len(sizes)) for target in range(len(sizes))]
    names = [f"LD_{name}_{each}" for name in sample_names for each in classes]
    names += [
        f"ALD_{name}_{label(pair, sample_names)}_{each}"
        for name, pairs in zip(sample_names, sources, strict=True)
        for pair in pairs
        for each in classes
    ]

    def sums(data: Called) -> Sums:
        sites = data.variants.sites
        frequencies = sites.counts / sites.copies
        found = np.zeros((len(sizes), 2, len(classes), 1 + len(sources[0])))
        for sample, pairs in enumerate(sources):
            minor = 0.5 - np.abs(frequencies[:, sample] - 0.5)
            rows = np.flatnonzero(minor >= LEAST_FREQUENCY - 1e-9)
            first, second = np.array(pairs, int).reshape(-1, 2).T
            weights = np.ascontiguousarray((frequencies[:, first] - frequencies[:, second])[rows])
            bits = np.zeros((len(rows), (bounds[sample + 1] - bounds[sample] + 63) // 64, 3), "i8")
            _pack(data.calls, rows, bounds[sample], bounds[sample + 1], bits)
            where = data.distances[rows], rows.searchsorted(data.firsts), limits
            _sum_pairs(bits, weights, *where, MAX_PAIRS, found[sample])
        return [found]

    def finish(sums: Sums) -> np.ndarray:
        above, below = sums[0].transpose(1, 0, 3, 2)
        ratios = above / np.where(below > 0, below, 1)
        return np.append(ratios[:, 0], ratios[:, 1:])

    return Tally(names, sums, finish)


def _sources(target: int, n_samples: int) -> list[tuple[int, ...]]:
    """Pairs of other samples. With only one other, the target stands in for the second source."""
    others = [each for each in range(n_samples) if each != target or n_samples == 2]
    return list(combinations(others, 2))


@kernel
def _pack(calls: np.ndarray, rows: np.ndarray, start: int, end: int, bits: np.ndarray) -> None:
    """Fill `bits` (sites, words, 3) with a bit for each individual."""
    for site in range(len(rows)):
        for word in range(bits.shape[1]):
            called = some = two = 0
            for bit in range(min(64, end - start - 64 * word)):
                call = calls[rows[site], start + 64 * word + bit]
                called |= (call >= 0) << bit
                some |= (call >= 1) << bit
                two |= (call == 2) << bit
            bits[site, word, _CALLED], bits[site, word, _ONE_OR_TWO] = called, some
            bits[site, word, _TWO] = two


@kernel
def _sum_pairs(
    bits: np.ndarray,
    weights: np.ndarray,
    distances: np.ndarray,
    firsts: np.ndarray,
    limits: np.ndarray,
    most: int,
    sums: np.ndarray,
) -> None:
    """Add to `sums` (numerator or denominator, classes, r² and then each pair of sources).

    Where a window has over `most` pairs in a class, every k-th one stands for k.
    """
    near, far = np.empty(len(distances), np.int64), np.empty(len(distances), np.int64)
    for window in range(len(firsts) - 1):
        start, end = firsts[window], firsts[window + 1]
        _reach(distances, start, end, limits[0], far)
        for kind in range(len(limits) - 1):
            near, far = far, near
            _reach(distances, start, end, limits[kind + 1], far)
            n_pairs = 0
            for site in range(start, end):
                n_pairs += far[site] - near[site]
            stride = max((n_pairs + most - 1) // most, 1)
            skip = stride // 2
            for site in range(start, end):
                other = near[site] + skip
                while other < far[site]:
                    r2, covariance = _compare(bits, site, other)
                    if r2 >= 0:
                        sums[0, kind, 0] += stride * r2
                        sums[1, kind, 0] += stride
                        for pair in range(weights.shape[1]):
                            weight = weights[site, pair] * weights[other, pair]
                            sums[0, kind, 1 + pair] += stride * weight * covariance
                            sums[1, kind, 1 + pair] += stride * weight * weight
                    other += stride
                skip = other - far[site]


@inlined
def _reach(distances: np.ndarray, start: int, end: int, limit: float, found: np.ndarray) -> None:
    """For each site, the first one that lies `limit` further on. It loops without a branch."""
    site = other = start
    while other < end:
        found[site] = other
        beyond = distances[other] - distances[site] >= limit
        site, other = site + beyond, other + 1 - beyond
    found[site:end] = end


@inlined
def _compare(bits: np.ndarray, first: int, second: int) -> tuple[float, float]:
    """Over those called at both sites: r², or -1 if one does not vary, and the covariance."""
    n = x1 = x2 = y1 = y2 = xy = 0
    for word in range(bits.shape[1]):
        both = bits[first, word, _CALLED] & bits[second, word, _CALLED]
        a1, a2 = bits[first, word, _ONE_OR_TWO] & both, bits[first, word, _TWO] & both
        b1, b2 = bits[second, word, _ONE_OR_TWO] & both, bits[second, word, _TWO] & both
        n += count_bits(both)
        x1, x2 = x1 + count_bits(a1), x2 + count_bits(a2)
        y1, y2 = y1 + count_bits(b1), y2 + count_bits(b2)
        xy += count_bits(a1 & b1) + count_bits(a1 & b2 | a2 & b1) + 2 * count_bits(a2 & b2)
    x, y = x1 + x2, y1 + y2
    product = float(n * xy - x * y)
    variances = float(n * (x1 + 3 * x2) - x * x) * (n * (y1 + 3 * y2) - y * y)
    if variances <= 0:
        return -1.0, 0.0
    return product * product / variances, product / (n * (n - 1))
