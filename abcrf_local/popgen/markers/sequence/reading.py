"""The sequence loci of a VCF, and their variable sites."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.genotypes import Genotypes
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.selection import (
    UNKNOWN_ANCESTOR,
    SiteSelection,
    excluded_contigs,
    select_sites,
)
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites
from abcrf_local.popgen.findings import BEYOND_COUNT, Skipped, Skips
from abcrf_local.popgen.markers.options import MAX_LOCUS_LENGTH
from abcrf_local.popgen.markers.sequence.options import SequenceOptions
from abcrf_local.popgen.readers.regions import Region, read_regions
from abcrf_local.popgen.readers.text import plain_contig
from abcrf_local.popgen.readers.vcf import MAX_POSITION, VcfSites
from abcrf_local.popgen.sampled import Sampled
from abcrf_local.popgen.setup import Setup

MAX_UNPOLARISED = 0.05  # share of the sites; they are missing from the observed diversity


@dataclass(frozen=True, eq=False)
class ObservedSequences:
    sites: Sites  # all that vary
    genotypes: Genotypes  # at the same sites
    loci: np.ndarray  # of each site
    kept: np.ndarray  # whether a site passes the filters on calls and allele frequency
    lengths: np.ndarray  # of each locus
    sampled: Sampled
    frequency_filter: FrequencyFilter  # which the simulations must copy
    report: FilterReport


def read_sequences(setup: Setup, path: Path) -> ObservedSequences:
    selection = select_sites(setup, path)
    if not selection.vcf:
        raise setup.fault("markers.type", f"{path} is no VCF; write `snp` here")
    regions = unlinked_regions(selection, surveyed_regions(selection, selection.vcf))
    loci = _locate(setup, selection.vcf, regions)
    selection.mask.require(loci >= 0, "outside the loci")
    selection.screen_individuals(loci)
    return observed_sequences(selection, loci, np.array([end - start for _, start, end in regions]))


def observed_sequences(
    selection: SiteSelection, loci: np.ndarray, lengths: np.ndarray
) -> ObservedSequences:
    """Of the sites and individuals that are still selected."""
    setup, path, mask = selection.setup, selection.path, selection.mask
    selection.polarise()
    mask.require(selection.sites.minor_counts() > 0, "monomorphic")
    if (unpolarised := mask.skipped[UNKNOWN_ANCESTOR]) > MAX_UNPOLARISED * mask.kept.sum():
        raise InputError(
            f"{path}: {unpolarised:,} variable sites are {UNKNOWN_ANCESTOR}, and leaving them "
            "out would understate diversity; use folded spectra"
        )
    variable = mask.kept.copy()
    selection.require_calls()
    rule = selection.require_frequency()
    if not mask.kept.any():
        raise InputError(
            f"{path}: no variable site is left (skipped: {mask.reasons()}); check `ploidy` "
            "and the options under `data`"
        )
    report = selection.report
    report.kept = f"{mask.kept.sum():,} variable sites in {len(lengths):,} loci"
    report.skipped = mask.skipped
    assert selection.genotypes
    sites, genotypes = selection.sites[variable], selection.genotypes[variable]
    report.describe_samples(genotypes.quality(setup.sample_names))
    return ObservedSequences(
        sites,
        genotypes,
        loci[variable],
        mask.kept[variable],
        lengths,
        genotypes.sampled(np.zeros(len(lengths), int)),
        rule,
        report,
    )


def surveyed_regions(selection: SiteSelection, vcf: VcfSites) -> list[Region]:
    """The loci. They cannot be taken from the records, which lack those without variation."""
    setup, bed = selection.setup, selection.setup.options.data.regions
    if bed:
        regions = sorted(read_regions(setup.folder / bed))
        check_regions(regions, vcf, setup.folder / bed, selection.path)
    else:
        regions = _declared_contigs(setup, vcf, selection.path)
    excluded = excluded_contigs(setup, {region.contig for region in regions})
    regions = [region for region in regions if region.contig not in excluded]
    if not regions:
        raise setup.fault("data.regions", "no locus lies on the contigs in use; check their names")
    return regions


def unlinked_regions(selection: SiteSelection, regions: list[Region]) -> list[Region]:
    """Those that lie far enough apart, up to the count."""
    setup = selection.setup
    for region in regions:
        if region.end - region.start > MAX_LOCUS_LENGTH:
            cause = f"a locus on {region.contig} is over {MAX_LOCUS_LENGTH:,} bases long"
            remedy = "name a BED file of shorter loci here, or give windows a `mask` and a `length`"
            raise setup.fault("data.regions", f"{cause}; {remedy}")
    contigs = np.unique([region.contig for region in regions], return_inverse=True)[1]
    starts, ends = (np.array([getattr(r, end) for r in regions]) for end in ("start", "end"))
    apart = selection.unlinked(contigs, starts, ends)
    chosen = [regions[index] for index in apart[selection.chosen(len(apart))]]
    skips: Skips = Counter()
    skips["linked to one kept"] = len(regions) - len(apart)
    skips[BEYOND_COUNT] = len(apart) - len(chosen)
    selection.report.add(*Skipped.each_of(skips, "loci"))
    return chosen


def _header_fault(vcf: VcfSites) -> str | None:
    """Why the header is no list of all contigs that were surveyed."""
    lengths = vcf.contig_lengths
    if undeclared := [name for name in vcf.contig_names if name not in lengths]:
        return f"does not declare the contigs {listing(undeclared, 3)}"
    last = np.zeros(len(vcf.contig_names), np.int64)
    np.maximum.at(last, vcf.contigs, vcf.positions + 1)
    beyond = np.array([lengths[name] for name in vcf.contig_names]) - last
    if vcf.from_plink or 2 * np.isin(beyond[last > 0], (0, 1)).sum() > max(len(lengths), 4):
        return "ends each contig at its last SNP and lacks the invariant ones, as PLINK does"
    return None if lengths else "declares no contigs"


def _declared_contigs(setup: Setup, vcf: VcfSites, path: Path) -> list[Region]:
    length = setup.markers(SequenceOptions).length or 0
    regions = [Region(name, 0, declared or length) for name, declared in vcf.contig_lengths.items()]
    cause = _header_fault(vcf)
    if cause or not all(region.end for region in regions):
        cause = cause or "does not declare its contigs' lengths"
        raise setup.fault("data.regions", f"{path} {cause}; name a BED file of the loci here")
    return regions


def check_regions(regions: list[Region], vcf: VcfSites, bed: Path, path: Path) -> None:
    """A locus that is not in the VCF would pass for an invariant one."""
    complete = _header_fault(vcf) is None
    known = {*vcf.contig_names, *vcf.contig_lengths}
    spellings = {plain_contig(name): name for name in sorted(known)}
    none_known = not any(region.contig in known for region in regions)
    for contig, _, end in regions:
        similar = spellings.get(plain_contig(contig))
        if contig not in known and (complete or similar or none_known):
            hint = f"write {similar!r}" if similar else f"it has {listing(sorted(known), 3)}"
            raise InputError(
                f"{bed}: {path} has no contig {contig!r} ({hint}); correct the name or, if the "
                "locus is invariant, declare it in the VCF's header"
            )
        if end > (length := (complete and vcf.contig_lengths[contig]) or MAX_POSITION):
            raise InputError(
                f"{bed}: a locus ends at {end:,}, but {contig} has only {length:,} bases in "
                f"{path}; use the coordinates of the same assembly"
            )


def _locate(setup: Setup, vcf: VcfSites, regions: list[Region]) -> np.ndarray:
    """The locus of each site, or -1."""
    loci = np.full(len(vcf.positions), -1)
    contigs = {name: index << 40 for index, name in enumerate(vcf.contig_names)}
    places = (vcf.contigs << 40) + vcf.positions
    order = np.argsort(places)
    places = places[order]
    for locus, region in enumerate(regions):
        if (offset := contigs.get(region.contig)) is not None:
            first, last = np.searchsorted(places, [offset + region.start, offset + region.end])
            if (loci[order[first:last]] >= 0).any():
                cause = f"two loci overlap on {region.contig}; merge them"
                raise setup.fault("data.regions", cause)
            loci[order[first:last]] = locus
    return loci
