"""The `pairs` set: statistics of one sample or two, each seen against all the other samples.

Their number grows with the square of the samples, and renaming the samples only permutes them.
A statistic that differs between the two orders of a pair is named for both.
"""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, permutations

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.filters.sites import Sites
from abcrf_local.popgen.statistics.sample_tuples import label
from abcrf_local.popgen.statistics.sets import Statistics

_N_CLASSES = 6  # an allele is absent, single, up to 25%, up to 60%, above that, or fixed
_CONTEXTS = "only", "also"  # the other samples lack the allele, or it is their rarer one
_kernel = partial(kernel, _nrt=False)


class Contrasts:
    """Weights that turn `differences` into f-statistics, for arrays of samples' numbers."""

    def __init__(self, n_samples: int) -> None:
        a, b = np.triu_indices(n_samples)
        self.between = np.zeros((n_samples, n_samples, len(a)))
        self.between[a, b] = self.between[b, a] = np.eye(len(a))

    def f4(self, a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
        """With c = a it is f3(a; b, d), and with d = b too it is f2."""
        between = self.between
        return (between[a, d] + between[b, c] - between[a, c] - between[b, d]) / 2


def differences(sites: Sites) -> np.ndarray:
    """(pairs a ≤ b, sites): the chance that gene copies of a and b differ, without bias."""
    totals = np.array(sites.totals.T, float, order="C").clip(2)
    # Reads are draws from the pool, so each tells less than a called gene copy does.
    repeats = 1.0 if sites.depths is None else (totals - 1) / sites.copies.T + 1
    values = np.empty((len(totals) * (len(totals) + 1) // 2, len(sites)))
    frequencies = np.ascontiguousarray(sites.counts.T / totals)
    _differences(frequencies, np.ascontiguousarray(totals / (totals - repeats)), values)
    return values


def pair_statistics(sample_names: Sequence[str]) -> Statistics:
    n, compute = len(sample_names), _Pairs(len(sample_names))
    empty = np.zeros((1, n), np.int32)
    names, cells = [], []
    for number, (code, kind) in enumerate(compute.families(Sites(empty, empty + 2))):
        tuples = {
            "one": [(a,) for a in range(n)],
            "either": combinations(range(n), 2),
            "ordered": permutations(range(n), 2),
        }[kind]
        for members in tuples:
            names.append(f"{code}_{label(members, sample_names)}")
            cells.append((number * n + members[0]) * n + members[-1])
    columns = np.array(cells)
    return Statistics(names, lambda data: compute(data.sites).ravel()[columns])


class _Pairs:
    """Fills a matrix of samples by samples for each family of statistics."""

    def __init__(self, n: int) -> None:
        self.n, contrasts = n, Contrasts(n)
        self.a, self.b = np.array(list(permutations(range(n), 2))).T
        others = np.array([[k for k in range(n) if k not in pair] for pair in zip(self.a, self.b, strict=True)], int)
        a, b, between = self.a[:, None], self.b[:, None], contrasts.between
        self.between = between
        first, second = np.triu_indices(n - 2, 1)
        c, d = others[:, first], others[:, second]
        self.of_triples = np.array([
            contrasts.f4(a, b, a, others),
            between[a, others] - between[a, b],
            between[b, others] - between[a, b],
            between[a, others] - between[b, others],
        ])  # fmt: skip
        self.of_quartets = np.array(
            [contrasts.f4(a, c, b, d), contrasts.f4(a, d, b, c), contrasts.f4(a, b, c, d)]
        )
        classes = list(combinations_with_replacement(range(_N_CLASSES), 2))
        self.cells = [(0, x, y) for x, y in classes if x] + [(1, x, y) for x, y in classes if n > 2]
        self.own_cells = [(context, x, x) for context in range(1 + (n > 2)) for x in range(1 - context, _N_CLASSES)]

    def families(self, sites):
        kinds = [(f"PAIR{_CONTEXTS[c]}{x}{y}", "either" if x == y else "ordered") for c, x, y in self.cells]
        kinds += [(f"OWN{_CONTEXTS[c]}{x}", "one") for c, x, _ in self.own_cells]
        kinds += [("OWNdiversity", "one"), ("PAIRdxy", "either"), ("PAIRfst", "either"), ("PAIRf2", "either"), ("PAIRdrift", "ordered")]
        tests = []
        if self.n > 2:
            tests += [("f3z", "ordered"), ("f3", "ordered"), ("d3apart", "ordered"), ("d3sisters", "either"), ("d3excess", "either")]
        if self.n > 3:
            tests += [(c, "either") for c in ("f4sisters", "f4excess", "f4apart", "f4branch", "f4share")]
        return kinds + [(f"PAIR{code}{each}", kind) for each in ("min", "mean", "max") for code, kind in tests]

    def __call__(self, sites: Sites) -> np.ndarray:
        n, n_sites = self.n, max(len(sites), 1)
        spectra = np.zeros((2, _N_CLASSES, _N_CLASSES, n, n))
        _count_classes(sites.counts, sites.totals, np.empty((2, n), np.int64), spectra)
        spectra = np.sqrt(spectra[tuple(np.transpose(self.cells + self.own_cells))] / n_sites)
        values = differences(sites)
        means = values.sum(axis=1) / n_sites
        covariance = (values @ values.T / n_sites - np.outer(means, means)) / n_sites
        dxy = self.between @ means + 1e-4
        within = dxy.diagonal()
        f2 = (dxy - (within[:, None] + within) / 2).clip(0)
        relative = np.log(dxy / dxy.mean())
        fst = -np.log((within[:, None] + within) / 2 / dxy)
        parts = [np.log(dxy), relative, np.log(fst.clip(0) + 0.003), f2 / (f2.mean() + 1e-4), np.arcsinh(np.log(dxy / within[:, None]) * 30)]

        def tested(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            variances = np.einsum("...i,...i", (weights.reshape(-1, len(means)) @ covariance).reshape(weights.shape), weights)
            estimates = weights @ means
            return estimates, np.arcsinh(estimates / np.sqrt(variances.clip(1e-12)) / 2)

        tests = []
        if n > 2:
            estimates, (f3, one, other, apart) = tested(self.of_triples)
            sisters = np.minimum(one, other)
            share = estimates[0] / (f2[self.a, self.b, None] + 1e-3)
            tests.append([f3, np.arcsinh(share), apart * (sisters > 0), sisters, np.maximum(one, other) * (sisters <= 0)])
        if n > 3:
            estimates, (one, other, apart) = tested(self.of_quartets)
            sisters, sizes = np.minimum(one, other), np.arcsinh(10 * estimates[:2] / (f2.mean() + 1e-4))
            tests.append([sisters, np.maximum(one, other) * (sisters <= 0), abs(apart) * (sisters > 0), sizes.min(axis=0), sizes.max(axis=0) * (sisters <= 0)])
        stacked = [np.array(each) for each in tests]
        extremes = [f(each, axis=2) for f in (np.min, np.mean, np.max) for each in stacked]
        matrices = np.zeros((15 * len(tests), n, n))
        if tests:
            matrices[:, self.a, self.b] = np.concatenate(extremes)
        return np.concatenate([spectra, parts, matrices])


@_kernel
def _differences(frequencies: np.ndarray, corrections: np.ndarray, values: np.ndarray) -> None:
    row = 0
    for a in range(len(frequencies)):
        for b in range(a, len(frequencies)):
            for site in range(frequencies.shape[1]):
                p, q = frequencies[a, site], frequencies[b, site]
                values[row, site] = (p + q - 2 * p * q) * (corrections[a, site] if a == b else 1.0)
            row += 1


@step
def _class_of(count: int, total: int) -> int:
    if count == 0 or count == total:
        return 0 if count == 0 else _N_CLASSES - 1
    return 1 if count == 1 else 2 + (4 * count > total) + (5 * count > 3 * total)


@_kernel
def _count_classes(
    counts: np.ndarray, totals: np.ndarray, classes: np.ndarray, spectra: np.ndarray
) -> None:
    """`spectra` is (context, class in a, class in b, a, b), of the allele that is rarer elsewhere.

    Where neither is rarer, both count half.
    """
    n = counts.shape[1]
    for site in range(len(counts)):
        all_counts = all_totals = 0
        for a in range(n):
            count, total = counts[site, a], totals[site, a]
            classes[0, a], classes[1, a] = _class_of(count, total), _class_of(total - count, total)
            all_counts, all_totals = all_counts + count, all_totals + total
        for a in range(n):
            for b in range(a, n):
                count, total = all_counts - counts[site, a], all_totals - totals[site, a]
                if b != a:
                    count, total = count - counts[site, b], total - totals[site, b]
                context, allele = int((count > 0) & (count < total)), int(2 * count > total)
                weight = 0.5 if 2 * count == total else 1.0
                spectra[context, classes[allele, a], classes[allele, b], a, b] += weight
                if 2 * count == total:
                    spectra[context, classes[1, a], classes[1, b], a, b] += weight
    for x in range(_N_CLASSES):
        for y in range(_N_CLASSES):
            for a in range(n):
                for b in range(a):
                    spectra[0, x, y, a, b] = spectra[0, y, x, b, a]
                    spectra[1, x, y, a, b] = spectra[1, y, x, b, a]
