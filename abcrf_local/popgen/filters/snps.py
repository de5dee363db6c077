"""The unlinked SNPs of a data file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.selection import select_sites
from abcrf_local.popgen.filters.sites import FrequencyFilter, Sites
from abcrf_local.popgen.setup import Setup


@dataclass(frozen=True, eq=False)
class ObservedSnps:
    sites: Sites
    copies: np.ndarray  # of each sample, when no call is missing
    frequency_filter: FrequencyFilter  # which the simulations must copy
    n_before_thinning: int  # SNPs that passed every other filter
    report: FilterReport


def read_snps(setup: Setup, path: Path) -> ObservedSnps:
    selection = select_sites(setup, path)
    selection.polarise()
    rule, mask, report = selection.apply_filters(), selection.mask, selection.report
    n_before_thinning = int(mask.kept.sum())
    if vcf := selection.vcf:
        contigs, positions = vcf.contigs[mask.kept], vcf.positions[mask.kept]
        mask.choose(selection.unlinked(contigs, positions, positions), "linked to one kept")
    mask.choose(selection.chosen(int(mask.kept.sum())), "beyond `markers.count`")
    sites = selection.sites[mask.kept]
    report.kept, report.skipped = f"{len(sites):,} SNPs", mask.skipped
    return ObservedSnps(sites, selection.copies, rule, n_before_thinning, report)
