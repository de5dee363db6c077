"""A history as a tree: its branches, and the samples that descend from each.

A set of samples is a number, with one bit for each in the config's order.
"""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from numpy.random import Generator

from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.demography.history import History


class Branch(NamedTuple):
    """A population between two of the times at which it is sampled or founds another."""

    population: str
    until: float
    since: float
    size: float  # at `until`
    sampled: int  # the samples that are taken from it at `until`

    @property
    def length(self) -> float:
        return self.since - self.until


def branches(history: History) -> Iterator[Branch]:
    cuts = {name: {history.until[name], history.since[name]} for name in history.names}
    sampled: dict[tuple[str, float], int] = {}
    for number, (_, name, time) in enumerate(history.samples):
        sampled[name, time] = sampled.get((name, time), 0) | 1 << number
        cuts[name].add(time)
    for move in history.moves:
        if move.step.kind != "pulse":
            cuts[move.source].add(move.until)
    for name, times in cuts.items():
        for until, since in pairwise(sorted(times)):
            yield Branch(
                name, until, since, history.size_at(name, until), sampled.get((name, until), 0)
            )


def descendants(
    demography: past.Demography, rng: Generator | None = None
) -> Iterator[tuple[float, list[int]]]:
    """From each time on, the samples whose lineages each population holds.

    Where ancestry divides, they follow its greater part or, with `rng`, any part by its share.
    """
    held = [0] * len(demography.names)
    for time, tied in groupby(demography.events, attrgetter("time")):
        for event in tied:
            if isinstance(event, past.Sampling):
                held[event.population] |= 1 << event.index
            elif isinstance(event, past.MassMigration) and event.proportion > (
                rng.random() if rng else 0.5
            ):
                held[event.source] |= held[event.population]
                held[event.population] = 0
        yield time, held.copy()


def clades(demography: past.Demography, n_samples: int, rng: Generator | None = None) -> list[int]:
    """Those of two samples or more, short of all, filled up with zeros to `n_samples` − 2."""
    found = {each for _, held in descendants(demography, rng) for each in held}
    proper = sorted(each for each in found if 1 < each.bit_count() < n_samples)
    return proper + [0] * (n_samples - 2 - len(proper))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * math.exp(rng.random() * math.log(high / low))
