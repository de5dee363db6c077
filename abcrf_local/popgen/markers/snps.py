"""Unlinked SNPs, called in individuals or read from pools."""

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
from abcrf_local.popgen.statistics.projection import build_spectra, require_two_copies
from abcrf_local.popgen.statistics.snp import SnpStatistics
from abcrf_local.popgen.statistics.spectra import SPECTRA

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
        require_two_copies(setup, copies)
        self.rule = rule
        called = np.ascontiguousarray(called, np.int32)
        depths = None if depths is None else np.ascontiguousarray(depths, np.int32)
        totals = called if depths is None else depths
        least = rule.least(totals)
        if (2 * least > totals.sum(axis=1)).any():
            raise setup.fault("markers", f"no SNP can have minor allele {rule}; lower it")
        self.request = SnpRequest(called, depths, least, setup.options.markers.rule != "diyabc")
        pooled = setup.options.markers.type == "pooled"
        chosen = setup.statistics(["snp", "diyabc", *(() if pooled else SPECTRA)])
        if len(copies) > MAX_SAMPLES and chosen - SPECTRA.keys():
            raise setup.fault("statistics", f"over {MAX_SAMPLES} samples can have only spectra")
        if {"snp", "diyabc"} <= set(chosen):
            raise setup.fault("statistics", "diyabc is a variant of snp; choose one of them")
        self.moments = [
            SnpStatistics(setup.sample_names, name == "diyabc")
            for name in chosen
            if name not in SPECTRA
        ]
        self.spectra = [build_spectra(setup, name, called) for name in chosen if name in SPECTRA]
        self.statistic_names = [name for part in self.moments for name in part.names]
        self.statistic_names += [name for part in self.spectra for name in part.names]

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
        marker_set.observed, marker_set.filter_report = data.sites, data.report
        return marker_set

    def simulate(
        self, engine: Engine, demography: Demography, value: Evaluate, rng: Generator
    ) -> Sites:
        request = self.request
        return Sites(engine.snps(demography, request, rng), request.copies, request.depths)

    def summarize(self, data: Sites) -> np.ndarray:
        spectra = [part(data) / len(data) for part in self.spectra]
        return np.concatenate([part(data) for part in self.moments] + spectra)

    def loci_design(self) -> dict[str, Any]:
        called, depths = self.request.copies, self.request.depths
        design = {"loci": len(called), "minor_allele_filter": str(self.rule)}
        if depths is None:
            return design | {"missing_calls": describe_missing(called, self.copies)}
        return design | {"read_depths": f"mean {depths.mean():.4g} (pattern {digest(depths)})"}
