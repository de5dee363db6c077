"""The sequence loci of a VCF, and their variable sites."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.selection import (
    UNKNOWN_ANCESTOR,
    SiteSelection,
    is_excluded,
    select_sites,
)
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites
from abcrf_local.popgen.options import MAX_LOCUS_LENGTH
from abcrf_local.popgen.readers.regions import Region, read_regions
from abcrf_local.popgen.setup import Setup

MAX_UNPOLARISED = 0.05  # share of the sites; they are missing from the observed diversity


@dataclass(frozen=True, eq=False)
class ObservedSequences:
    sites: Sites  # all that vary
    loci: np.ndarray  # of each site
    kept: np.ndarray  # whether a site passes the filters on calls and allele frequency
    lengths: np.ndarray  # of each locus
    copies: np.ndarray  # of each sample, when no call is missing
    frequency_filter: FrequencyFilter  # which the simulations must copy
    report: FilterReport


def read_sequences(setup: Setup, path: Path) -> ObservedSequences:
    selection = select_sites(setup, path)
    mask, regions = selection.mask, _regions(selection)
    loci = _locate(selection, regions)
    mask.require(loci >= 0, "outside the loci")
    selection.polarise()
    mask.require(selection.sites.minor_counts() > 0, "monomorphic")
    if (unpolarised := mask.skipped[UNKNOWN_ANCESTOR]) > MAX_UNPOLARISED * mask.kept.sum():
        raise InputError(
            f"{path}: {unpolarised:,} variable sites are {UNKNOWN_ANCESTOR}, and leaving them "
            "out would understate diversity; use folded spectra"
        )
    variable = mask.kept.copy()
    rule = selection.apply_filters()
    if not mask.kept.any():
        raise InputError(
            f"{path}: no variable site is left (skipped: {mask.reasons()}); check `ploidy` "
            "and the options under `data`"
        )
    lengths = np.array([region.end - region.start for region in regions])
    report = selection.report
    report.kept = f"{mask.kept.sum():,} variable sites in {len(regions):,} loci"
    report.skipped = mask.skipped
    sites, kept = selection.sites[variable], mask.kept[variable]
    return ObservedSequences(sites, loci[variable], kept, lengths, selection.copies, rule, report)


def _regions(selection: SiteSelection) -> list[Region]:
    """The loci. They cannot be taken from the records, which lack those without variation."""
    setup, options = selection.setup, selection.setup.options
    if options.data.regions:
        regions = sorted(read_regions(setup.folder / options.data.regions))
    else:
        declared = selection.contig_lengths or {}
        regions = [Region(c, 0, n or options.markers.length or 0) for c, n in declared.items()]
        if not regions or not all(region.end for region in regions):
            cause = f"{selection.path} does not declare its contigs and their lengths"
            raise setup.fault("data.regions", f"{cause}; name a BED file of the loci here")
        _require_contigs(selection, regions)
    regions = [region for region in regions if not is_excluded(setup, region.contig)]
    for region in regions:
        if region.end - region.start > MAX_LOCUS_LENGTH:
            cause = f"a locus on {region.contig} is over {MAX_LOCUS_LENGTH:,} bases long"
            raise setup.fault("data.regions", f"{cause}; name a BED file of shorter loci here")
    contigs = np.unique([region.contig for region in regions], return_inverse=True)[1]
    starts, ends = (np.array([getattr(r, end) for r in regions]) for end in ("start", "end"))
    apart = selection.unlinked(contigs, starts, ends)
    chosen = [regions[index] for index in apart[selection.chosen(len(apart))]]
    if len(chosen) < len(regions):
        selection.report.notes.append(
            f"loci skipped: {len(regions) - len(apart):,} linked to one kept, "
            f"{len(apart) - len(chosen):,} beyond `markers.count`"
        )
    return chosen


def _require_contigs(selection: SiteSelection, regions: list[Region]) -> None:
    assert selection.vcf
    if undeclared := sorted(
        set(selection.vcf.contig_names) - {region.contig for region in regions}
    ):
        cause = f"{selection.path} does not declare the contigs {listing(undeclared, 3)}"
        raise selection.setup.fault("data.regions", f"{cause}; name a BED file of the loci here")


def _locate(selection: SiteSelection, regions: list[Region]) -> np.ndarray:
    """The locus of each site, or -1."""
    vcf, loci = selection.vcf, np.full(len(selection.sites), -1)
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
                raise selection.setup.fault("data.regions", cause)
            loci[order[first:last]] = locus
    return loci
