"""From a VCF or `.snp` file to the sites that SNP and sequence studies choose among."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.sites import (
    FrequencyFilter,
    SiteMask,
    Sites,
    depleted_filter,
    earlier_filter,
    stated_filter,
    thin,
)
from abcrf_local.popgen.readers.population_map import read_population_map
from abcrf_local.popgen.readers.snp_file import read_snp_file
from abcrf_local.popgen.readers.text import INHERITANCE, find_labels
from abcrf_local.popgen.readers.vcf import Vcf, VcfSites
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.spectra import SPECTRA

UNKNOWN_ANCESTOR = "without a known ancestral allele"


@dataclass(eq=False)
class SiteSelection:
    """All sites of a file, with a column for each sample of the config."""

    setup: Setup
    path: Path
    sites: Sites
    copies: np.ndarray
    mask: SiteMask
    report: FilterReport
    frequency_filter: FrequencyFilter | None = None  # as the file states it
    ancestral: np.ndarray | None = None  # by the AA tag
    vcf: VcfSites | None = None
    contig_lengths: dict[str, int] | None = None

    def polarise(self) -> None:
        """Count derived alleles if the statistics need them, and set an outgroup aside."""
        data, sites, n_samples = self.setup.options.data, self.sites, len(self.copies)
        if not _needs_ancestor(self.setup):
            return
        if data.outgroup:
            count, called = sites.counts[:, -1], sites.copies[:, -1]
            ancestral = np.select([called == 0, count == 0, count == called], [-1, 0, 1], -1)
            rule = f"the allele for which {data.outgroup} is fixed"
        elif data.ancestral == "reference":
            ancestral, rule = np.zeros(len(sites)), "the reference allele, as the config states"
        elif self.ancestral is not None and (self.ancestral >= 0).any():
            ancestral, rule = self.ancestral, "the AA tag"
        else:
            raise InputError(
                f"{self.path} has no AA tag, and unfolded spectra need the ancestral allele; use "
                "folded ones, name a `data.outgroup`, or if REF truly is ancestral, write "
                "`data.ancestral: reference`"
            )
        counts, copies = sites.counts[:, :n_samples], sites.copies[:, :n_samples]
        self.sites = Sites(np.where(ancestral[:, None] == 1, copies - counts, counts), copies)
        self.mask.require(self.sites.minor_counts() > 0, "monomorphic")
        self.mask.require(ancestral >= 0, UNKNOWN_ANCESTOR)
        self.report.notes.append(f"ancestral allele: {rule}")

    def apply_filters(self) -> FrequencyFilter:
        """Drop poorly called and rare sites. Returns the filter that simulations must copy."""
        self.mask.require_calls(self.sites, self.copies, self.setup.options.data.max_missing)
        stated = stated_filter(self.setup.options.markers)
        rule = stated or self.frequency_filter or FrequencyFilter()
        self.mask.require_frequency(self.sites, rule)
        if earlier := earlier_filter(self.sites[self.mask.kept], rule):
            finding = f"no SNP is below minor allele {earlier}, so the file seems to be filtered"
            if stated:
                remedy = "set `markers.maf` and `markers.min_count` to the filter that was used"
                self.report.warnings.append(f"{finding}; if so, {remedy}")
            else:
                self.report.notes.append(f"{finding}; the simulations copy that filter")
                rule = earlier
        elif (
            self.vcf
            and not stated
            and (safer := depleted_filter(self.sites[self.mask.kept], self.copies))
        ):
            self.report.notes.append(
                "the rarest alleles are scarcer than commoner ones, as when calling has lost some; "
                f"data and simulations are both filtered to minor allele {safer} "
                "(`markers.min_count: 1` keeps all)"
            )
            self.mask.require_frequency(self.sites, safer)
            rule = safer
        return rule

    def unlinked(self, contigs: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Which of these loci to keep so that they are unlinked."""
        data = self.setup.options.data
        if data.unlinked:
            self.report.notes.append("linkage: the config declares all loci unlinked")
            return np.arange(len(contigs))
        rule = "one locus per contig" if data.thin == "locus" else f"loci {data.thin:,} bases apart"
        self.report.notes.append(f"linkage: thinned to {rule} (`data.thin`)")
        return thin(contigs, starts, ends, np.inf if data.thin == "locus" else data.thin)

    def chosen(self, n_available: int) -> np.ndarray:
        """Which of the usable loci make up `markers.count`."""
        count, first = self.setup.options.markers.count, self.setup.options.data.first_locus
        available = np.arange((first or 1) - 1, n_available)
        if not len(available):
            raise InputError(
                f"{self.path}: no locus is left to use (skipped: {self.mask.reasons()}); check "
                "the options under `data` and `markers`"
            )
        if first or count is None or count >= len(available):
            return available[:count]
        return np.arange(count) * len(available) // count


def is_excluded(setup: Setup, contig: str) -> bool:
    excluded = {name.lower().removeprefix("chr") for name in setup.options.data.exclude_contigs}
    return contig.lower().removeprefix("chr") in excluded


def select_sites(setup: Setup, path: Path) -> SiteSelection:
    try:
        with path.open("rb") as file:
            is_vcf = file.read(3).startswith((b"##", b"\x1f\x8b", b"BCF"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the data file's name") from None
    outgroup = setup.options.data.outgroup
    labels = setup.labels + ([outgroup] if outgroup and _needs_ancestor(setup) else [])
    if len(set(labels)) < len(labels):
        raise setup.fault("samples", "each sample, and the outgroup, needs a label of its own")
    if is_vcf or ".vcf" in path.suffixes:
        return _from_vcf(setup, path, labels)
    return _from_snp_file(setup, path, labels)


def _needs_ancestor(setup: Setup) -> bool:
    return any(name in SPECTRA and not SPECTRA[name].folded for name in setup.options.statistics)


def _from_vcf(setup: Setup, path: Path, labels: list[str]) -> SiteSelection:
    options = setup.options
    if options.markers.type == "pooled":
        raise setup.fault("markers.type", f"pools are read from a .snp file, and {path} is a VCF")
    if options.data.population_map is None:
        raise setup.fault("data.population_map", f"{path} is a VCF, so name its population map")
    file = Vcf(path)
    lengths = file.contig_lengths()  # before reading adds the undeclared ones
    groups = read_population_map(
        setup.folder / options.data.population_map, file.individuals, labels
    )
    report = FilterReport()
    for names, remarks, what in (
        (groups.other_populations, report.notes, "in other populations"),
        (groups.unmapped, report.warnings, "not in the population map"),
        (groups.absent, report.warnings, "in the population map but not in the VCF"),
    ):
        if names:
            remarks.append(f"individuals skipped, {what}: {len(names)} ({listing(names, 5)})")
    vcf = file.read(groups.members, options.ploidy, with_aa=_needs_ancestor(setup))
    mask = SiteMask(len(vcf.sites), vcf.skipped)
    for index, name in enumerate(vcf.contig_names):
        if is_excluded(setup, name):
            why = f"on {name}, taken as sex-linked or an organelle's (`data.exclude_contigs`)"
            mask.require(vcf.contigs != index, why)
    mask.require(~vcf.other_ploidy, f"with calls that are not of `ploidy: {options.ploidy}`")
    copies = np.array([len(each) for each in groups.members[: len(setup.labels)]]) * options.ploidy
    return SiteSelection(
        setup, path, vcf.sites, copies, mask, report, None, vcf.ancestral, vcf, lengths
    )


def _from_snp_file(setup: Setup, path: Path, labels: list[str]) -> SiteSelection:
    file, ploidy = read_snp_file(path), setup.options.ploidy
    everyone = file.sites
    kind = "snp" if everyone.depths is None else "pooled"
    if setup.options.markers.type != kind:
        raise setup.fault("markers.type", f"{path} holds markers of type {kind}; write that here")
    columns = find_labels(labels, file.labels, path)
    depths = None if everyone.depths is None else everyone.depths[:, columns]
    sites = Sites(everyone.counts[:, columns], everyone.copies[:, columns], depths)
    mask = SiteMask(len(sites), Counter())
    wanted = "H" if ploidy == 1 and kind == "snp" else "A"
    for letter in INHERITANCE.keys() - {wanted}:
        why = f"not of `ploidy: {ploidy}`" if letter in "AH" else "which is not simulated"
        mask.require(file.inheritance != letter, f"{INHERITANCE[letter]}, {why}")
    report = FilterReport(males_per_female=file.males_per_female)
    report.notes.append("linkage: a .snp file declares its loci unlinked")
    if others := [label for index, label in enumerate(file.labels) if index not in columns]:
        report.notes.append(f"populations skipped, not in the config: {listing(others)}")
    copies = file.sizes[columns[: len(setup.labels)]] * (ploidy if kind == "snp" else 1)
    return SiteSelection(setup, path, sites, copies, mask, report, file.frequency_filter)
