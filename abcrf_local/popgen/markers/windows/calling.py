"""Calling simulated genomes as the data's were called, each individual along its own genome."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from abcrf_local.jit import kernel
from abcrf_local.popgen.engines.draws import below, new_seed
from abcrf_local.popgen.filters.genotypes import MISSING
from abcrf_local.popgen.markers.windows.layout import GenomeLayout, WindowSites
from abcrf_local.popgen.observation.kernels import Chances

_NEIGHBOURS = 8  # observed sites on either side, among which a simulated one takes its pattern


class Patterns(NamedTuple):
    """Which calls were made at some observed sites, and how deeply."""

    places: np.ndarray
    levels: np.ndarray  # uint8 (sites, individuals): ranks of depth, and 0 for a missing call


class GenomeCaller:
    """Gaps and depths are copied from nearby sites, since they come in stretches."""

    def __init__(self, layout: GenomeLayout, samples: np.ndarray, ploidy: int, patterns: Patterns):
        self.layout, self.samples, self.ploidy, self.patterns = layout, samples, ploidy, patterns
        self.sizes = np.bincount(samples)

    def call(self, true: WindowSites, chances: Chances | None, rng: Generator) -> WindowSites:
        """Without `chances` there are no errors, only gaps."""
        windows, places, calls = self._with_false_snps(true, chances, rng) if chances else true
        nearest = self.patterns.places.searchsorted(places)
        first = (nearest - _NEIGHBOURS).clip(0)
        rows = rng.integers(first, (nearest + _NEIGHBOURS).clip(max=len(self.patterns.places)))
        levels = self.patterns.levels.take(rows, axis=0)
        if chances is None:
            return WindowSites(windows, places, np.where(levels > 0, calls, np.int8(MISSING)))
        prone = (rng.random(len(places)) < chances.prone).view(np.uint8)
        minor = np.empty(len(places), np.int64)
        _call(
            calls, levels, prone, self.samples, self.ploidy, chances.at_most, new_seed(rng), minor
        )
        reported = rng.random(len(places)) >= chances.overlooked**minor
        return WindowSites(windows, places[reported], calls.compress(reported, axis=0))

    def _with_false_snps(self, true: WindowSites, chances: Chances, rng: Generator) -> WindowSites:
        """They fall anywhere, runs of homozygosity included, and have one false copy or a few."""
        share = chances.false_snp[-1]
        count = rng.poisson(len(true.places) * share / (1 - share))
        sites = np.repeat(np.arange(count), rng.geometric(1 - chances.recurrence, count))
        samples = chances.false_snp.searchsorted(rng.random(len(sites)) * share)
        carriers = np.cumsum(self.sizes)[samples] - 1 - rng.integers(self.sizes[samples])
        false = np.zeros((count, len(self.samples)), np.int8)
        np.add.at(false, (sites, carriers), 1)
        places = np.append(true.places, rng.integers(*self.layout.bounds(true.windows), count))
        order = places.argsort(kind="stable")
        calls = np.vstack([true.calls, false.clip(max=self.ploidy)])
        return WindowSites(true.windows, places[order], calls.take(order, axis=0))


@kernel
def _call(
    calls: np.ndarray,
    levels: np.ndarray,
    prone: np.ndarray,
    samples: np.ndarray,
    ploidy: int,
    at_most: np.ndarray,
    seed: np.ndarray,
    minor: np.ndarray,
) -> None:
    """Replace genotypes by calls, and count the minor allele. `at_most` is as in `Chances`."""
    certain = at_most[0, 0, 1, 0, 0]  # that a homozygote stays one where nothing is miscalled
    for site in range(len(calls)):
        table, derived, copies = at_most[prone[site]], 0, 0
        for each in range(len(samples)):
            call, level, draw = MISSING, levels[site, each], np.int32(below(seed, certain))
            if level:
                sample, true = np.uint64(samples[each]), np.uint8(calls[site, each])
                call = (draw >= table[sample, level, true, 0]) + (
                    draw >= table[sample, level, true, 1]
                )
                derived, copies = derived + call, copies + ploidy
            calls[site, each] = call
        minor[site] = min(derived, copies - derived)
