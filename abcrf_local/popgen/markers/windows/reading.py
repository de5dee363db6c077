"""From a whole-genome VCF to batches of windows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from abcrf_local.popgen.filters.genotypes import Genotypes
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.filters.selection import require_single_records, select_sites
from abcrf_local.popgen.filters.sexes import HETEROZYGOUS, clear_two_alleles
from abcrf_local.popgen.filters.sites import SiteMask
from abcrf_local.popgen.findings import Reason, Skips
from abcrf_local.popgen.markers.sequence.reading import observed_sequences
from abcrf_local.popgen.markers.windows.layout import WindowSites
from abcrf_local.popgen.markers.windows.spool import SpooledVcf
from abcrf_local.popgen.markers.windows.tiling import Genome
from abcrf_local.popgen.markers.windows.voids import Voids
from abcrf_local.popgen.readers.vcf import VcfSites
from abcrf_local.popgen.setup import Setup

MASKED, OUTSIDE = Reason("that are not callable", "data.mask"), "outside the windows"
MAX_VOID = 0.02  # share of the callable bases


class ObservedGenome:
    """The file is read once. Evenly spaced sites settle the individuals and the allele filter."""

    def __init__(self, setup: Setup, path: Path, spool: IO[bytes]) -> None:
        data = setup.options.data
        self.file = SpooledVcf(path, spool)
        self.selection = selection = select_sites(setup, path, self.file)
        assert selection.vcf and selection.genotypes
        if not self.file.n_snps:
            raise setup.fault("data", f"{path} has no SNP (skipped: {selection.mask.reasons()})")
        if data.mask is None and not (data.regions or self.file.coverage.all_sites):
            raise setup.fault(
                "data.mask",
                "a stretch without calls would pass for one without variation; name a BED file of "
                "the callable stretches here, or write `false` if every base could be called",
            )
        genome = Genome(selection)
        selection.mask.require(genome.callable.contains(selection.vcf.places), MASKED)
        self.tiling, windows = genome.tiling()
        selection.screen_individuals()
        self.screened = selection.genotypes
        self.stays = np.isin(self.file.used, self.screened.names)
        places, layout = self.tiling.places(selection.vcf), self.tiling.layout
        genome.restrict(windows)
        genome.report_bases(windows)
        self.sample = observed_sequences(selection, places, layout.lengths)  # `loci` are places
        self.skipped: Skips = self.file.skipped.copy()  # complete after `batches`

    def batches(self) -> Iterator[WindowSites]:
        starts, layout = self.tiling.starts, self.tiling.layout
        records = self.file.between(zip(starts, starts + layout.lengths, strict=True))
        outside, voids = self.file.n_snps, Voids(layout)
        for windows in layout.batches(len(self.sample.sampled.names)):
            places, calls = [], []
            for _ in windows:
                vcf = self.file.sites(next(records))
                outside -= len(vcf.calls)
                mask = SiteMask(len(vcf.calls), self.skipped)
                require_single_records(vcf, mask)
                staying = vcf.calls.compress(self.stays, axis=1)
                if self.screened.ploidy == 1:
                    single = np.ones(staying.shape[1], bool)
                    mask.require(clear_two_alleles(staying, single), HETEROZYGOUS)
                genotypes = replace(self.screened, calls=staying, depths=None)
                genotypes = self._polarised(genotypes, vcf, mask)
                voids.add(at := self.tiling.places(vcf))
                places.append(at[mask.kept])
                calls.append(genotypes.calls.compress(mask.kept, axis=0))
                self.skipped = mask.skipped
            yield WindowSites(windows, np.concatenate(places), np.concatenate(calls))
        self.skipped += Counter({OUTSIDE: outside})
        share, place = voids.finish()
        if share > MAX_VOID and not self.file.coverage.all_sites:
            raise self.selection.setup.fault(
                "data.mask",
                f"{share:.0%} of the callable bases lie in long stretches where {self.file.path} "
                f"has no SNP, as after {self.tiling.spelt(place)}, and they would pass for runs of "
                "homozygosity; name a mask that lists only what was called",
            )

    def _polarised(self, genotypes: Genotypes, vcf: VcfSites, mask: SiteMask) -> Genotypes:
        part = replace(self.selection, genotypes=genotypes, vcf=vcf, mask=mask)
        part.report = FilterReport()
        part.polarise(checked=True)
        assert part.genotypes is not None
        return part.genotypes
