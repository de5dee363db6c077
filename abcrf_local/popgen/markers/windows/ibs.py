"""Runs of homozygosity, and stretches along which two individuals may share a haplotype."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from abcrf_local.jit import kernel, trailing_zeros
from abcrf_local.popgen.markers.windows.layout import GenomeLayout
from abcrf_local.popgen.markers.windows.tallies import Called, Sums, Tally, distance_classes
from abcrf_local.popgen.statistics.sample_tuples import label

ALONE = 10  # sites on either side without another break, for a break to be taken as an error
MAX_PAIRS = 2000  # of individuals, within a sample or between two
_NONE, _MIXED, _ALL = range(3)  # a call's copies of the allele


def ibs(sample_names: Sequence[str], sizes: np.ndarray, ploidy: int, layout: GenomeLayout) -> Tally:
    """The share of the genome that lies in runs of at least each length.

    A heterozygous call breaks an individual's run, and opposite homozygotes break a pair's.
    """
    limits, classes = distance_classes(layout)
    members = np.split(np.arange(int(sizes.sum())), np.cumsum(sizes[:-1]).astype(int))
    groups: dict[str, np.ndarray] = {}
    if ploidy == 2:
        groups |= {
            f"ROH_{n}": np.c_[own, own] for n, own in zip(sample_names, members, strict=True)
        }
    for name, own in zip(sample_names, members, strict=True):
        if len(own) > 1:
            groups[f"IBS_{name}"] = _pairs(own, own)
    for a, b in combinations(range(len(members)), 2):
        groups[f"IBS_{label((a, b), sample_names)}"] = _pairs(members[a], members[b])
    counts = np.array([len(each) for each in groups.values()])
    pairs, owners = np.vstack(list(groups.values())), np.repeat(np.arange(len(counts)), counts)

    def sums(data: Called) -> Sums:
        found = np.zeros((len(groups), len(classes)))
        for first, end, span in zip(data.firsts, data.firsts[1:], data.spans, strict=False):
            bits = np.zeros((data.calls.shape[1], 3, (end - first + 63) // 64), np.int64)
            _pack(data.calls[first:end], ploidy, bits)
            _sum_runs(bits, data.distances[first:end], span, pairs, owners, limits[:-1], found)
        return [found]

    def finish(sums: Sums) -> np.ndarray:
        at_least = sums[0][:, ::-1].cumsum(axis=1)[:, ::-1]
        return (at_least / counts[:, None] / layout.spans.sum()).ravel()

    return Tally([f"{group}_{each}" for group in groups for each in classes], sums, finish)


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """All of them or, if they are too many, a few partners for everyone in the larger sample."""
    within = first is second
    first, second = sorted((first, second), key=len, reverse=True)
    count = len(first) * (len(first) - 1) // 2 if within else len(first) * len(second)
    shifts, places = np.divmod(np.arange(min(count, max(MAX_PAIRS, len(first)))), len(first))
    return np.c_[first[places], second[(places + shifts + within) % len(second)]]


@kernel
def _pack(calls: np.ndarray, ploidy: int, bits: np.ndarray) -> None:
    """Fill `bits` (individuals, 3, words) with a bit for each site."""
    for word in range(bits.shape[2]):
        for individual in range(calls.shape[1]):
            none = mixed = every = 0
            for bit in range(min(64, len(calls) - 64 * word)):
                call = calls[64 * word + bit, individual]
                none |= (call == 0) << bit
                mixed |= (call == 1) << bit
                every |= (call == ploidy) << bit
            bits[individual, _NONE, word], bits[individual, _MIXED, word] = none, mixed
            bits[individual, _ALL, word] = every


@kernel
def _sum_runs(
    bits: np.ndarray,
    distances: np.ndarray,
    span: float,
    pairs: np.ndarray,
    owners: np.ndarray,
    limits: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the length of each of a window's runs to its group's and class's entry of `sums`."""
    breaks, lengths = np.empty(len(distances) + 2, np.int64), np.empty(len(distances) + 1)
    for pair in range(len(pairs)):
        a, b = pairs[pair]
        breaks[0], n_breaks = -ALONE - 1, 0
        for word in range(bits.shape[2]):
            left = bits[a, _NONE, word] & bits[b, _ALL, word]
            left |= bits[a, _ALL, word] & bits[b, _NONE, word]
            left = bits[a, _MIXED, word] if a == b else left
            while left:
                n_breaks += 1
                breaks[n_breaks] = 64 * word + trailing_zeros(left)
                left &= left - 1
        breaks[n_breaks + 1] = len(distances) + ALONE
        start, n_runs = 0.0, 0
        for each in range(1, n_breaks + 1):
            site = breaks[each]
            real = min(site - breaks[each - 1], breaks[each + 1] - site) <= ALONE
            end = distances[site] if real else start
            lengths[n_runs], start = end - start, end
            n_runs += lengths[n_runs] >= limits[0]
        lengths[n_runs] = span - start
        for length in lengths[: n_runs + (span - start >= limits[0])]:
            kind = -1
            for limit in limits:
                kind += length >= limit
            sums[owners[pair], kind] += length
