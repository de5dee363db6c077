"""Microsatellites under the generalised stepwise model."""

from collections import Counter
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import mode
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from abcrf_local.errors import listing
from abcrf_local.popgen.engines.ancestry import Ancestry
from abcrf_local.popgen.engines.engine import StepwiseLoci
from abcrf_local.popgen.filters.named_loci import MAX_LOCI
from abcrf_local.popgen.formulas import Evaluate
from abcrf_local.popgen.markers.base import MarkerSet, Patterned, describe_missing
from abcrf_local.popgen.markers.locus_rates import check_rate, locus_values
from abcrf_local.popgen.markers.microsatellite.options import (
    Locus,
    MicrosatelliteOptions,
    MutationModel,
)
from abcrf_local.popgen.markers.microsatellite.reading import read_microsatellites
from abcrf_local.popgen.markers.microsatellite.scoring import score_alleles
from abcrf_local.popgen.markers.microsatellite.statistics import MicrosatelliteStatistics
from abcrf_local.popgen.sampled import Sampled
from abcrf_local.popgen.setup import Setup
from abcrf_local.popgen.statistics.errors import microsatellite_fis
from abcrf_local.popgen.statistics.sets import Statistics, choose_statistics

_RATES = list(MutationModel.model_fields)
_FIRST_GROUP = "1"  # the loci that name no other
_SHORTEST = 40  # bases; the two primers alone are as long
_FOR_SNPS = 10  # loci, which as microsatellites would not all share four alleles


class Microsatellites(MarkerSet):
    """`observed` (loci, individuals, ploidy) holds lengths, and 0 for an absent allele."""

    def __init__(
        self, setup: Setup, sampled: Sampled, names: list[str], observed: np.ndarray | None
    ) -> None:
        super().__init__(setup, sampled)
        markers = setup.markers(MicrosatelliteOptions)
        self.individuals, ploidy = np.bincount(sampled.samples), setup.options.ploidy
        self.cells = [  # of each block's gene copies, in a data set that is laid flat
            block.loci[:, None] * len(sampled.samples) * ploidy + sampled.places(kind, ploidy)
            for block, kind in zip(self.blocks, np.unique(sampled.kinds), strict=True)
        ]
        self.observed = observed
        self.typed = np.arange(ploidy) < sampled.ploidies[sampled.kinds, :, None]
        motifs, ranges = np.full((2, len(names)), [[markers.motif], [markers.range]])
        loci = [markers.loci.get(name, Locus()) for name in names]
        if observed is not None:
            self.typed, lengths = observed > 0, [each[each > 0] for each in observed]
            if "motif" not in markers.model_fields_set:
                motifs = infer_motifs(lengths, markers.motif)
        self.motifs = np.array([each.motif or motifs[i] for i, each in enumerate(loci)])
        if observed is not None and "range" not in markers.model_fields_set:
            ranges = np.maximum(ranges, [*map(states_spanned, lengths, self.motifs)])
        self.ranges = np.array([each.range or ranges[i] for i, each in enumerate(loci)])
        self.longest = 1 + (self.ranges - 1) * self.motifs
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
        offered = {
            name: partial(self._moments, name == "diyabc") for name in ("microsatellite", "diyabc")
        }
        if self.errors and setup.options.ploidy == 2:
            offered["fis"] = partial(microsatellite_fis, setup.sample_names, self.individuals)
        self.statistics = choose_statistics(setup, offered)

    def _moments(self, diyabc: bool) -> Statistics:
        """Each group of loci has its own."""
        samples, groups = self.setup.sample_names, {}
        for group, loci in self.members.items():
            label = group if len(self.members) > 1 else ""
            if diyabc:  # its names always hold a group, for which a set's name stands
                label = "_".join(filter(None, [self.setup.name, label])) or group
            motifs = self.motifs[loci]
            moments = MicrosatelliteStatistics(samples, self.individuals, motifs, label, diyabc)
            groups[moments] = loci
        if len(groups) == 1:
            return Statistics(moments.names, moments)
        return Statistics(
            [name for each in groups for name in each.names],
            lambda data: np.concatenate([each(data[loci]) for each, loci in groups.items()]),
        )

    @classmethod
    def planned(cls, setup: Setup) -> Self:
        markers = setup.markers(MicrosatelliteOptions)
        sampled = Sampled.stated(setup, markers.count or len(markers.loci) or None)
        count = len(sampled.kinds)
        if not len(markers.loci) <= count <= MAX_LOCI:
            raise setup.fault(
                "markers.count", f"give {len(markers.loci) or 1} to {MAX_LOCI:,} loci"
            )
        names = [*markers.loci, *[""] * (count - len(markers.loci))]
        return cls(setup, sampled, names, None)

    @classmethod
    def read(cls, setup: Setup, path: Path) -> Self:
        data = read_microsatellites(setup, path)
        marker_set = cls(setup, data.sampled, data.loci, data.alleles)
        marker_set.filter_report, marker_set.locus_names = data.report, data.loci
        marker_set._refuse_codes(data.loci, path)
        marker_set._check_lengths(data.loci, path)
        return marker_set

    def _refuse_codes(self, names: list[str], path: Path) -> None:
        """Alleles that are only numbered would pass for a narrow range, as after a bottleneck."""
        markers = self.setup.markers(MicrosatelliteOptions)
        alleles = [np.unique(each[each > 0]) for each in self.observed]
        start, n_starting = Counter(each[0] for each in alleles).most_common(1)[0]
        counts_up = n_starting > max(len(alleles) / 2, 2)  # as from 101 at every locus
        stated = markers.motif if "motif" in markers.model_fields_set else None
        coded = [
            name
            for name, own in zip(names, alleles, strict=True)
            if (markers.loci.get(name, Locus()).motif or stated) != 1
            and (own[0] < _SHORTEST or (counts_up and own[0] == start))
            and 2 * np.sum(np.diff(own) == 1) >= max(len(own) - 1, 1)
        ]
        codes = np.unique(np.concatenate(alleles))
        if (
            len(codes) <= 4
            and len(alleles) >= _FOR_SNPS
            and max(map(len, alleles)) <= 3
            and stated != 1
        ):
            cause = f"{path} holds SNPs, since all its alleles are {listing(codes)}"
            raise self.setup.fault("markers.type", f"{cause}; write `snp` here")
        if coded:
            raise self.setup.fault(
                "markers.motif",
                f"the alleles of {listing(coded, 5)} in {path} seem to be numbered, and the "
                "stepwise model needs their lengths; export the lengths in bases or, if these "
                "are numbers of repeats, write 1 here. For SNPs, write `type: snp`",
            )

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
        if "motif" not in self.setup.markers(MicrosatelliteOptions).model_fields_set:
            sizes, counts = np.unique(self.motifs, return_counts=True)
            found = listing(
                f"{size} bases at {n} loci" for size, n in zip(sizes, counts, strict=True)
            )
            self.filter_report.note("motifs", f"motifs, by the alleles' spacing: {found}")
        if off_motif:
            self.filter_report.doubt(
                "off-motif",
                f"many alleles of {listing(off_motif, 5)} do not differ by whole repeats; check "
                "that they are lengths in bases, and check `markers.motif`",
            )

    def check(self, value: Evaluate) -> None:
        super().check(value)
        for rates in self.rates.values():
            for key, rate in zip(_RATES, rates, strict=True):
                check_rate(key, rate, value)

    def simulate(self, ancestry: Ancestry, value: Evaluate, rng: Generator) -> np.ndarray:
        drawn = np.zeros((len(_RATES), len(self.motifs)))
        for group, members in self.members.items():
            for row, rate in enumerate(self.rates[group]):
                if rate:
                    drawn[row][members] = locus_values(rate, value, len(members), rng)
        steps, multistep, indels = drawn[0], drawn[1], drawn[2]
        loci = steps, indels, np.minimum(multistep, 1 - 1e-9), self.motifs, self.longest
        alleles = np.zeros(self.typed.shape, np.int32)
        for block, cells in zip(self.blocks, self.cells, strict=True):
            own = loci if len(self.blocks) == 1 else [each[block.loci] for each in loci]
            alleles.put(cells, ancestry.microsatellites(block, StepwiseLoci(*own)))
        if self.errors:
            alleles = score_alleles(alleles, self.motifs, self.individuals, self.errors, value, rng)
        return alleles * self.typed

    def loci_design(self) -> dict[str, Any]:
        sampled = self.sampled
        typed = sampled.by_sample(self.typed[..., 0])
        full = sampled.by_sample(sampled.ploidies > 0)[sampled.kinds]
        shapes = np.column_stack([self.motifs, self.ranges])
        return {
            "loci": len(self.motifs),
            "motifs": Patterned(listing(np.unique(self.motifs)), shapes),
            "missing_calls": describe_missing(typed, full),
        }


def infer_motifs(lengths: list[np.ndarray], default: int) -> np.ndarray:
    """Each locus's longest motif on which four in five of its different alleles lie.

    Few alleles fit many motifs, so such a locus takes the other loci's usual one if that fits.
    """
    alleles = [np.unique(each) for each in lengths]
    fitting = [
        [motif for motif in range(1, 7) if np.bincount(each % motif).max() >= 0.8 * len(each)]
        for each in alleles
    ]
    clear = [len(each) >= 4 for each in alleles]
    usual = mode([each[-1] for each in compress(fitting, clear)] or [default])
    return np.array(
        [
            usual if not is_clear and usual in motifs else motifs[-1]
            for motifs, is_clear in zip(fitting, clear, strict=True)
        ]
    )


def states_spanned(lengths: np.ndarray, motif: int) -> int:
    """The smallest range that holds these alleles."""
    return -(-int(np.ptp(lengths)) // motif) + 1
