"""From dated events to the instructions that the kernels follow."""

import math

import numpy as np

from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines.schedule import DRIFT, INSTRUCTION, MIGRATE, MOVE, PULSE, Schedule


def _by_source(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last three arrays of a `Schedule`, from `rates` (periods, populations, sources)."""
    if not len(rates):
        return rates.astype(np.int64), rates, rates[:, 0].copy()
    width = np.count_nonzero(rates, axis=2).max() + 1
    order = np.argsort(rates == 0, axis=2, kind="stable")[..., :width]
    listed = np.take_along_axis(rates, order, axis=2)
    sources = np.where(listed > 0, order, np.arange(rates.shape[1])[:, None])
    return sources, listed.cumsum(axis=2), listed.sum(axis=2)


class Scheduler:
    """Turns a demography into instructions.

    A population drifts in one stretch between the events that affect it, whatever the others do.
    Only those that exchange migrants advance together.
    """

    def __init__(self, demography: Demography) -> None:
        self.demography = demography
        count = len(demography.names)
        self.clocks = [0.0] * count
        self.sizes = [0.0] * count  # 0 while a population does not exist
        self.growth = [0.0] * count
        self.rates: dict[tuple[int, int], float] = {}
        self.instructions: list[tuple[int, int, int, float, float, float, float]] = []
        self.periods: list[tuple[list[float], list[float], np.ndarray]] = []

    def schedule(self, generations: int) -> Schedule:
        count = len(self.clocks)
        for event in self.demography.events:
            population = event.population
            self._migrate_to(event.time)
            self._drift_to(event.time, population)
            match event:
                case past.Sampling():
                    self._move(count + event.index, population, 1.0)
                case past.SizeChange():
                    if event.size is not None:
                        self.sizes[population] = event.size
                    self.growth[population] = event.growth
                case past.MassMigration():
                    self._drift_to(event.time, event.source)
                    self._move(population, event.source, event.proportion, event.pulse)
                    if event.founding:
                        self.sizes[population] = 0.0
                case past.MigrationRateChange(rate=0):
                    del self.rates[population, event.source]
                case past.MigrationRateChange():
                    self._drift_to(event.time, event.source)
                    self.rates[population, event.source] = event.rate
        self._migrate_to(math.inf)
        for population in range(count):
            self._drift_to(math.inf, population)
        sizes, growth, rates = (np.array([each[i] for each in self.periods]) for i in range(3))
        return Schedule(
            np.array(self.instructions, INSTRUCTION),
            generations,
            1.0,
            np.array([self.demography.size_factor, self.demography.migration_factor]),
            sizes.reshape(-1, count),
            growth.reshape(-1, count),
            *_by_source(rates.reshape(-1, count, count)),
        )

    def _move(self, population: int, source: int, proportion: float, pulse: bool = False) -> None:
        kind = PULSE if pulse else MOVE
        self.instructions.append((kind, population, source, 0, 0, 0, proportion))

    def _drift_to(self, time: float, population: int) -> None:
        duration, size = time - self.clocks[population], self.sizes[population]
        if duration > 0 and size:
            growth = self.growth[population]
            self.instructions.append((DRIFT, population, 0, duration, size, growth, 0))
        self._advance(time, population)

    def _migrate_to(self, time: float) -> None:
        if not self.rates or not (duration := time - self.clocks[next(iter(self.rates))[0]]) > 0:
            return
        linked = {population for pair in self.rates for population in pair}
        self.instructions.append((MIGRATE, 0, len(self.periods), duration, 0, 0, 0))
        rates = np.zeros((len(self.clocks), len(self.clocks)))
        for pair, rate in self.rates.items():
            rates[pair] = rate
        sizes = [each * (index in linked) for index, each in enumerate(self.sizes)]
        self.periods.append((sizes, self.growth.copy(), rates))
        for population in linked:
            self._advance(time, population)

    def _advance(self, time: float, population: int) -> None:
        if self.growth[population] and self.sizes[population] and time < math.inf:
            change = -self.growth[population] * (time - self.clocks[population])
            logarithm = math.log(self.sizes[population]) + change
            self.sizes[population] = math.exp(min(max(logarithm, -300), 300))
        self.clocks[population] = time
