"""Which bases of a simulated site are unknown, by those of the data."""

import numpy as np

from abcrf_local.popgen.readers.bases import UNKNOWN


def patterns_of_gaps(loci: list[np.ndarray], unknown: list[np.ndarray]) -> list[np.ndarray]:
    """For each locus, rows (sites, copies) of which a simulated variable site takes any one.

    Gaps and ragged ends lie anywhere, so these are the data's own rows. But a program that calls
    SNPs, such as Stacks, writes N for an uncalled genotype at variable sites alone. If the data
    show that, every row gets the uncalled genotypes of a variable site, if possible of its locus.
    """
    variable = [*map(_is_variable, loci)]
    lone = [*map(_lone_unknowns, unknown, variable)]
    at_snps = [rows[varies] for rows, varies in zip(lone, variable, strict=True)]
    everywhere = np.concatenate(at_snps)
    expected = sum(rows.sum() for rows in lone) * len(everywhere) / sum(map(len, lone))
    if everywhere.sum() <= expected + 3 * np.sqrt(expected):
        return unknown
    patterns: list[np.ndarray] = []
    for rows, own_lone, own in zip(unknown, lone, at_snps, strict=True):
        pool = own if len(own) else everywhere
        first = len(patterns) * len(rows)  # so that the loci without SNPs take different ones
        patterns.append(rows & ~own_lone | pool[(first + np.arange(len(rows))) % len(pool)])
    return patterns


def _is_variable(bases: np.ndarray) -> np.ndarray:
    return bases.min(axis=1) < np.where(bases < UNKNOWN, bases, 0).max(axis=1)


def _lone_unknowns(unknown: np.ndarray, variable: np.ndarray) -> np.ndarray:
    """The unknown bases whose sequence is known at the nearest invariant site on either side."""
    invariant, sites = np.flatnonzero(~variable), np.arange(len(unknown))
    beyond = np.zeros_like(unknown[:1])
    flanks = np.vstack([beyond, unknown[invariant], beyond])
    before, after = invariant.searchsorted(sites), invariant.searchsorted(sites, "right") + 1
    return unknown & ~flanks[before] & ~flanks[after]
