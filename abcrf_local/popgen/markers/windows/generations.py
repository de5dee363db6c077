"""A demography's most recent events, moved to whole generations for the Wright-Fisher model.

Step g leads from the individuals of time g to their parents. In it msprime first migrates the
lineages, then applies the events of time g + 1/2, and then draws the parents. So a step's sizes are
set within it, and its migration in the step before.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msprime
import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.demography.events import (
    Demography,
    Event,
    MassMigration,
    MigrationRateChange,
    Sampling,
    SizeChange,
)

MAX_SIZE = 1e6  # a step takes time in proportion to the size, and such a population hardly drifts
_LATER = 1e-6  # generations, so that an event finds the lineages that the recent steps have left
_GRAIN = 2.0**-40  # of chances, so that they add up exactly: msprime refuses any sum over 1


def divide(demography: Demography, n_steps: int) -> tuple[list[Event], Demography]:
    """The events of the first steps, at whole times; and the demography that takes over."""
    recent, older = [], []
    time, moved = 0, -1
    for event in demography.events:
        time = max(time, math.floor(event.time + 0.5))
        if isinstance(event, MassMigration):
            moved = time
        elif isinstance(event, Sampling):
            time = max(time, moved + 1)  # a move that came first must not reach the sample
        if time >= n_steps:
            older.append(replace(event, time=max(event.time, n_steps + _LATER)))
            continue
        recent.append(replace(event, time=time))
        if isinstance(event, MassMigration):
            older.append(replace(event, proportion=0.0))  # it may still end a population
        elif not isinstance(event, Sampling):
            older.append(event)
    return recent, replace(demography, events=tuple(older))


def in_steps(
    demography: Demography, recent: list[Event], ploidy: float, n_steps: int
) -> msprime.Demography:
    """Of diploids. `ploidy` converts the demography's sizes to gene copies."""
    drift = [_drift(demography, each, n_steps) for each in range(len(demography.names))]
    sizes = np.rint(np.clip(ploidy / 2 / np.array(drift), 1, MAX_SIZE))
    moves = _moves(demography.names, recent, n_steps)
    converted = msprime.Demography.isolated_model(sizes[:, 0])
    converted.migration_matrix = moves[0]
    for population, step in np.argwhere(np.diff(sizes)).tolist():
        size = sizes[population, step + 1]
        converted.add_population_parameters_change(
            step + 1.5, initial_size=size, population=population
        )
    for step, population, source in np.argwhere(np.diff(moves, axis=0)).tolist():
        rate = moves[step + 1, population, source]
        converted.add_migration_rate_change(step + 0.5, rate=rate, source=population, dest=source)
    converted.sort_events()
    return converted


def _moves(names: Sequence[str], recent: list[Event], n_steps: int) -> np.ndarray:
    """A lineage's chance of going elsewhere: (steps, populations, sources).

    A step's splits and pulses come before its migration. msprime would put them after, so both
    are given to it as migration.
    """
    same = np.eye(len(names))
    moved, rates = np.tile(same, (n_steps, 1, 1)), np.zeros((n_steps, *same.shape))
    for event in recent:
        match event:
            case MassMigration(time, population, source, proportion):
                leaving = proportion * moved[int(time), :, population]
                moved[int(time), :, population] -= leaving
                moved[int(time), :, source] += leaving
            case MigrationRateChange(time, population, source, rate):
                rates[int(time) :, population, source] = rate
    staying = 1 - rates.sum(axis=2, keepdims=True)
    if staying.min() < -_GRAIN:
        name = names[staying.min(axis=0).argmin()]
        raise InputError(f"migrants would replace more than all of {name}; lower their rates")
    reached = (moved @ (rates + same * staying.clip(0))).cumsum(axis=2)
    return np.diff(np.rint(reached / _GRAIN) * _GRAIN, axis=2, prepend=0) * (1 - same)


def _drift(demography: Demography, population: int, n_steps: int) -> np.ndarray:
    """The mean of 1/size in each step, so that even a bottleneck within one keeps its strength."""
    starts, sizes, growths = np.array(list(_epochs(demography, population))).T
    knots = np.union1d(np.arange(n_steps + 1), starts[starts < n_steps])
    middles = (knots[1:] + knots[:-1]) / 2
    epochs = (starts.searchsorted(middles) - 1).clip(0)
    logs = sizes[epochs] - growths[epochs] * (middles - starts[epochs]).clip(0)
    return np.bincount(knots[:-1].astype(int), np.diff(knots) * np.exp(-logs.clip(-50, 50)))


def _epochs(demography: Demography, population: int) -> Iterator[tuple[float, float, float]]:
    """Each one's most recent time, the logarithm of the size then, and its growth."""
    start = size = growth = 0.0
    for event in demography.events:
        if isinstance(event, SizeChange) and event.population == population:
            reached = size - growth * (event.time - start)
            size = reached if event.size is None else math.log(event.size)
            start, growth = event.time, event.growth
            yield start, size, growth
