"""Unlinked SNPs, called in individuals or read from pools."""

from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine, SnpRequest
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites, stated_filter
from abcrf_local.popgen.filters.snps import read_snps
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.markers.marker_set import MarkerSet, describe_missing, digest
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.sets import Statistics, choose_statistics
from abcrf_local.popgen.statistics.snp import SnpStatistics
from abcrf_local.popgen.statistics.spectra import offered_spectra
from abcrf_local.popgen.variants import Variants

MAX_SAMPLES = 15  # for the statistics of every tuple; more would not fit in a table


class Snps(MarkerSet):
    def __init__(
        self,
        setup: Setup,
        copies: np.ndarray,
        called: np.ndarray,
        depths: np.ndarray | None,
        rule: FrequencyFilter,
    ) -> None:
        super().__init__(setup, copies)
        self.require_two_copies()
        self.rule = rule
        totals = called if depths is None else depths
        least = rule.least(totals)
        if (2 * least > totals.sum(axis=1)).any():
            raise setup.fault("markers", f"no SNP can have minor allele {rule}; lower it")
        reads = called[:, :0] if depths is None else depths
        arrays = (np.ascontiguousarray(each, np.int32) for each in (called, reads, least))
        self.request = SnpRequest._make([*arrays, setup.options.markers.rule != "diyabc"])
        self.called, self.depths = called, depths
        offered = {"snp": partial(self._moments, False), "diyabc": partial(self._moments, True)}
        pooled = setup.options.markers.type == "pooled"
        spectra = {} if pooled else offered_spectra(setup, called, len(called))
        self.statistics = choose_statistics(setup, offered | spectra)

    def _moments(self, diyabc: bool) -> Statistics:
        if len(self.copies) > MAX_SAMPLES:
            cause = f"over {MAX_SAMPLES} samples can have only spectra"
            raise self.setup.fault("statistics", cause)
        moments = SnpStatistics(self.setup.sample_names, diyabc)
        return Statistics(moments.names, lambda data: moments(data.sites))

    @classmethod
    def planned(cls, setup: Setup) -> Self:
        markers, copies = setup.options.markers, setup.stated_copies()
        called = np.tile(copies, (setup.stated("markers.count", markers.count), 1))
        depths = None
        if markers.type == "pooled":
            depths = np.full_like(called, setup.stated("markers.depth", markers.depth))
        return cls(setup, copies, called, depths, stated_filter(markers) or FrequencyFilter())

    @classmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        data = read_snps(setup, path)
        marker_set = cls(
            setup, data.copies, data.sites.copies, data.sites.depths, data.frequency_filter
        )
        marker_set.observed, marker_set.filter_report = Variants(data.sites), data.report
        return marker_set

    def simulate(
        self, engine: Engine, demography: Demography, value: Evaluate, rng: Generator
    ) -> Variants:
        return Variants(Sites(engine.snps(demography, self.request, rng), self.called, self.depths))

    def loci_design(self) -> dict[str, Any]:
        called, depths = self.called, self.depths
        design = {"loci": len(called), "minor_allele_filter": str(self.rule)}
        if depths is None:
            return design | {"missing_calls": describe_missing(called, self.copies)}
        return design | {"read_depths": f"mean {depths.mean():.4g} (pattern {digest(depths)})"}
