"""Unlinked loci of DNA sequence, with recombination within them."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.errors import InputError
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine
from abcrf_local.popgen.filters.sequences import read_sequences
from abcrf_local.popgen.filters.sites import (
    MIN_COPIES,
    FrequencyFilter,
    SiteMask,
    Sites,
    stated_filter,
)
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.markers.marker_set import MarkerSet, describe_missing, digest
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.sequence import SequenceStatistics
from abcrf_local.popgen.statistics.sets import Statistics, choose_statistics
from abcrf_local.popgen.statistics.spectra import offered_spectra
from abcrf_local.popgen.variants import Variants


class Sequences(MarkerSet):
    """Calls are known only at variable sites, so a simulated site takes the missing calls of a
    random observed one: from its own locus, if that has any.
    """

    def __init__(
        self,
        setup: Setup,
        copies: np.ndarray,
        lengths: np.ndarray,
        rule: FrequencyFilter,
        calls: Variants | None = None,
    ) -> None:
        super().__init__(setup, copies)
        self.require_two_copies()
        markers = setup.options.markers
        assert markers.mutation_rate
        if markers.mutation_rate.shape:
            raise setup.fault("markers.mutation_rate", "sequences share one rate; remove `shape`")
        self.rates = markers.mutation_rate.mean, markers.recombination_rate
        self.lengths, self.rule = lengths, rule
        self.patterns = self.copies[None]
        self.spans = np.tile([[0], [1]], len(lengths))  # each locus's rows of `patterns`
        if calls and calls.loci is not None and (calls.sites.copies < copies).any():
            self.patterns = calls.sites.copies[np.argsort(calls.loci, kind="stable")]
            counts = np.bincount(calls.loci, minlength=len(lengths))
            own = np.cumsum(counts) - [counts, 0 * counts]
            self.spans = np.where(counts > 0, own, [[0], [len(self.patterns)]])
        spectra = offered_spectra(setup, self.patterns.clip(MIN_COPIES), lengths.sum())
        self.statistics = choose_statistics(setup, {"sequence": self._moments, **spectra})

    def _moments(self) -> Statistics:
        sums = np.cumsum(np.vstack([0 * self.copies, self.patterns]), axis=0)[self.spans]
        typical = np.rint((sums[1] - sums[0]) / np.diff(self.spans, axis=0).T).astype(int)
        names = self.setup.sample_names
        moments = SequenceStatistics(names, self.lengths, typical.clip(MIN_COPIES))
        return Statistics(moments.names, lambda data: moments(data.sites, data.loci))

    @classmethod
    def planned(cls, setup: Setup) -> Self:
        markers = setup.options.markers
        count = setup.stated("markers.count", markers.count)
        lengths = np.full(count, setup.stated("markers.length", markers.length))
        return cls(
            setup, setup.stated_copies(), lengths, stated_filter(markers) or FrequencyFilter()
        )

    @classmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        data = read_sequences(setup, path)
        calls = Variants(data.sites, data.loci)
        marker_set = cls(setup, data.copies, data.lengths, data.frequency_filter, calls)
        marker_set.observed = Variants(data.sites[data.kept], data.loci[data.kept])
        marker_set.filter_report = data.report
        return marker_set

    def check(self, value: Evaluate) -> None:
        if not all(0 <= value(rate) <= 1 for rate in self.rates):
            raise InputError("the mutation and recombination rates must lie in 0 to 1")

    def simulate(
        self, engine: Engine, demography: Demography, value: Evaluate, rng: Generator
    ) -> Variants:
        mutation, recombination = map(value, self.rates)
        counts, loci = engine.sequences(
            demography, self.copies, self.lengths, mutation, recombination, rng
        )
        return self._ascertain(self._observe(counts, loci, rng))

    def _observe(self, counts: np.ndarray, loci: np.ndarray, rng: Generator) -> Variants:
        called = self.patterns[rng.integers(*self.spans[:, loci])]
        if (called < self.copies).any():
            counts = rng.hypergeometric(counts, self.copies - counts, called)
        return Variants(Sites(counts, called), loci)

    def _ascertain(self, variants: Variants) -> Variants:
        mask = SiteMask(len(variants.sites), Counter())
        mask.require_calls(variants.sites, self.copies, self.setup.options.data.max_missing)
        mask.require_frequency(variants.sites, self.rule)
        return variants[mask.kept]

    def loci_design(self) -> dict[str, Any]:
        return {
            "loci": len(self.lengths),
            "lengths": f"mean {self.lengths.mean():.6g} (pattern {digest(self.lengths[:, None])})",
            "minor_allele_filter": str(self.rule),
            "missing_calls": describe_missing(self.patterns, self.copies),
        }
