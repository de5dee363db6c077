"""Unlinked loci of DNA sequence, with recombination within them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine
from abcrf_local.popgen.filters.site_sources import (
    UNKNOWN_ANCESTOR,
    Source,
    is_excluded,
    open_source,
    stated_filter,
)
from abcrf_local.popgen.filters.sites import MIN_COPIES, FrequencyFilter, SiteMask, Sites
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.markers.marker_set import MarkerSet, describe_missing, digest
from abcrf_local.popgen.options import MAX_LOCUS_LENGTH
from abcrf_local.popgen.readers.regions import Region, read_regions
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.projection import build_spectra, require_two_copies
from abcrf_local.popgen.statistics.sequence import SequenceStatistics
from abcrf_local.popgen.statistics.spectra import SPECTRA

MAX_UNPOLARISED = 0.05  # share of the sites; they are missing from the observed diversity


@dataclass(frozen=True, eq=False)
class Variants:
    sites: Sites
    loci: np.ndarray  # of each site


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
        require_two_copies(setup, copies)
        markers = setup.options.markers
        assert markers.mutation_rate
        if markers.mutation_rate.shape:
            raise setup.fault("markers.mutation_rate", "sequences share one rate; remove `shape`")
        self.rates = markers.mutation_rate.mean, markers.recombination_rate
        self.lengths, self.rule = lengths, rule
        self.patterns = self.copies[None]
        self.spans = np.tile([[0], [1]], len(lengths))  # each locus's rows of `patterns`
        if calls and (calls.sites.copies < copies).any():
            self.patterns = calls.sites.copies[np.argsort(calls.loci, kind="stable")]
            counts = np.bincount(calls.loci, minlength=len(lengths))
            own = np.cumsum(counts) - [counts, 0 * counts]
            self.spans = np.where(counts > 0, own, [[0], [len(self.patterns)]])
        chosen = setup.statistics(["sequence", *SPECTRA])
        self.moments = []
        if "sequence" in chosen:
            sums = np.cumsum(np.vstack([0 * copies, self.patterns]), axis=0)[self.spans]
            typical = np.rint((sums[1] - sums[0]) / np.diff(self.spans, axis=0).T).astype(int)
            self.moments = [
                SequenceStatistics(setup.sample_names, lengths, typical.clip(MIN_COPIES))
            ]
        called = self.patterns.clip(MIN_COPIES)
        self.spectra = [build_spectra(setup, name, called) for name in chosen if name in SPECTRA]
        self.statistic_names = [name for part in self.moments for name in part.names]
        self.statistic_names += [name for part in self.spectra for name in part.names]

    @classmethod
    def planned(cls, setup: Setup) -> Self:
        markers = setup.options.markers
        count = setup.stated("markers.count", markers.count)
        lengths = np.full(count, setup.stated("markers.length", markers.length))
        return cls(setup, setup.stated_copies(), lengths, stated_filter(setup) or FrequencyFilter())

    @classmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        source = open_source(setup, path)
        mask, regions = source.sieve, _regions(source)
        loci = _locate(source, regions)
        mask.require(loci >= 0, "outside the loci")
        source.polarise()
        mask.require(source.sites.minor_counts() > 0, "monomorphic")
        if (unpolarised := mask.skipped[UNKNOWN_ANCESTOR]) > MAX_UNPOLARISED * mask.kept.sum():
            raise InputError(
                f"{path}: {unpolarised:,} variable sites are {UNKNOWN_ANCESTOR}, and leaving them "
                "out would understate diversity; use folded spectra"
            )
        calls = Variants(source.sites[mask.kept], loci[mask.kept])
        rule = source.screen()
        if not mask.kept.any():
            raise InputError(
                f"{path}: no variable site is left (skipped: {mask.reasons()}); check `ploidy` "
                "and the options under `data`"
            )
        lengths = np.array([region.end - region.start for region in regions])
        marker_set = cls(setup, source.copies, lengths, rule, calls)
        marker_set.observed = Variants(source.sites[mask.kept], loci[mask.kept])
        marker_set.filter_report = source.account
        marker_set.filter_report.kept = (
            f"{mask.kept.sum():,} variable sites in {len(regions):,} loci"
        )
        marker_set.filter_report.skipped = mask.skipped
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
        called = self.patterns[rng.integers(*self.spans[:, loci])]
        if (called < self.copies).any():
            counts = rng.hypergeometric(counts, self.copies - counts, called)
        sites, mask = Sites(counts, called), SiteMask(len(loci), Counter())
        mask.require_calls(sites, self.copies, self.setup.options.data.max_missing)
        mask.require_frequency(sites, self.rule)
        return Variants(sites[mask.kept], loci[mask.kept])

    def summarize(self, data: Variants) -> np.ndarray:
        spectra = [part(data.sites) / self.lengths.sum() for part in self.spectra]
        return np.concatenate([part(data.sites, data.loci) for part in self.moments] + spectra)

    def loci_design(self) -> dict[str, Any]:
        return {
            "loci": len(self.lengths),
            "lengths": f"mean {self.lengths.mean():.6g} (pattern {digest(self.lengths[:, None])})",
            "minor_allele_filter": str(self.rule),
            "missing_calls": describe_missing(self.patterns, self.copies),
        }


def _regions(source: Source) -> list[Region]:
    """The loci. They cannot be taken from the records, which lack those without variation."""
    setup, options = source.setup, source.setup.options
    if options.data.regions:
        regions = sorted(read_regions(setup.folder / options.data.regions))
    else:
        declared = source.contig_lengths or {}
        regions = [Region(c, 0, n or options.markers.length or 0) for c, n in declared.items()]
        if not regions or not all(region.end for region in regions):
            cause = f"{source.path} does not declare its contigs and their lengths"
            raise setup.fault("data.regions", f"{cause}; name a BED file of the loci here")
        _require_contigs(source, regions)
    regions = [region for region in regions if not is_excluded(setup, region.contig)]
    for region in regions:
        if region.end - region.start > MAX_LOCUS_LENGTH:
            cause = f"a locus on {region.contig} is over {MAX_LOCUS_LENGTH:,} bases long"
            raise setup.fault("data.regions", f"{cause}; name a BED file of shorter loci here")
    contigs = np.unique([region.contig for region in regions], return_inverse=True)[1]
    starts, ends = (np.array([getattr(r, end) for r in regions]) for end in ("start", "end"))
    apart = source.unlinked(contigs, starts, ends)
    chosen = [regions[index] for index in apart[source.chosen(len(apart))]]
    if len(chosen) < len(regions):
        source.account.notes.append(
            f"loci skipped: {len(regions) - len(apart):,} linked to one kept, "
            f"{len(apart) - len(chosen):,} beyond `markers.count`"
        )
    return chosen


def _require_contigs(source: Source, regions: list[Region]) -> None:
    assert source.vcf
    if undeclared := sorted(set(source.vcf.contig_names) - {region.contig for region in regions}):
        cause = f"{source.path} does not declare the contigs {listing(undeclared, 3)}"
        raise source.setup.fault("data.regions", f"{cause}; name a BED file of the loci here")


def _locate(source: Source, regions: list[Region]) -> np.ndarray:
    """The locus of each site, or -1."""
    vcf, loci = source.vcf, np.full(len(source.sites), -1)
    assert vcf
    contigs = {name: index << 40 for index, name in enumerate(vcf.contig_names)}
    places = (vcf.contigs << 40) + vcf.positions
    order = np.argsort(places)
    places = places[order]
    for locus, region in enumerate(regions):
        if (offset := contigs.get(region.contig)) is not None:
            first, last = np.searchsorted(places, [offset + region.start, offset + region.end])
            if (loci[order[first:last]] >= 0).any():
                cause = f"two loci overlap on {region.contig}; merge them"
                raise source.setup.fault("data.regions", cause)
            loci[order[first:last]] = locus
    return loci
