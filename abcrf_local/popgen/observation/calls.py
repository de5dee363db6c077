"""Calling biallelic sites as the data's were called: the same gaps, the same depths, and errors."""

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.engines.draws import new_seed
from abcrf_local.popgen.filters.genotypes import MAX_DEPTH, MISSING, Genotypes, blocks
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.observation.imputation import NO_IMPUTATION, draw_imputation
from abcrf_local.popgen.observation.kernels import (
    CallPatterns,
    Calls,
    Chances,
    call_sites,
    tabulate,
)
from abcrf_local.popgen.observation.rates import ErrorRates
from abcrf_local.popgen.variants import Heterozygotes

_MAX_STEEPNESS = 6  # the shallower half of the calls then loses 99% of the lost heterozygotes
_MAX_RECURRENCE = 0.5
_LEAST_PRONE = 0.05  # the share of sites that bear all miscalls, when these cluster most


class Caller:
    """`totals` (patterns, samples) are gene copies called or, with `ploidy` 0, a pool's reads.

    Without `genotypes`, nothing is missing and no depth is known. `hemizygous` are those of the
    copies that are a diploid's only one: they can be miscalled, whatever their depth, but not lost.
    """

    def __init__(
        self,
        totals: np.ndarray,
        ploidy: int,
        genotypes: Genotypes | None,
        hemizygous: np.ndarray | None = None,
    ) -> None:
        totals = np.ascontiguousarray(totals, np.int32)
        self.diploid_calls = None if hemizygous is None else (totals - hemizygous) // 2
        if genotypes is not None:
            sizes, levels = np.bincount(genotypes.samples), depth_ranks(genotypes)
        else:
            sizes = (
                totals.max(axis=0).astype(int) // ploidy if ploidy else np.ones(len(totals.T), int)
            )
            levels = np.ones((1, sizes.sum()), np.uint8)
        calls = np.cumsum(np.trim_zeros(_histogram(levels)[1:], "b") if levels.any() else [1])
        self.deeper = 1 - np.append(0, calls / calls[-1])  # the share of calls above each level
        last_shallow = int(np.abs(self.deeper[1:] - 0.5).argmin()) + 1
        self.is_shallow = self.shallow_calls = None  # by call and by sample, if depths differ
        if genotypes is not None and len(calls) > 1:
            self.is_shallow = (levels > 0) & (levels <= last_shallow)
            self.shallow_calls = genotypes.sum_by_sample(self.is_shallow)
        starts = np.cumsum(sizes) - sizes
        for sample in np.split(levels, starts[1:], axis=1):
            sample[:, ::-1].sort(axis=1)
        single = np.ascontiguousarray(totals[:0] if hemizygous is None else hemizygous, np.int32)
        self.made = CallPatterns(totals, single, starts, levels, last_shallow, ploidy)
        self.sample_shares = totals.sum(axis=0) / totals.sum()

    def heterozygotes(self, genotypes: Genotypes) -> Heterozygotes:
        """Of the genotypes that this caller copies."""
        everywhere, shallow = np.empty((2, len(genotypes), len(self.sample_shares)), np.int32)
        for rows in blocks(genotypes.calls):
            mixed = genotypes.paired(genotypes.calls[rows] == 1, rows)
            everywhere[rows] = shallow[rows] = genotypes.sum_by_sample(mixed)
            if self.is_shallow is not None:
                shallow[rows] = genotypes.sum_by_sample(mixed & self.is_shallow[rows])
        diploid = None if self.diploid_calls is None else genotypes.diploid_calls()
        return Heterozygotes(everywhere, shallow, self.shallow_calls, diploid)

    def chances(self, rates: ErrorRates, value: Evaluate, rng: Generator) -> Chances:
        """How errors gather in shallow calls and at some sites is unknown too, and drawn here."""
        dropout, miscall, false_snp = (
            rates.by_sample(name, value, rng)
            for name in ("dropout_rate", "miscall_rate", "false_snp_share")
        )
        for_dropout, for_miscalls, recurrence, clustering = rng.random(4).tolist()
        prone = _LEAST_PRONE ** (clustering**3)
        at_most = np.empty((2, len(miscall), len(self.deeper), 3, 2), np.int32)
        hazard = np.empty(at_most.shape[:2])
        losses = dropout, _MAX_STEEPNESS * for_dropout
        flips = np.minimum(miscall / prone, 0.5), _MAX_STEEPNESS * for_miscalls**2 / 2
        tabulate(at_most, hazard, self.deeper, *losses, *flips, self.made.ploidy)
        imputation = NO_IMPUTATION
        if "imputed_share" in rates.parameters:
            imputation = draw_imputation(rates.by_sample("imputed_share", value, rng), rng)
        return Chances(
            prone,
            at_most,
            hazard,
            single_hazard=-np.log1p(-flips[0]),
            false_snp=(false_snp * self.sample_shares).cumsum(),
            recurrence=_MAX_RECURRENCE * recurrence**3,
            overlooked=rates.overall("singleton_loss", value),
            paralog=rates.overall("paralog_share", value),
            imputation=imputation,
        )


class Calling:
    """The calls of one data set, as they are made. Each site has one of the caller's patterns,
    and passes once its minor allele has `least` copies, or reads.
    """

    def __init__(
        self,
        caller: Caller,
        chances: Chances,
        patterns: np.ndarray,
        least: np.ndarray,
        rng: Generator,
    ) -> None:
        self.caller, self.chances, self.patterns = caller, chances, patterns
        self.made = caller.made._replace(levels=caller.made.levels.copy())  # to be shuffled
        tallies = np.empty((3, len(patterns), len(caller.sample_shares)), np.int32)
        clock = rng.exponential(size=1)
        self.calls = Calls._make([*tallies, least.astype(np.int32), new_seed(rng), clock])
        self.n_true_sites = 0  # that were called, whether or not they passed

    def call(self, sites: np.ndarray, derived: np.ndarray, false: np.ndarray) -> None:
        """Call sites from true counts, or as `false` SNPs. A site that has passed is kept."""
        self.n_true_sites += call_sites(
            self.made, self.chances, self.calls, self.patterns, sites, derived, false
        )

    def heterozygotes(self) -> Heterozygotes:
        shallow, diploid = (
            None if each is None else each.take(self.patterns, axis=0)
            for each in (self.caller.shallow_calls, self.caller.diploid_calls)
        )
        calls = self.calls
        return Heterozygotes(calls.heterozygotes, calls.shallow_heterozygotes, shallow, diploid)


def _histogram(values: np.ndarray) -> np.ndarray:
    counts = [np.bincount(values[rows].ravel(), minlength=MAX_DEPTH + 1) for rows in blocks(values)]
    return np.sum(counts, axis=0)


def depth_ranks(genotypes: Genotypes) -> np.ndarray:
    """From 1, and 0 for a missing or hemizygous call. An unknown depth counts as the median."""
    typed = genotypes.paired(genotypes.calls != MISSING)
    if genotypes.depths is None:
        return np.ascontiguousarray(typed).view(np.uint8)
    calls = _histogram(genotypes.depths * typed)
    calls[0] = 0
    ranks = np.cumsum(calls > 0).astype(np.uint8)
    ranks[0] = max(ranks[np.searchsorted(np.cumsum(calls), calls.sum() / 2)], 1)
    return np.ascontiguousarray(ranks[genotypes.depths] * typed)
