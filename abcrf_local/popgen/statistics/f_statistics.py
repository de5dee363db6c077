"""FST, f3 and f4 of all samples, with standard errors from a block jackknife."""

from collections.abc import Sequence
from functools import partial
from typing import TypedDict

import numpy as np

from abcrf_local.jit import kernel
from abcrf_local.popgen.filters.sites import MIN_COPIES, Sites
from abcrf_local.popgen.statistics.sample_tuples import admixture_triples, quartets, subsets

_N_BLOCKS = 50


class Estimate(TypedDict):
    samples: list[str]
    value: float
    se: float
    z: float


class PairWeights:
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
    counts, totals = (np.array(each.T, float, order="C") for each in (sites.counts, sites.totals))
    # Reads are draws from the pool, so each tells less than a called gene copy does.
    repeats = 1.0 if sites.depths is None else (totals - 1) / sites.copies.T + 1
    values = np.empty((len(totals) * (len(totals) + 1) // 2, len(sites)))
    _differences(counts / totals, np.ascontiguousarray(totals / (totals - repeats)), values)
    return values


def f_statistics(
    sites: Sites, loci: np.ndarray | None, names: Sequence[str]
) -> dict[str, list[Estimate]]:
    """Hudson's FST, and Patterson's f3 and f4. Blocks are runs of whole loci."""
    loci = np.arange(len(sites)) if loci is None else loci
    usable = sites.totals.min(axis=1) >= MIN_COPIES
    sites, loci = sites[usable], np.unique(loci[usable], return_inverse=True)[1]
    n, n_loci = len(names), loci.max(initial=-1) + 1
    if (n_blocks := min(_N_BLOCKS, n_loci)) < 2:
        return {}
    blocks, weights_of = loci * n_blocks // n_loci, PairWeights(n)
    sums = np.array([np.bincount(blocks, each) for each in differences(sites)])
    # All sites, and then all but those of each block.
    left_out, sizes = np.insert(sums, 0, 0, axis=1), np.insert(np.bincount(blocks), 0, 0)
    means = (sums.sum(axis=1, keepdims=True) - left_out) / (len(sites) - sizes)

    def estimate(members: Sequence[int], *cells: int) -> Estimate:
        values = weights_of.f4(*map(np.array, cells)) @ means
        if len(members) == 2:
            values /= (weights_of.between[*members] @ means).clip(1e-12)
        value, se = float(values[0]), float(np.sqrt((n_blocks - 1) * values[1:].var()))
        return Estimate(
            samples=[names[m] for m in members], value=value, se=se, z=value / se if se else 0.0
        )

    return {
        "fst": [estimate(pair, *pair, *pair) for pair in subsets(n, 2)],
        "f3": [estimate((a, b, c), a, b, a, c) for a, b, c in admixture_triples(n)],
        "f4": [estimate(each, *each) for each in quartets(n)],
    }


@partial(kernel, _nrt=False)
def _differences(frequencies: np.ndarray, corrections: np.ndarray, values: np.ndarray) -> None:
    row = 0
    for a in range(len(frequencies)):
        for b in range(a, len(frequencies)):
            for site in range(frequencies.shape[1]):
                p, q = frequencies[a, site], frequencies[b, site]
                values[row, site] = (p + q - 2 * p * q) * (corrections[a, site] if a == b else 1.0)
            row += 1
