"""DIYABC's estimate of an admixture rate from the frequencies of alleles or haplotypes."""

import math

import numpy as np

from abcrf_local.jit import step

_GRID = 1000  # rates are multiples of its inverse


@step
def likeliest_share(terms: np.ndarray, n_terms: int, if_empty: float, if_level: float) -> float:
    """The first parent's share. The rows of `terms` are each allele's count in the admixed sample
    and its frequencies in the two parents, of which one at least is positive.

    A likelihood that is 1 at every rate gives `if_empty`, and any other flat one `if_level`.
    """
    counts, first, second = terms[0], terms[1], terms[2]
    empty = level = True
    for i in range(n_terms):
        level &= first[i] == second[i]
        empty &= first[i] == 1
    if level:
        return if_empty if empty else if_level
    low, high = 1, _GRID - 1
    while high - low > 1:  # the log likelihood is concave
        middle, slope = (low + high) // 2, 0.0
        for i in range(n_terms):
            gap = first[i] - second[i]
            slope += counts[i] * gap / (second[i] * _GRID + gap * middle)
        low, high = (middle, high) if slope > 0 else (low, middle)
    gain = 0.0
    for i in range(n_terms):
        gap = first[i] - second[i]
        gain += counts[i] * math.log1p(gap / (second[i] * _GRID + gap * low))
    best = high if gain > 0 else low
    return 0.0 if best == 1 else 1.0 if best == _GRID - 1 else best / _GRID
