"""Cutting a genome into windows, by its mask and its map."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.filters.selection import SiteSelection, excluded_contigs
from abcrf_local.popgen.findings import Skipped
from abcrf_local.popgen.markers.sequence.options import SequenceOptions
from abcrf_local.popgen.markers.sequence.reading import (
    check_regions,
    surveyed_regions,
    unlinked_regions,
)
from abcrf_local.popgen.markers.windows.layout import USUAL_RATE, Layout, offsets_of
from abcrf_local.popgen.readers.recombination_map import GeneticMap, read_maps
from abcrf_local.popgen.readers.regions import Region, read_mask
from abcrf_local.popgen.readers.text import plain_contig
from abcrf_local.popgen.readers.vcf import MAX_POSITION, VcfSites

MIN_CALLABLE = 0.2  # share of a window's full length
MAX_WINDOWS = 100_000
_EXPECTED_SNPS = 20  # a contig that should have as many, and has no record, was not called


@dataclass(frozen=True, eq=False)
class Tiling:
    layout: Layout
    starts: np.ndarray  # of the windows in the VCF: the contig's number, then 40 bits of position
    contig_names: list[str]

    def spelt(self, place: int) -> str:
        """As in chr2:1,500."""
        window = self.layout.window_at(np.array(place))
        site = self.starts[window] + place - self.layout.offsets[window]
        return f"{self.contig_names[site >> 40]}:{(site & MAX_POSITION) + 1:,}"

    def places(self, vcf: VcfSites) -> np.ndarray:
        """Of each site in the layout, or -1 if it is outside the windows."""
        sites = vcf.contigs << 40 | vcf.positions
        windows = self.starts.searchsorted(sites, "right") - 1
        within = sites - self.starts[windows]
        inside = (windows >= 0) & (within < self.layout.lengths[windows])
        return np.where(inside, self.layout.offsets[windows] + within, -1)


class Genome:
    """What the mask and the map say of a VCF's contigs."""

    def __init__(self, selection: SiteSelection, vcf: VcfSites, n_snps: int) -> None:
        self.selection, self.vcf, self.n_snps = selection, vcf, n_snps
        self.setup = setup = selection.setup
        data = setup.options.data
        self.mask = read_mask(setup.folder / data.mask) if data.mask else None
        self.maps = read_maps(setup.folder, data.recombination_map or "")
        self.numbers = {name: number for number, name in enumerate(vcf.contig_names)}
        if self.mask and not data.regions:
            self.regions = self._masked_contigs(self.mask)
        else:
            self.regions = surveyed_regions(selection, vcf)

    def _masked_contigs(self, mask: dict[str, np.ndarray]) -> list[Region]:
        """A mask may cover contigs that the VCF was not called on."""
        excluded = excluded_contigs(self.setup, mask)
        regions = [Region(name, own[0, 0], own[-1, 1]) for name, own in mask.items()]
        called = {plain_contig(name) for name in self.numbers}
        shared = [each for each in regions if plain_contig(each.contig) in called]
        path = self.setup.folder / str(self.setup.options.data.mask)
        check_regions(shared or regions, self.vcf, path, self.selection.path)
        return [each for each in regions if each.contig not in excluded]

    def is_callable(self) -> np.ndarray:
        """Of each of the VCF's sites."""
        found = np.full(len(self.vcf.positions), self.mask is None)
        bounds = self.vcf.contigs.searchsorted(np.arange(len(self.numbers) + 1))
        for name, (first, end) in zip(self.numbers, pairwise(bounds), strict=True):
            if self.mask and name in self.mask:
                ranks = self.mask[name].ravel().searchsorted(self.vcf.positions[first:end], "right")
                found[first:end] = ranks % 2
        if self.mask and found.mean() < 0.1 * min(self._callable_share(self.mask), 1):
            raise self.setup.fault(
                "data.mask",
                f"only {found.mean():.1%} of the SNPs lie within it; it must list the stretches "
                "that can be called, not those to leave out, on the VCF's assembly",
            )
        return found

    def _callable_share(self, mask: dict[str, np.ndarray]) -> float:
        """Of the contigs that have records, up to their last site."""
        last = np.zeros(len(self.numbers), np.int64)
        np.maximum.at(last, self.vcf.contigs, self.vcf.positions + 1)
        regions = (Region(name, 0, last[number]) for name, number in self.numbers.items())
        return sum(map(self._n_callable, regions)) / max(last.sum(), 1)

    def tiling(self) -> Tiling:
        report, length = self.selection.report, self.setup.markers(SequenceOptions).length
        cut = self._cut(self._within_maps(self._called(self.regions)))
        windows = [
            each
            for each in cut
            if self._n_callable(each) >= MIN_CALLABLE * (length or each.end - each.start)
        ]
        few = f"with under {MIN_CALLABLE:.0%} of the full length callable"
        if not windows:
            cause = f"all {len(cut):,} windows are left {few}"
            raise self.setup.fault("markers.length", f"{cause}; shorten them, or check the mask")
        if len(windows) < len(cut):
            report.add(Skipped(len(cut) - len(windows), few, unit="windows"))
        windows = unlinked_regions(self.selection, windows)
        for each in windows:  # a contig without records comes after those that have some
            self.numbers.setdefault(each.contig, len(self.numbers))
        windows.sort(key=lambda each: (self.numbers[each.contig], each.start))
        for one, other in pairwise(windows):
            if one.contig == other.contig and other.start < one.end:
                cause = f"two loci overlap on {one.contig}; merge them"
                raise self.setup.fault("data.regions", cause)
        layout = self._layout(windows)
        starts = layout.contigs << 40 | [each.start for each in windows]
        return Tiling(layout, starts, list(self.numbers))

    def _called(self, regions: list[Region]) -> list[Region]:
        """A contig that was left out of the VCF would pass for one long run of homozygosity."""
        bases: dict[str, int] = {}
        for each in regions:
            bases[each.contig] = bases.get(each.contig, 0) + self._n_callable(each)
        density = self.n_snps / max(sum(bases.get(name, 0) for name in self.numbers), 1)
        absent = {n for n in bases if n not in self.numbers and bases[n] * density > _EXPECTED_SNPS}
        return self._without(regions, absent, "without a record in the VCF")

    def _within_maps(self, regions: list[Region]) -> list[Region]:
        if not self.maps:
            return regions
        unmapped = {each.contig for each in regions if plain_contig(each.contig) not in self.maps}
        if not (regions := self._without(regions, unmapped, "without a recombination map")):
            cause = f"it has {listing(self.maps, 3)}, but none of {listing(sorted(unmapped), 3)}"
            raise self.setup.fault("data.recombination_map", f"{cause}; name the contigs alike")
        ends = (self._map(each).positions[[0, -1]] for each in regions)
        return [
            Region(contig, max(start, first), min(end, last))
            for (contig, start, end), (first, last) in zip(regions, ends, strict=True)
            if max(start, first) < min(end, last)
        ]

    def _without(self, regions: list[Region], contigs: set[str], why: str) -> list[Region]:
        if contigs:
            names = listing(sorted(contigs), 5)
            self.selection.report.add(Skipped(len(contigs), f"{why} ({names})", unit="contigs"))
        return [each for each in regions if each.contig not in contigs]

    def _cut(self, regions: list[Region]) -> list[Region]:
        if not (length := self.setup.markers(SequenceOptions).length):
            return regions
        apart = 0 if self.setup.options.data.unlinked else self.selection.distance
        starts = [range(each.start, each.end, int(min(length + apart, 2**40))) for each in regions]
        if sum(map(len, starts)) > MAX_WINDOWS:
            raise InputError(
                f"{self.selection.path} would give over {MAX_WINDOWS:,} windows; raise "
                "`markers.length` or `data.thin`"
            )
        return [
            Region(each.contig, start, min(start + length, each.end))
            for each, own in zip(regions, starts, strict=True)
            for start in own
        ]

    def _map(self, region: Region) -> GeneticMap:
        return self.maps[plain_contig(region.contig)]

    def _callable(self, region: Region) -> np.ndarray:
        if self.mask is None:
            return np.array([region[1:]])
        own = self.mask.get(region.contig, np.empty((0, 2), int))
        first, last = own.ravel().searchsorted([region.start + 0.5, region.end - 0.5])
        return own[first // 2 : (last + 1) // 2].clip(region.start, region.end)

    def _n_callable(self, region: Region) -> int:
        return int(np.diff(self._callable(region)).sum())

    def _layout(self, windows: list[Region]) -> Layout:
        lengths = np.array([each.end - each.start for each in windows])
        stretches, knots, distances = [], [], []
        for window, offset in zip(windows, offsets_of(lengths), strict=True):
            points = along = np.array(window[1:])
            if self.maps:
                positions, morgans = self._map(window)
                points = np.union1d(points, positions[slice(*positions.searchsorted(points))])
                along = np.interp(points, positions, morgans) / USUAL_RATE
            stretches.append(self._callable(window) + offset - window.start)
            knots.append(points + offset - window.start)
            distances.append(along * 1.0)
        contigs = np.array([self.numbers[each.contig] for each in windows])
        parts = np.concatenate(stretches), np.concatenate(knots), np.concatenate(distances)
        return Layout(contigs, lengths, *parts, mapped=bool(self.maps))
