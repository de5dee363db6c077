"""A demography as the kernels read it, and the rules that single and batched genealogies share."""

from typing import NamedTuple

import numpy as np

from abcrf_local.jit import inlined, step
from abcrf_local.popgen.demography.among_loci import LEAST_SIZE
from abcrf_local.popgen.engines.draws import locus_factor, uint64

# Instructions of a schedule.
DRIFT, MIGRATE, MOVE, PULSE = range(4)
# How generations are treated.
GENERATIONS = "continuous", "auto", "diyabc"
CONTINUOUS, DISCRETE, DIYABC = range(3)

INSTRUCTION = np.dtype(
    [(name, np.int64) for name in ("kind", "population", "target")]
    + [(name, np.float64) for name in ("duration", "size", "growth", "proportion")]
)


class Schedule(NamedTuple):
    """A demography as instructions. The target of MIGRATE is its row in the last five arrays.

    Sizes count individuals, each of whom adds `ploidy` gene copies.
    """

    instructions: np.ndarray
    generations: int
    ploidy: float
    factors: np.ndarray  # the fields of a `Factor` for size, and of one for migration
    sizes: np.ndarray  # (periods, populations); 0 outside the migration
    growth: np.ndarray  # (periods, populations)
    sources: np.ndarray  # int64 (periods, populations, most sources + 1), filled up with itself
    reached: np.ndarray  # the same shape: the rates from those sources, accumulated
    leaving: np.ndarray  # (periods, populations): their sum


@inlined
def diyabc_is_discrete(lineages_per_individual: float, duration: float) -> bool:
    if duration <= 30:
        return lineages_per_individual >= 0.0031 * duration**2 - 0.053 * duration + 0.7197
    return lineages_per_individual >= (0.033 * duration + 1.7 if duration <= 100 else 0.5)


@inlined
def generations_matter(held: float, copies: float) -> bool:
    return (copies < 100) | (copies < 8 * held)


@inlined
def source_at(schedule: Schedule, period: int, actor: int, factor: float, position: float) -> int:
    """The source at `position` among the rates of one lineage; past them all, `actor` itself."""
    at, row, place = uint64(period), uint64(actor), uint64(0)
    for each in range(uint64(schedule.sources.shape[2] - 1)):
        place += uint64(schedule.reached[at, row, each] * factor <= position)
    return schedule.sources[at, row, place]


@step
def draw_factors(schedule: Schedule, seed: np.ndarray) -> tuple[float, float]:
    """A locus's ploidy and migration, each times its own factor."""
    size, flow = schedule.factors[0], schedule.factors[1]
    factor = locus_factor(seed, size[0], size[1], size[2], size[3])
    ploidy = schedule.ploidy * max(factor, LEAST_SIZE)
    return ploidy, locus_factor(seed, flow[0], flow[1], flow[2], flow[3])
