"""The `pairs` set: statistics of one sample or two, each seen against all the other samples.

Their number grows with the square of the samples, and renaming the samples only permutes them.
A statistic that differs between the two orders of a pair is named for both. All are on scales that
suit a network: square roots of shares, logarithms, and the inverse hyperbolic sine of Z scores.
"""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, permutations

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.filters.sites import MIN_COPIES, Sites
from abcrf_local.popgen.statistics.f_statistics import PairWeights, differences
from abcrf_local.popgen.statistics.sample_tuples import Members, label
from abcrf_local.popgen.statistics.sets import Statistics
from abcrf_local.popgen.variants import Variants

_N_CLASSES = 6  # an allele is absent, single, up to 25%, up to 60%, above that, or fixed
_CONTEXTS = "only", "also"  # the other samples lack the allele, or it is their rarer one
_ONE, _EITHER, _ORDERED = "one sample", "a pair in either order", "an ordered pair"
_DISTANCES = [
    ("PAIRwithin", _ONE),
    *((code, _EITHER) for code in ("PAIRdxy", "PAIRfst", "PAIRf2")),
    ("PAIRdrift", _ORDERED),
]
# Of a pair with each third sample, and with each two others. `_tests` defines them.
_TESTS = [
    *((code, _ORDERED) for code in ("f3z", "f3", "d3apart")),
    *((code, _EITHER) for code in ("d3sisters", "d3excess")),
    *((code, _EITHER) for code in ("f4sisters", "f4excess", "f4apart", "f4branch", "f4share")),
]


def pair_statistics(sample_names: Sequence[str], drift_only: bool = False) -> Statistics:
    """`drift_only` keeps the f-statistics, which hold however the SNPs were chosen."""
    n = len(sample_names)
    tuples: dict[str, list[Members]] = {
        _ONE: [(a,) for a in range(n)],
        _EITHER: list(combinations(range(n), 2)),
        _ORDERED: list(permutations(range(n), 2)),
    }
    matrices, names, cells = _Matrices(n), [], []
    for number, (code, kind) in enumerate(matrices.families):
        for members in () if drift_only and not code.startswith("PAIRf") else tuples[kind]:
            names.append(f"{code}_{label(members, sample_names)}")
            cells.append((number * n + members[0]) * n + members[-1])
    columns = np.array(cells)

    def compute(data: Variants) -> np.ndarray:
        sites = data.sites
        if sites.totals.min(initial=MIN_COPIES) < MIN_COPIES:
            sites = sites[sites.totals.min(axis=1) >= MIN_COPIES]
        return matrices(sites).ravel()[columns]

    return Statistics(names, compute)


class _Matrices:
    """Fills a matrix of samples by samples for each family of statistics."""

    def __init__(self, n: int) -> None:
        self.n, weights_of = n, PairWeights(n)
        self.between = between = weights_of.between
        pairs = list(permutations(range(n), 2))
        self.a, self.b = np.array(pairs).T
        a, b = self.a[:, None], self.b[:, None]
        k = np.array([[k for k in range(n) if k not in pair] for pair in pairs], int)
        c, d = (k[:, each] for each in np.triu_indices(n - 2, 1))
        ab, ak, bk, f4 = between[a, b], between[a, k], between[b, k], weights_of.f4
        self.of_triples = np.array([f4(a, b, a, k), ak - ab, bk - ab, ak - bk])
        self.of_quartets = np.array([f4(a, c, b, d), f4(a, d, b, c), f4(a, b, c, d)])

        classes = list(combinations_with_replacement(range(_N_CLASSES), 2))
        joint = [(0, x, y) for x, y in classes if x] + [(1, x, y) for x, y in classes if n > 2]
        own = [(c, x, x) for c in range(1 + (n > 2)) for x in range(1 - c, _N_CLASSES)]
        self.cells = tuple(np.transpose(joint + own))
        tests = _TESTS[: 5 * min(n - 2, 2)]
        self.families = [
            *((f"PAIR{_CONTEXTS[c]}{x}{y}", _EITHER if x == y else _ORDERED) for c, x, y in joint),
            *((f"PAIR{_CONTEXTS[c]}{x}", _ONE) for c, x, _ in own),
            *_DISTANCES,
            *((f"PAIR{code}{end}", kind) for end in ("min", "mean", "max") for code, kind in tests),
        ]

    def __call__(self, sites: Sites) -> np.ndarray:
        n, n_sites = self.n, max(len(sites), 1)
        spectra = np.zeros((n, n, 2, _N_CLASSES, _N_CLASSES))
        _count_classes(sites.counts, sites.totals, np.empty((n, 2), np.int64), spectra)
        for a, b in combinations(range(n), 2):
            spectra[b, a] = spectra[a, b].swapaxes(1, 2)
        values = differences(sites)
        means = values.sum(axis=1) / n_sites
        covariance = (values @ values.T / n_sites - np.outer(means, means)) / n_sites
        dxy = self.between @ means + 1e-4
        within = (dxy.diagonal()[:, None] + dxy.diagonal()) / 2
        f2 = (dxy - within).clip(0)
        distances = [
            np.log(dxy),
            np.log(dxy / dxy.mean()),
            np.log(np.log(dxy / within).clip(0) + 0.003),
            f2 / (f2.mean() + 1e-4),
            np.arcsinh(30 * np.log(dxy / dxy.diagonal()[:, None])),
        ]
        tests = self._tests(means, covariance, f2)
        extremes = np.zeros((15 * len(tests), n, n))
        if tests:
            summaries = [f(each, axis=2) for f in (np.min, np.mean, np.max) for each in tests]
            extremes[:, self.a, self.b] = np.concatenate(summaries)
        shares = spectra.transpose(2, 3, 4, 0, 1)[self.cells] / n_sites
        return np.concatenate([np.sqrt(shares), distances, extremes])

    def _tests(self, means: np.ndarray, covariance: np.ndarray, f2: np.ndarray) -> list[np.ndarray]:
        """Under a tree, the two largest of three divergences are equal, and one of three f4 is 0.

        `sisters` is the evidence that the pair is the close one. If it is, the other two may still
        be `apart`; if not, it may still have an `excess` of sharing.
        """

        def tested(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            spread = (weights.reshape(-1, len(means)) @ covariance).reshape(weights.shape)
            errors = np.sqrt(np.einsum("...i,...i", spread, weights).clip(1e-12))
            return (estimates := weights @ means), np.arcsinh(estimates / errors / 2)

        tests = []
        if self.n > 2:
            estimates, (f3, one, other, apart) = tested(self.of_triples)
            sisters, share = (
                np.minimum(one, other),
                estimates[0] / (f2[self.a, self.b, None] + 1e-3),
            )
            excess, apart = (
                np.where(sisters > 0, 0, np.maximum(one, other)),
                np.where(sisters > 0, apart, 0),
            )
            tests.append(np.array([f3, np.arcsinh(share), apart, sisters, excess]))
        if self.n > 3:
            estimates, (one, other, apart) = tested(self.of_quartets)
            sisters, sizes = (
                np.minimum(one, other),
                np.arcsinh(10 * estimates[:2] / (f2.mean() + 1e-4)),
            )
            excess, share = np.where(sisters > 0, 0, [np.maximum(one, other), sizes.max(axis=0)])
            apart = np.where(sisters > 0, abs(apart), 0)
            tests.append(np.array([sisters, excess, apart, sizes.min(axis=0), share]))
        return tests


@step
def _class_of(count: int, total: int) -> int:
    """Without branches, which could not be foreseen."""
    several = (count > 1) * (1 + (4 * count > total) + (5 * count > 3 * total))
    return max((count > 0) + several, (count == total) * (_N_CLASSES - 1))


@partial(kernel, _nrt=False)
def _count_classes(
    counts: np.ndarray, totals: np.ndarray, classes: np.ndarray, spectra: np.ndarray
) -> None:
    """Fill (a ≤ b, context, class in a, class in b) for the allele that is rarer elsewhere.

    Where neither is rarer, both count half.
    """
    n = counts.shape[1]
    for site in range(len(counts)):
        all_counts = all_totals = 0
        for a in range(n):
            count, total = counts[site, a], totals[site, a]
            classes[a, 0], classes[a, 1] = _class_of(count, total), _class_of(total - count, total)
            all_counts, all_totals = all_counts + count, all_totals + total
        for a in range(n):
            for b in range(a, n):
                count, total = all_counts - counts[site, a], all_totals - totals[site, a]
                if b != a:
                    count, total = count - counts[site, b], total - totals[site, b]
                context, allele = (
                    np.uint8((count > 0) & (count < total)),
                    np.uint8(2 * count > total),
                )
                x, y = np.uint8(classes[a, allele]), np.uint8(classes[b, allele])
                spectra[a, b, context, x, y] += 1
                if 2 * count == total:
                    spectra[a, b, context, x, y] -= 0.5
                    spectra[a, b, context, classes[a, 1], classes[b, 1]] += 0.5
