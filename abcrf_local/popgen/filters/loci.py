"""Where a VCF's loci lie, and which of their bases could have shown a SNP."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.contigs import excluded_contigs
from abcrf_local.popgen.filters.selection import SiteSelection
from abcrf_local.popgen.findings import BEYOND_COUNT, Skipped, Skips
from abcrf_local.popgen.markers.options import MAX_LOCUS_LENGTH
from abcrf_local.popgen.readers.regions import Region, read_regions
from abcrf_local.popgen.readers.stretches import MAX_POSITION, POSITION_BITS, Stretches
from abcrf_local.popgen.readers.text import plain_contig

MAX_LOST = 0.05  # share of the variable sites; they are missing from the observed diversity
OUTSIDE, NOT_CALLABLE = "outside the loci", "on bases that are not callable"
_EXPECTED_SNPS = 20  # a contig that should have as many, and has no record, was not called
_FEW_SITES = _FEW_LOCI = 5
_LONGEST_TAG = 2_000  # bases; reads seldom cover the whole of a longer contig


class Loci:
    """Regions by name, and sites by their places."""

    def __init__(self, selection: SiteSelection) -> None:
        assert selection.vcf
        self.selection, self.setup, self.report = selection, selection.setup, selection.report
        self.vcf, self.file = selection.vcf, selection.vcf.file
        self.callable = self.file.coverage.callable
        self.numbers = dict(self.file.contigs)  # contigs without records follow as they turn up
        self.last = np.zeros(len(self.numbers), np.int64)  # the end of each contig's last SNP
        np.maximum.at(self.last, self.vcf.contigs, self.vcf.positions + 1)

    def origin(self, contig: str) -> int:
        return self.numbers.setdefault(contig, len(self.numbers)) << POSITION_BITS

    def bounds(self, regions: Sequence[Region]) -> np.ndarray:
        """The places (2, regions) where they start and end."""
        rows = [(self.origin(contig), start, end) for contig, start, end in regions]
        origins, *bounds = np.array(rows, np.int64).reshape(-1, 3).T
        return origins + np.array(bounds)

    def bases(self, regions: Sequence[Region]) -> Stretches:
        return Stretches.of(*self.bounds(regions))

    def n_callable(self, regions: Sequence[Region]) -> np.ndarray:
        return self.callable.count(*self.bounds(regions))

    def locate(self, regions: Sequence[Region]) -> np.ndarray:
        """Each site's region, or -1."""
        starts, ends = self.bounds(regions)
        order, places = np.argsort(starts), self.vcf.places
        nearest = order[starts[order].searchsorted(places, "right") - 1]
        return np.where((starts[nearest] <= places) & (places < ends[nearest]), nearest, -1)

    def whole_contigs(self) -> list[Region]:
        """Those in use that have records."""
        return self.in_use([Region(name, 0, MAX_POSITION) for name in self.file.contigs])

    def in_use(self, regions: list[Region]) -> list[Region]:
        excluded = excluded_contigs(self.setup, {region.contig for region in regions})
        if not (regions := [region for region in regions if region.contig not in excluded]):
            cause = "no locus lies on the contigs in use; check their names"
            raise self.setup.fault("data.regions", cause)
        return regions

    def listed(self) -> list[Region]:
        """Those of `data.regions`, if there is such a file."""
        if not (name := self.setup.options.data.regions):
            return []
        regions = sorted(read_regions(self.setup.folder / name))
        self.check(regions, self.setup.folder / name)
        return self.in_use(regions)

    def declared(self, length: int | None, in_windows: bool = False) -> list[Region]:
        """Each contig is a locus. The SNPs cannot list them, since some loci have none."""
        cause, lengths = self._header_fault(), dict(self.file.contig_lengths)
        if self.file.coverage.all_sites:
            cause, bounds = None, self.callable.bounds[1::2] - 1
            ends = dict(zip(bounds >> POSITION_BITS, (bounds & MAX_POSITION) + 1, strict=True))
            lengths = {name: int(ends.get(n, 1)) for name, n in self.file.contigs.items()} | {
                name: declared for name, declared in lengths.items() if declared
            }
        for name in [name for name, declared in lengths.items() if not declared]:
            last = int(self.last[self.numbers[name]]) if name in self.file.contigs else 0
            if not length or (last > length and not in_windows):
                cause = cause or "does not declare its contigs' lengths"
            lengths[name] = max(length or 0, last)
        if cause:
            remedy = "name a BED file of the loci here"
            raise self.setup.fault("data.regions", f"{self.file.path} {cause}; {remedy}")
        return self.in_use([Region(name, 0, end) for name, end in lengths.items()])

    def _header_fault(self) -> str | None:
        """Why the header is no list of all contigs that were examined."""
        lengths = self.file.contig_lengths
        if undeclared := [name for name in self.file.contigs if name not in lengths]:
            return f"does not declare the contigs {listing(undeclared, 3)}"
        beyond = np.array([lengths[name] for name in self.file.contigs]) - self.last
        n_cut = np.isin(beyond[self.last > 0], (0, 1)).sum()
        if self.file.from_plink or 2 * n_cut > max(len(lengths), 4):
            return "ends each contig at its last SNP and lacks the invariant ones, as PLINK does"
        return None if lengths else "declares no contigs"

    def check(self, regions: list[Region], bed: Path) -> None:
        """A locus that is not in the VCF would pass for an invariant one."""
        complete, path = self._header_fault() is None, self.file.path
        known = {*self.file.contigs, *self.file.contig_lengths}
        spellings = {plain_contig(name): name for name in sorted(known)}
        unknown = dict.fromkeys(each.contig for each in regions if each.contig not in known)
        none_known = not any(each.contig in known for each in regions)
        for contig in unknown:
            if (similar := spellings.get(plain_contig(contig))) or complete or none_known:
                hint = f"write {similar!r}" if similar else f"it has {listing(sorted(known), 3)}"
                raise InputError(
                    f"{bed}: {path} has no contig {contig!r} ({hint}); correct the name or, if the "
                    "locus is invariant, declare it in the VCF's header"
                )
        for contig, _, end in regions:
            if end > (length := (complete and self.file.contig_lengths[contig]) or MAX_POSITION):
                raise InputError(
                    f"{bed}: a locus ends at {end:,}, but {contig} has only {length:,} bases in "
                    f"{path}; use the coordinates of the same assembly"
                )
        # A misspelt name can have lost SNPs only if some lie in no region.
        stray = self.selection.mask.kept & ~self.bases(regions).contains(self.vcf.places)
        if unknown and stray.any():
            names = list(self.file.contigs)
            others = listing((names[each] for each in np.unique(self.vcf.contigs[stray])), 3)
            self.report.ask(
                self.setup,
                "unknown_contigs",
                f"{bed} has regions on {listing(unknown, 5)}, which {path} does not know, and no "
                f"region for some SNPs on {others}",
                "correct any misspelt name; or, if those loci are invariant",
            )

    def called(self, regions: list[Region]) -> list[Region]:
        """A contig that was left out of the VCF would pass for one without variation."""
        bases: Counter[str] = Counter()
        for region, count in zip(regions, self.n_callable(regions).tolist(), strict=True):
            bases[region.contig] += count
        inside = self.bases(regions).contains(self.vcf.places).sum() * self._stride
        density = inside / max(sum(bases[name] for name in self.file.contigs), 1)
        absent = {
            n for n in bases.keys() - self.file.contigs if bases[n] * density > _EXPECTED_SNPS
        }
        return self.without(regions, absent, "without a record in the VCF")

    def without(self, regions: list[Region], contigs: set[str], why: str) -> list[Region]:
        if contigs:
            why = f"{why} ({listing(sorted(contigs), 5)})"
            self.report.add(Skipped(len(contigs), why, unit="contigs"))
        return [each for each in regions if each.contig not in contigs]

    def unlinked(self, regions: list[Region]) -> list[Region]:
        """Those that lie far enough apart, up to the count."""
        for region in regions:
            if region.end - region.start > MAX_LOCUS_LENGTH:
                raise self.setup.fault(
                    "data.regions",
                    f"a locus on {region.contig} is over {MAX_LOCUS_LENGTH:,} bases long; name a "
                    "BED file of shorter loci here, or give windows a `mask` and a `length`",
                )
        contigs = np.unique([region.contig for region in regions], return_inverse=True)[1]
        starts, ends = np.array([region[1:] for region in regions]).reshape(-1, 2).T
        apart = self.selection.unlinked(contigs, starts, ends)
        chosen = [regions[index] for index in apart[self.selection.chosen(len(apart))]]
        for one, other in pairwise(sorted(chosen)):
            if one.contig == other.contig and other.start < one.end:
                cause = f"two loci overlap on {one.contig}; merge them"
                raise self.setup.fault("data.regions", cause)
        linked, beyond = len(regions) - len(apart), len(apart) - len(chosen)
        skips = Skips({"linked to one kept": linked, BEYOND_COUNT: beyond})
        self.report.add(*Skipped.each_of(skips, "loci"))
        return chosen

    def question_loci(self, regions: list[Region], n_snps: np.ndarray, length: int | None) -> None:
        """Diversity is per base of these loci, so they must be the ones that were sequenced."""
        sign = odd_invariant_loci(n_snps)
        is_stated = self.setup.options.data.regions or self.file.coverage.all_sites
        lengths, most = self.n_callable(regions), max(length or 0, _LONGEST_TAG)
        is_long = 2 * lengths[lengths > most].sum() > lengths.sum()
        if is_long and not is_stated and self.setup.inheritances[0].nuclear:
            sign = f"most bases lie on contigs of over {most:,} bases, which would count whole"
        if sign:
            self.report.ask(
                self.setup,
                "doubtful_loci",
                f"the loci of {self.file.path} may not be those sequenced: {sign}",
                "give a file with all SNPs, and under `data.regions` a BED file of just the loci "
                "that passed your filters, invariant ones included; or, if the loci are right",
            )

    def restrict(self, bases: Stretches) -> int:
        """Keep the sites on the callable ones of these bases, and account for the others."""
        mask, places = self.selection.mask, self.vcf.places
        mask.require(bases.contains(places), OUTSIDE)
        mask.require(self.callable.contains(places), NOT_CALLABLE)
        n_callable = (bases & self.callable).n_bases
        self.question_losses(bases, n_callable)
        return n_callable

    def report_bases(self, bases: Stretches) -> None:
        self.report.add(*Skipped.each_of(self.file.coverage.account(bases), "bases"))

    def question_losses(self, bases: Stretches, n_callable: float) -> None:
        """A skipped base leaves the loci, but that makes up for a skipped SNP only if invariant
        bases are skipped as often. The simulations lose no such SNPs."""
        selection = self.selection
        lost, n_skipped = self.file.coverage.losses(bases)
        n_kept = (selection.mask.kept & (selection.sites.minor_counts() > 0)).sum() * self._stride
        n_variable, of_bases = n_kept + lost.total(), n_skipped / max(n_skipped + n_callable, 1)
        expected = of_bases * n_variable
        allowed = MAX_LOST * (n_variable - expected), 3 * np.sqrt(expected), _FEW_SITES
        if abs(lost.total() - expected) > max(allowed):
            factor = n_kept / (n_variable - expected)
            reasons = "; ".join(f"{count:,} {why}" for why, count in lost.items()) or "none"
            self.report.ask(
                self.setup,
                "skipped_snps",
                f"{lost.total() / n_variable:.0%} of the variable sites of {self.file.path} are "
                f"skipped ({reasons}) but {of_bases:.1%} of the bases, so if they are true SNPs, "
                f"diversity comes out {factor:.2f} times what it is",
                f"multiply `markers.mutation_rate` by {factor:.2f} unless they are artefacts; "
                "either way",
            )

    @property
    def _stride(self) -> float:
        """How many of the file's SNPs each of `vcf` stands for."""
        return self.file.n_snps / max(len(self.vcf.places), 1)


def odd_invariant_loci(n_snps: np.ndarray) -> str:
    """How the number of loci without a SNP is at odds with the others' numbers, if it is.

    However loci differ in diversity, Chao's bound is the least that can be expected. The most is
    taken as twice that of a geometric distribution, which two sequences give.
    """
    none, one, two = np.bincount(n_snps, minlength=3)[:3].tolist()
    n_loci, n_variable = len(n_snps), len(n_snps) - none
    n_further = int(n_snps.sum()) - n_variable
    error = np.sqrt(4 / (one + 1) + 1 / (two + 1))  # on the log scale
    least = one * (one - 1) / (2 * two + 2) * np.exp(-3 * error)
    surely_further = max(np.sqrt(n_further) - 2, 0) ** 2
    most = 2 * n_variable**2 / surely_further if surely_further else np.inf
    slack = _FEW_LOCI + MAX_LOST * n_loci
    are_few = (np.sqrt(none) + 2) ** 2 + slack < least
    if not are_few and none <= most + 2 * slack:
        return ""
    side = "fewer" if are_few else "more"
    return f"{none:,} of {n_loci:,} have no SNP, far {side} than the others' SNPs suggest"
