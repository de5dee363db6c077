"""Microsatellites under the generalised stepwise model."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.engine import Engine, StepwiseLoci
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.markers.marker_set import MarkerSet, describe_missing, digest
from abcrf_local.popgen.options import Locus, LocusRate, MutationModel
from abcrf_local.popgen.readers.genepop import Genepop, read_genepop
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.microsatellite import MicrosatelliteStatistics

MAX_LOCI = 10_000
_RATES = list(MutationModel.model_fields)
_FIRST_GROUP = "1"  # the loci that name no other


class Microsatellites(MarkerSet):
    """`typed` (loci, individuals) is False where a genotype is missing."""

    def __init__(
        self, setup: Setup, copies: np.ndarray, names: list[str], typed: np.ndarray
    ) -> None:
        super().__init__(setup, copies)
        markers = setup.options.markers
        self.typed = typed
        self.individuals = copies // setup.options.ploidy
        loci = [markers.loci.get(name, Locus()) for name in names]
        self.motifs = np.array([locus.motif or markers.motif for locus in loci])
        self.ranges = np.array([locus.range or markers.range for locus in loci])
        groups = np.array([locus.group or _FIRST_GROUP for locus in loci])
        self.members = {
            group: np.flatnonzero(groups == group)
            for group in (_FIRST_GROUP, *markers.groups)
            if group in groups
        }
        self.rates = {
            group: [
                getattr(markers.groups.get(group), key, None) or getattr(markers, key)
                for key in _RATES
            ]
            for group in self.members
        }
        chosen = setup.statistics(["microsatellite", "diyabc"])
        if len(chosen) > 1:
            raise setup.fault("statistics", "diyabc is a variant of microsatellite; choose one")
        diyabc = chosen == ["diyabc"]
        self.statistics = [
            MicrosatelliteStatistics(
                setup.sample_names,
                self.individuals,
                self.motifs[members],
                group if diyabc or len(self.members) > 1 else "",
                diyabc,
            )
            for group, members in self.members.items()
        ]
        self.statistic_names = [name for part in self.statistics for name in part.names]

    @classmethod
    def planned(cls, setup: Setup) -> Self:
        markers, copies = setup.options.markers, setup.stated_copies()
        count = setup.stated("markers.count", markers.count or len(markers.loci) or None)
        if not len(markers.loci) <= count <= MAX_LOCI:
            raise setup.fault(
                "markers.count", f"give {len(markers.loci) or 1} to {MAX_LOCI:,} loci"
            )
        names = [*markers.loci, *[""] * (count - len(markers.loci))]
        typed = np.ones((count, copies.sum() // setup.options.ploidy), bool)
        return cls(setup, copies, names, typed)

    @classmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        file, options = read_genepop(path), setup.options
        for name in options.markers.loci:
            if name not in file.loci:
                raise setup.fault("markers.loci", unknown(f"locus of {path}", name, file.loci))
        samples = _samples(setup, file, path)
        everyone = np.split(np.arange(sum(file.sizes)), np.cumsum(file.sizes))
        individuals = np.concatenate([everyone[sample] for sample in samples])
        genotypes = file.genotypes[:, individuals, : options.ploidy]
        kept, left_out = _usable_loci(setup, file, genotypes)
        skipped = Counter({f"{why} ({listing(names, 5)})": len(names) for why, names in left_out})
        if not kept:
            reasons = "; ".join(skipped)
            raise InputError(
                f"{path}: no locus is left to use (skipped: {reasons}); check `ploidy`"
            )
        copies = np.array(file.sizes)[samples] * options.ploidy
        names = [file.loci[locus] for locus in kept]
        marker_set = cls(setup, copies, names, genotypes[kept, :, 0] > 0)
        marker_set.observed = genotypes[kept]
        marker_set.filter_report.kept, marker_set.filter_report.skipped = (
            f"{len(kept):,} microsatellites",
            skipped,
        )
        marker_set.filter_report.males_per_female = file.males_per_female
        numbered = zip(setup.sample_names, samples, strict=True)
        marker_set.filter_report.notes.append(
            listing(f"{name} is POP {n + 1}" for name, n in numbered)
        )
        marker_set._check_lengths(names, path)
        return marker_set

    def _check_lengths(self, names: list[str], path: Path) -> None:
        off_motif = []
        for name, alleles, motif, states in zip(
            names, self.observed, self.motifs, self.ranges, strict=True
        ):
            lengths = alleles[alleles > 0]
            if (needed := states_spanned(lengths, motif)) > states:
                raise self.setup.fault(
                    "markers.range",
                    f"{name} of {path} spans {needed} repeats of {motif} bases, which a range of "
                    f"{states} cannot simulate; raise it, or set this locus's under `markers.loci`",
                )
            if np.bincount(lengths % motif).max() < 0.75 * len(lengths):
                off_motif.append(name)
        if off_motif:
            self.filter_report.warnings.append(
                f"many alleles of {listing(off_motif, 5)} do not differ by whole repeats; check "
                "that they are lengths in bases, and check `markers.motif`"
            )

    def check(self, value: Evaluate) -> None:
        for rates in self.rates.values():
            for key, rate in zip(_RATES, rates, strict=True):
                if rate and not (0 <= value(rate.mean) < 1 and rate.low <= (rate.high or 1) <= 1):
                    raise InputError(f"markers.{key} must lie in 0 to 1, with low below high")

    def simulate(
        self, engine: Engine, demography: Demography, value: Evaluate, rng: Generator
    ) -> np.ndarray:
        drawn = np.zeros((len(_RATES), len(self.motifs)))
        for group, members in self.members.items():
            for row, rate in zip(drawn, self.rates[group], strict=True):
                if rate:
                    row[members] = _locus_values(rate, value(rate.mean), len(members), rng)
        steps, multistep, indels = drawn
        longest = 1 + (self.ranges - 1) * self.motifs
        loci = StepwiseLoci(steps, indels, multistep.clip(max=1 - 1e-9), self.motifs, longest)
        alleles = engine.microsatellites(demography, self.copies, loci, rng)
        return alleles.reshape(*self.typed.shape, -1) * self.typed[..., None]

    def summarize(self, data: np.ndarray) -> np.ndarray:
        parts = zip(self.statistics, self.members.values(), strict=True)
        return np.concatenate([part(data[members]) for part, members in parts])

    def loci_design(self) -> dict[str, Any]:
        starts = np.cumsum(self.individuals) - self.individuals
        typed = np.add.reduceat(self.typed, starts, axis=1, dtype=int)
        shapes = np.column_stack([self.motifs, self.ranges])
        return {
            "loci": len(self.motifs),
            "motifs": f"{listing(np.unique(self.motifs))} (pattern {digest(shapes)})",
            "missing_calls": describe_missing(typed, self.individuals),
        }


def states_spanned(lengths: np.ndarray, motif: int) -> int:
    """The smallest range that holds these alleles."""
    return -(-int(np.ptp(lengths)) // motif) + 1


def _samples(setup: Setup, file: Genepop, path: Path) -> list[int]:
    """Genepop's samples have no names, so they are matched by number, or else in order."""
    labels = [sample.label for sample in setup.options.samples.values()]
    numbers = [str(number + 1) for number in range(len(file.sizes))]
    if not any(labels) and len(labels) == len(numbers):
        return list(range(len(numbers)))
    if len(set(labels).intersection(numbers)) < len(labels):
        raise setup.fault(
            "samples",
            f"{path} has {len(numbers)} samples; list as many here, in its order, or give each a "
            "different `label` with the number of its POP",
        )
    return [numbers.index(str(label)) for label in labels]


def _usable_loci(
    setup: Setup, file: Genepop, genotypes: np.ndarray
) -> tuple[list[int], list[tuple[str, list[str]]]]:
    """The loci to use, and for each reason the names of those left out."""
    ploidy, count = setup.options.ploidy, setup.options.markers.count
    kept: list[int] = []
    left_out: dict[str, list[str]] = {}
    for locus, (name, kind) in enumerate(zip(file.loci, file.kinds, strict=True)):
        if kind not in ("autosomal", "haploid"):
            why = f"{kind}, which is not simulated"
        elif not genotypes[locus].any():
            why = "typed in nobody"
        elif (kind == "haploid") != (ploidy == 1):
            why = f"not of `ploidy: {ploidy}`"
        elif len(kept) == (count or MAX_LOCI):
            why = "beyond `markers.count`"
        else:
            kept.append(locus)
            continue
        left_out.setdefault(why, []).append(name)
    return kept, list(left_out.items())


def _locus_values(rate: LocusRate, mean: float, count: int, rng: Generator) -> np.ndarray:
    """A truncated gamma by inversion, from the nearer tail so that far bounds keep precision."""
    if not rate.shape or not mean:
        return np.full(count, mean)
    bounds, scale = np.array([rate.low, rate.high or 1]), mean / rate.shape
    share, invert = (gammaincc, gammainccinv) if rate.low > mean else (gammainc, gammaincinv)
    first, last = share(rate.shape, bounds / scale)
    return (scale * invert(rate.shape, first + (last - first) * rng.random(count))).clip(*bounds)
