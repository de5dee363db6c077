"""Scoring microsatellites, with null alleles and misread lengths."""

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.observation.rates import MAX_RATE, ErrorRates

_NULL_SHAPE = 0.5  # of the gamma distribution over loci: a few loci have most of the null alleles


def score_alleles(
    alleles: np.ndarray,
    motifs: np.ndarray,
    individuals: np.ndarray,
    rates: ErrorRates,
    value: Evaluate,
    rng: Generator,
) -> np.ndarray:
    """`alleles` (loci, individuals, ploidy) are lengths. All stay positive, by a common shift.

    A null allele leaves a hemizygous individual untyped, so only its second place is touched.
    """
    scored = alleles + motifs[:, None, None].astype(alleles.dtype)
    if alleles.shape[2] == 2:
        by_locus = rng.gamma(_NULL_SHAPE, 1 / _NULL_SHAPE, (len(motifs), 1))
        null = np.minimum(by_locus * rates.by_sample("null_allele_rate", value, rng), MAX_RATE)
        # Two null alleles give a missing genotype, and those are copied from the data.
        hidden = rng.random(alleles.shape[:2]) < (2 * null / (1 + null)).repeat(individuals, 1)
        np.copyto(scored[..., 1], scored[..., 0], where=hidden)
    miscall = rates.by_sample("miscall_rate", value, rng).repeat(individuals)
    misread = (rng.random(alleles.shape) < miscall[:, None]).nonzero()
    if n_misread := len(misread[0]):
        scored[misread] += np.where(rng.random(n_misread) < 0.5, -1, 1) * motifs[misread[0]]
    return scored
