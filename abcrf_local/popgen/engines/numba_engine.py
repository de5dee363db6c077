"""The Numba coalescent: any demography, for loci without recombination."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.demography.events import Demography
from abcrf_local.popgen.engines import lineages
from abcrf_local.popgen.engines.batches import batch
from abcrf_local.popgen.engines.batches import snps as batched
from abcrf_local.popgen.engines.draws import new_seed
from abcrf_local.popgen.engines.engine import (
    Engine,
    SnpRequest,
    StepwiseLoci,
    empty_trees,
    no_snp_found,
    spacings_of,
    too_many_mutations,
)
from abcrf_local.popgen.engines.lineages import MAX_ROOM, Schedule, Workspace
from abcrf_local.popgen.engines.mutations import Trees

_FIRST_ROOM = 2**12


class NumbaEngine(Engine):
    max_tries = lineages.MAX_TRIES

    def __init__(self, ploidy: float, generations: str = "auto", batches: bool = True) -> None:
        super().__init__(ploidy)
        self.batches = batches
        self.generations = lineages.GENERATIONS.index(generations)
        self.room = _FIRST_ROOM  # grows to what the data sets need; results do not depend on it
        self.latest: list[tuple[Demography, Schedule]] = []  # a data set may ask repeatedly

    def snps(
        self, demography: Demography, request: SnpRequest, survey: np.ndarray, rng: Generator
    ) -> np.ndarray:
        counts, before = np.empty_like(request.copies), survey.item()
        schedule = self._schedule(demography)

        def attempt(schedule: Schedule, work: Workspace) -> int:
            survey[0] = before
            return lineages.simulate_snps(schedule, work, request, survey[0], counts)

        def attempt_batches(seed: np.ndarray) -> int:
            survey[0] = before
            work = batch.Batch.of_size(seed, len(demography.names), request, self.room)
            return batched.simulate_snps(schedule, work, request, survey[0], counts)

        if self.batches and batched.can_run(schedule):
            self._find_room(attempt_batches, new_seed(rng), batch.MAX_ROOM)
        else:
            self._run(demography, request.copies.max(axis=0), rng, attempt)
        return counts

    def sequences(
        self,
        demography: Demography,
        copies: np.ndarray,
        lengths: np.ndarray,
        mutation_rate: float | np.ndarray,
        recombination_rate: float,
        rng: Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        assert not recombination_rate
        spacings = spacings_of(mutation_rate * lengths)
        ends = np.empty(len(lengths), np.int64)
        counts = np.empty(0)

        def attempt(schedule: Schedule, work: Workspace) -> int:
            nonlocal counts
            counts = np.zeros((work.parents.size, len(copies)), np.int32)
            return lineages.simulate_sequences(schedule, work, copies, spacings, counts, ends)

        self._run(demography, copies, rng, attempt)
        return counts[1 : ends[-1] + 1], np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))

    def microsatellites(
        self, demography: Demography, copies: np.ndarray, loci: StepwiseLoci, rng: Generator
    ) -> np.ndarray:
        spacings, stepwise = loci.for_kernels()
        alleles = np.empty((len(spacings), copies.sum()), np.int32)
        arguments = {"sampled": copies, "spacings": spacings, "stepwise": stepwise}
        attempt = partial(lineages.simulate_microsatellites, **arguments, alleles=alleles)
        self._run(demography, copies, rng, attempt)
        return alleles

    def trees(
        self, demography: Demography, copies: np.ndarray, count: int, rng: Generator
    ) -> Trees:
        trees = empty_trees(count, int(copies.sum()))
        clocks = np.empty(len(demography.names) + len(copies))
        attempt = partial(lineages.simulate_trees, sampled=copies, clocks=clocks, trees=trees)
        self._run(demography, copies, rng, attempt)
        return trees

    def _run(
        self,
        demography: Demography,
        copies: np.ndarray,
        rng: Generator,
        attempt: Callable[[Schedule, Workspace], int],
    ) -> None:
        schedule, n_populations = self._schedule(demography), len(demography.names)
        self.room = max(self.room, 4 * (sum(copies.tolist()) + n_populations + len(copies)))

        def in_workspace(seed: np.ndarray) -> int:
            return attempt(schedule, Workspace.of_size(seed, n_populations, copies, self.room))

        self._find_room(in_workspace, new_seed(rng), MAX_ROOM)

    def _schedule(self, demography: Demography) -> Schedule:
        if not self.latest or self.latest[0][0] is not demography:
            self.latest[:] = [(demography, _Scheduler(demography).schedule(self.generations))]
        return self.latest[0][1]._replace(ploidy=float(self.ploidy))

    def _find_room(self, attempt: Callable[[np.ndarray], int], seed: np.ndarray, most: int) -> None:
        """Repeat from the same seed with more room, so that long genealogies are not lost."""
        while True:
            self.room = min(self.room, most)
            outcome = attempt(seed)
            if outcome == lineages.DONE:
                return
            if outcome == lineages.NO_SNP:
                raise no_snp_found(self.max_tries)
            if self.room == most:
                self.room = _FIRST_ROOM
                raise too_many_mutations(most)
            self.room *= 2


def _by_source(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The last three arrays of a `Schedule`, from `rates` (periods, populations, sources)."""
    if not len(rates):
        return rates.astype(np.int64), rates, rates[:, 0].copy()
    width = np.count_nonzero(rates, axis=2).max() + 1
    order = np.argsort(rates == 0, axis=2, kind="stable")[..., :width]
    listed = np.take_along_axis(rates, order, axis=2)
    sources = np.where(listed > 0, order, np.arange(rates.shape[1])[:, None])
    return sources, listed.cumsum(axis=2), listed.sum(axis=2)


class _Scheduler:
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
            np.array(self.instructions, lineages.INSTRUCTION),
            generations,
            1.0,
            np.array([self.demography.size_factor, self.demography.migration_factor]),
            sizes.reshape(-1, count),
            growth.reshape(-1, count),
            *_by_source(rates.reshape(-1, count, count)),
        )

    def _move(self, population: int, source: int, proportion: float, pulse: bool = False) -> None:
        kind = lineages.PULSE if pulse else lineages.MOVE
        self.instructions.append((kind, population, source, 0, 0, 0, proportion))

    def _drift_to(self, time: float, population: int) -> None:
        duration, size = time - self.clocks[population], self.sizes[population]
        if duration > 0 and size:
            growth = self.growth[population]
            self.instructions.append((lineages.DRIFT, population, 0, duration, size, growth, 0))
        self._advance(time, population)

    def _migrate_to(self, time: float) -> None:
        if not self.rates or not (duration := time - self.clocks[next(iter(self.rates))[0]]) > 0:
            return
        linked = {population for pair in self.rates for population in pair}
        self.instructions.append((lineages.MIGRATE, 0, len(self.periods), duration, 0, 0, 0))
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
