"""Calls that were missing, and that a program filled in from all samples together.

Such a file has no gaps to copy, and a guess that carries one population's allele into another
looks like gene flow. Nobody knows where the gaps were or how they were filled, so each data set
draws both.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from abcrf_local.jit import step
from abcrf_local.popgen.engines.draws import exponential, uniform

# What fills a gap: alleles at their frequency, the commonest genotype, the rounded mean, or the
# allele of a reference genome.
DRAWN, COMMONEST, MEAN, REFERENCE = range(4)
_RULES = (DRAWN,) * 6 + (COMMONEST, MEAN, REFERENCE)  # drawn alleles look most like migrants'


class Imputation(NamedTuple):
    """That of one data set."""

    hazards: np.ndarray  # (samples or 0, 3): of a gap; at any site, and times two draws per site
    rule: int
    reference: int  # the sample that the reference genome is from; after the last, an outgroup
    gaps: np.ndarray  # int64 (samples, 2): at the site in hand, in whole and in hemizygous calls


NO_IMPUTATION = Imputation(np.empty((0, 3)), DRAWN, 0, np.empty((0, 2), np.int64))


def draw_imputation(shares: np.ndarray, rng: Generator) -> Imputation:
    """Gaps gather at some sites, in all samples or in one, but `shares` stay the samples' means."""
    first, second, rule, reference = rng.random(4).tolist()
    parts = abs(first - second), min(first, second), 1 - max(first, second)
    hazards = np.log1p(-shares)[:, None] * [-part for part in parts]
    hazards[:, 1:] = np.expm1(hazards[:, 1:])
    return Imputation(
        hazards,
        _RULES[int(rule * len(_RULES))],
        int(reference * (len(shares) + 1)),
        np.zeros((len(shares), 2), np.int64),
    )


@step
def gap_hazard(hazards: np.ndarray, of_site: float, seed: np.ndarray) -> float:
    """For each call of one sample. `of_site` is an exponential draw that the samples share."""
    return hazards[0] + hazards[1] * of_site + hazards[2] * exponential(seed)


@step
def guess(
    rule: int,
    ploidy: int,
    derived: int,
    copies: int,
    heterozygotes: int,
    in_reference: float,
    seed: np.ndarray,
) -> tuple[float, float]:
    """The chances that a gap's first and second allele are derived, from all samples' calls."""
    frequency = derived / max(copies, 1)
    if rule == DRAWN:
        return frequency, frequency
    if rule == REFERENCE:
        genotype = 2 * (uniform(seed) < in_reference)
    elif rule == MEAN and ploidy == 2:
        genotype = (frequency > 0.25) + (frequency >= 0.75)
    elif 3 * heterozygotes > max(derived - 1, copies - derived):
        genotype = 1
    else:
        genotype = 2 * (frequency > 0.5)
    return 1.0 * (genotype > 0), 1.0 * (genotype > 1)
