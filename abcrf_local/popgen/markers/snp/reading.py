"""The unlinked SNPs of a data file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.popgen.filters.genotypes import Genotypes
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.selection import UNKNOWN_ANCESTOR, select_sites
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites
from abcrf_local.popgen.filters.thinning import NEIGHBOURING, seems_thinned
from abcrf_local.popgen.findings import BEYOND_COUNT
from abcrf_local.popgen.markers.snp.options import SnpOptions
from abcrf_local.popgen.sampled import Sampled
from abcrf_local.popgen.setup import Setup


@dataclass(frozen=True, eq=False)
class ObservedSnps:
    sites: Sites
    genotypes: Genotypes | None  # pools have none
    sampled: Sampled
    frequency_filter: FrequencyFilter  # which the simulations must copy
    n_before_thinning: int  # SNPs that passed every other filter
    called_share: float  # of the autosomal SNPs: those with enough calls, and an ancestor if needed
    report: FilterReport


def read_snps(setup: Setup, path: Path) -> ObservedSnps:
    selection = select_sites(setup, path)
    mask, report = selection.mask, selection.report
    selection.screen_individuals()
    selection.polarise()
    variable = selection.sites.minor_counts() > 0
    n_variable = int(variable[mask.kept].sum()) + mask.skipped[UNKNOWN_ANCESTOR]
    selection.require_calls()
    called_share = int(variable[mask.kept].sum()) / max(n_variable, 1)
    rule = selection.require_frequency()
    n_snps = int(mask.kept.sum())
    if (vcf := selection.vcf) and not setup.inheritances[0].line:
        contigs, positions = vcf.contigs[mask.kept], vcf.positions[mask.kept]
        if (bases := setup.markers(SnpOptions).bases) and seems_thinned(contigs, positions, bases):
            report.doubt(
                "thinned-earlier",
                f"hardly any two SNPs lie within {NEIGHBOURING} bases, as many would with "
                f"{n_snps:,} in {bases:,.0f} bases. If the file was thinned by distance, or has "
                "one SNP per locus, sizes and times come out too small: give a file with all SNPs, "
                "or remove `markers.bases` and `mutation_rate` and fix one size or date instead",
            )
        mask.choose(selection.unlinked(contigs, positions), "by thinning")
    kinds = selection.kinds[mask.kept]
    by_kind = [np.flatnonzero(kinds == kind) for kind in range(len(setup.inheritances))]
    chosen = np.concatenate([own[selection.chosen(len(own), k)] for k, own in enumerate(by_kind)])
    rows: Any = np.flatnonzero(mask.kept)[chosen]
    mask.choose(chosen, BEYOND_COUNT)
    if np.array_equal(rows, np.arange(len(mask.kept))):
        rows = slice(None)  # a copy of a large file's calls would double the memory
    sites, genotypes = selection.sites[rows], selection.genotypes
    if genotypes is None:  # a pool's gene copies stand for its individuals
        samples = np.repeat(np.arange(len(selection.copies)), selection.copies)
        sampled = Sampled([], samples, np.ones((1, len(samples)), int), kinds[chosen])
    else:
        genotypes, sampled = genotypes[rows], genotypes.sampled(kinds[chosen])
        report.describe_samples(genotypes.quality(setup.sample_names))
    report.kept, report.skipped = f"{len(sites):,} SNPs", mask.skipped
    return ObservedSnps(sites, genotypes, sampled, rule, n_snps, called_share, report)
