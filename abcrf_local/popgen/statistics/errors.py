"""Statistics that tell errors in the genotypes from the history of the populations."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from abcrf_local.jit import kernel
from abcrf_local.popgen.statistics.sample_tuples import label, subsets
from abcrf_local.popgen.statistics.sets import Statistics
from abcrf_local.popgen.variants import Variants

# Of an allele in one sample: its copies if few, its frequency, or how many copies it lacks.
CLASSES = ("0", "1", "2", "low", "mid", "high", "but2", "but1", "all")
_LAST = len(CLASSES) - 1
_EXCESS = 0.75  # more heterozygotes than this are far beyond Hardy and Weinberg's half
_kernel: Callable = partial(kernel, _nrt=False)


def fis(sample_names: Sequence[str]) -> Statistics:
    """The deficit of heterozygotes, and the share of sites at which nearly all individuals are."""

    def compute(data: Variants) -> np.ndarray:
        sums, n_excess = _sum_heterozygotes(data, False)
        return np.append(_deficit(*sums), n_excess / max(len(data.sites), 1))

    return Statistics([*(f"FIS_{name}" for name in sample_names), "HEX_all"], compute)


def fis_by_depth() -> Statistics:
    """FIS in the shallow calls less that in the deep ones. Inbreeding leaves it at 0."""

    def compute(data: Variants) -> np.ndarray:
        total, shallow = (_sum_heterozygotes(data, each)[0].sum(axis=1) for each in (False, True))
        return np.array([_deficit(*shallow) - _deficit(*(total - shallow))])

    return Statistics(["FISdepth_all"], compute)


def _sum_heterozygotes(data: Variants, shallow: bool) -> tuple[np.ndarray, int]:
    """Those observed and those expected in each sample, and the sites with an excess."""
    sites, mixed = data.sites, data.heterozygotes
    assert mixed
    among = mixed.total, sites.copies, 0.5
    if shallow and mixed.shallow_calls is not None:
        among = mixed.shallow, mixed.shallow_calls, 1.0
    elif mixed.diploid_calls is not None:
        among = mixed.total, mixed.diploid_calls, 1.0
    sums = np.zeros((2, sites.counts.shape[1]))
    return sums, _heterozygosity(sites.counts, sites.copies, *among, sums)


def microsatellite_fis(sample_names: Sequence[str], individuals: np.ndarray) -> Statistics:
    """The deficit of heterozygotes, and its variance over loci, which null alleles raise."""
    bounds = np.cumsum([0, *individuals])

    def compute(alleles: np.ndarray) -> np.ndarray:
        values = np.empty((2, len(individuals)))
        _length_deficits(np.ascontiguousarray(alleles, np.int32), bounds, values)
        return values.ravel()

    return Statistics([f"FIS{each}_{name}" for each in "mv" for name in sample_names], compute)


def rare_alleles(sample_names: Sequence[str], totals: np.ndarray, per: float) -> Statistics:
    """Folded spectra of each sample and pair, fine only in the rare classes, where errors fall.

    `totals` (patterns, samples) decide which classes can occur. Counts are divided by `per`.
    """
    n_samples, width = len(sample_names), len(CLASSES)
    possible = [_possible_classes(each) for each in totals.T]
    names, cells = [], []
    for row, members in enumerate([*((a, a) for a in range(n_samples)), *subsets(n_samples, 2)]):
        a, b = members
        for i, j in np.argwhere(np.outer(possible[a], possible[b])).tolist():
            if a == b and i == j and 0 < i < _LAST // 2:
                names.append(f"RARE_{sample_names[a]}_{CLASSES[i]}")
            elif a != b and (0, 0) < (i, j) <= (_LAST - i, _LAST - j):
                names.append(f"RARE_{label(members, sample_names)}_{CLASSES[i]}.{CLASSES[j]}")
            else:
                continue
            cells.append((row * width + i) * width + j)
    columns = np.array(cells, np.int64)

    def compute(data: Variants) -> np.ndarray:
        spectra = np.zeros((n_samples * (n_samples + 1) // 2, width * width), np.int64)
        classes = np.empty(n_samples, np.int64)
        _count_classes(data.sites.counts, data.sites.totals, classes, spectra)
        folded = spectra + spectra[:, ::-1]
        folded[:, width * width // 2] //= 2
        return folded.ravel()[columns] / per

    return Statistics(names, compute)


def _possible_classes(totals: np.ndarray) -> np.ndarray:
    possible = np.zeros(len(CLASSES), bool)
    for total in np.unique(totals).tolist():
        for count in np.minimum([0, 1, 2, 3, total], total // 2).tolist():
            found = _class_of(count, total)
            possible[[found, _LAST - found]] = True
    return possible


def _deficit(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (expected - observed) / np.maximum(expected, 1e-9)


@kernel
def _length_deficits(alleles: np.ndarray, bounds: np.ndarray, values: np.ndarray) -> None:
    """Fill `values` (2, samples) from the individuals that have two alleles."""
    counts, per_individual = np.zeros(alleles.max() + 1, np.int64), np.empty(len(alleles))
    for sample in range(bounds.size - 1):
        all_observed = all_expected = 0.0
        for locus in range(len(alleles)):
            pairs = alleles[locus, bounds[sample] : bounds[sample + 1]]
            n = observed = squares = 0
            for i in range(len(pairs)):
                if pairs[i, 1]:
                    n, observed = n + 2, observed + (pairs[i, 0] != pairs[i, 1])
                    for length in (pairs[i, 0], pairs[i, 1]):
                        squares += 2 * counts[length] + 1
                        counts[length] += 1
            for i in range(len(pairs)):
                counts[pairs[i, 0]] = counts[pairs[i, 1]] = 0
            expected = (n**2 - squares) / max(2 * n - 2, 1)
            per_individual[locus] = (expected - observed) / max(n / 2, 1)
            all_observed, all_expected = all_observed + observed, all_expected + expected
        values[0, sample] = (all_expected - all_observed) / max(all_expected, 1e-9)
        values[1, sample] = per_individual.var()


@_kernel
def _class_of(count: int, total: int) -> int:
    minor = min(count, total - count)
    rank = min(minor, 3) + (minor > 2) * (4 * minor > total)
    rank = _LAST // 2 if 2 * minor == total else rank
    return rank if count == minor else _LAST - rank


@_kernel
def _count_classes(
    counts: np.ndarray, totals: np.ndarray, classes: np.ndarray, spectra: np.ndarray
) -> None:
    """`spectra` has a row for each sample, and then for each pair."""
    for site in range(len(counts)):
        for a in range(classes.size):
            classes[a] = _class_of(counts[site, a], totals[site, a])
        row = classes.size
        for a in range(classes.size):
            spectra[a, classes[a] * (_LAST + 2)] += 1
            for b in range(a + 1, classes.size):
                spectra[row, classes[a] * (_LAST + 1) + classes[b]] += 1
                row += 1


@_kernel
def _heterozygosity(
    counts: np.ndarray,
    copies: np.ndarray,
    heterozygotes: np.ndarray,
    among: np.ndarray,
    individuals_per_unit: float,
    sums: np.ndarray,
) -> int:
    """Sum the observed and expected heterozygotes `among` some calls; count sites in excess."""
    n_excess = 0
    for site in range(len(counts)):
        mixed = calls = 0.0
        for sample in range(counts.shape[1]):
            count, n = float(counts[site, sample]), float(copies[site, sample])
            individuals = among[site, sample] * individuals_per_unit
            sums[0, sample] += heterozygotes[site, sample]
            sums[1, sample] += individuals * 2 * count * (n - count) / (n * (n - 1))
            mixed, calls = mixed + heterozygotes[site, sample], calls + individuals
        n_excess += mixed > _EXCESS * calls
    return n_excess
