"""Statistics that tell imputed calls from gene flow.

Both bring into a sample the alleles that are common elsewhere. Migrants' alleles mix into Hardy
and Weinberg's proportions, and some drift to higher counts. Imputed ones stay few, and often
come in pairs. An allele's surplus is its frequency over all samples less that in the one.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from abcrf_local.jit import kernel
from abcrf_local.popgen.statistics.sets import Statistics
from abcrf_local.popgen.variants import Variants

_FAMILIES = "FHOM", "LEAK1", "LEAK2", "LEAKlow"
_LOW = 3  # the first rows of the sums are for 0, 1 and 2 copies, and for up to a quarter
_OBSERVED, _EXPECTED, _WEIGHTED_OBSERVED, _WEIGHTED_EXPECTED, _VARIANCE = range(_LOW + 1, _LOW + 6)


def foreign_alleles(sample_names: Sequence[str]) -> Statistics:
    """For each sample, and then for all together.

    FHOM is the z-score of the excess of foreign homozygotes, beyond what the sample's FIS explains.
    LEAK is the share of the foreign alleles of which it has one copy, two or a few, and not none.
    """

    def compute(data: Variants) -> np.ndarray:
        sites, mixed = data.sites, data.heterozygotes
        assert mixed
        calls = sites.copies >> 1 if mixed.diploid_calls is None else mixed.diploid_calls
        sums = np.zeros((_VARIANCE + 1, len(sample_names) + 1))
        _sum_by_surplus(sites.counts, sites.copies, mixed.total, calls, sums)
        outbred = sums[_OBSERVED] / np.maximum(sums[_EXPECTED], 1e-9)
        sums[_WEIGHTED_EXPECTED] *= outbred
        sums[:, -1] = sums.sum(axis=1)
        excess = sums[_WEIGHTED_EXPECTED] - sums[_WEIGHTED_OBSERVED]
        leaks = sums[1 : _LOW + 1] / np.maximum(sums[: _LOW + 1].sum(axis=0), 1e-9)
        return np.append(excess / np.sqrt(np.maximum(sums[_VARIANCE], 1e-9)), leaks)

    endings = [*(f"_{name}" for name in sample_names), "G_all"]
    return Statistics([family + each for family in _FAMILIES for each in endings], compute)


@partial(kernel, _nrt=False)
def _sum_by_surplus(
    counts: np.ndarray,
    copies: np.ndarray,
    heterozygotes: np.ndarray,
    calls: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each sample's minor alleles by their squared surplus, and its heterozygotes.

    A heterozygote's weight is its allele's surplus over the variance of the site's FIS, which
    favours the rare alleles. A single copy cannot be homozygous, so it tells nothing.
    """
    for site in range(len(counts)):
        derived = total = 0
        for sample in range(counts.shape[1]):
            derived, total = derived + counts[site, sample], total + copies[site, sample]
        pooled = derived / total
        for sample in range(counts.shape[1]):
            count, n = counts[site, sample], copies[site, sample]
            minor, frequency = min(count, n - count), count / n
            surplus = max((pooled - frequency) * ((n > 2 * count) - (n < 2 * count)), 0.0)
            sums[min(minor, _LOW), sample] += surplus**2 * ((minor < _LOW) | (4 * minor <= n))
            if minor > 1:
                diversity, individuals = frequency * (1 - frequency), calls[site, sample]
                observed = heterozygotes[site, sample]
                expected, weight = individuals * 2 * diversity * n / (n - 1), surplus / diversity**2
                sums[_OBSERVED, sample] += observed
                sums[_EXPECTED, sample] += expected
                sums[_WEIGHTED_OBSERVED, sample] += weight * observed
                sums[_WEIGHTED_EXPECTED, sample] += weight * expected
                sums[_VARIANCE, sample] += (weight * expected) ** 2 / max(individuals - 1, 1)
