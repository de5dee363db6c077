"""The forward pass of a batch: how many lineages of each population carry the mutation."""

from typing import Any

import numpy as np

from abcrf_local.jit import step, trailing_zeros
from abcrf_local.popgen.engines.batches.batch import (
    ROWS,
    WIDTH,
    TreeBatch,
    largest,
    possible_parents,
)
from abcrf_local.popgen.engines.draws import skip, uint64, uniform_pair
from abcrf_local.popgen.engines.schedule import DRIFT, MIGRATE, Schedule


@step
def _branch(batch: TreeBatch, held: np.ndarray, derived: np.ndarray) -> None:
    """Pólya's urn, two draws at a time."""
    lanes = batch.lanes
    for lane in range(WIDTH):
        lanes.steps[lane] = lanes.children[lane] - held[lane] if derived[lane] > 0 else 0.0
    for done in range(0, largest(lanes.steps), 2):
        start = skip(batch.seed, WIDTH)
        for lane in range(WIDTH):
            first, second = uniform_pair(start, lane)
            size, count, end = held[lane] + done, derived[lane], lanes.children[lane]
            count += 1.0 if (first * size < count) & (size < end) else 0.0
            count += 1.0 if (second * (size + 1) < count) & (size + 1 < end) else 0.0
            derived[lane] = count


@step
def _inherit(batch: TreeBatch, seed: int, held: np.ndarray, derived: np.ndarray) -> None:
    """A Wright-Fisher generation, from the words that the backward pass drew.

    Their first halves say again whether a child has a new parent, which is a random one of those
    left. Their second halves say whether its parent is derived.
    """
    lanes, batch.earlier_seed[0] = batch.lanes, seed
    for lane in range(WIDTH):
        changes = (lanes.children[lane] > held[lane]) & (derived[lane] > 0)
        lanes.steps[lane] = lanes.children[lane] if changes else 0.0
        lanes.parents[lane] = lanes.derived_parents[lane] = lanes.derived_children[lane] = 0.0
    for child in range(largest(lanes.steps)):
        start = skip(batch.earlier_seed, WIDTH)
        for lane in range(WIDTH):
            first, second = uniform_pair(start, lane)
            taken, marked = lanes.parents[lane], lanes.derived_parents[lane]
            is_new, others = first * lanes.copies[lane] >= taken, (derived[lane], held[lane])
            among, of = (others[0] - marked, others[1] - taken) if is_new else (marked, taken)
            inherits = (child < lanes.steps[lane]) & (second * of < among)
            lanes.parents[lane] = taken + (1.0 if is_new else 0.0)
            lanes.derived_parents[lane] = marked + (1.0 if is_new & inherits else 0.0)
            lanes.derived_children[lane] += 1.0 if inherits else 0.0
    for lane in range(WIDTH):
        derived[lane] = lanes.derived_children[lane] if lanes.steps[lane] else derived[lane]


@step
def _drift(schedule: Schedule, batch: TreeBatch, todo: Any, row: int) -> None:
    lanes, record, final = batch.lanes, batch.records[row], batch.trace[row]
    held, derived, size = batch.held[todo.population], batch.derived[todo.population], todo["size"]
    for lane in range(WIDTH):
        here, among = lanes.mutated_record[lane] == row, lanes.mutated_among[lane]
        held[lane], derived[lane] = (among, 1.0) if here else (held[lane], derived[lane])
        lanes.children[lane] = final[lane]
    if record.is_generation:
        for lane in range(WIDTH):
            lanes.copies[lane] = possible_parents(schedule, size, lanes.ploidy[lane])
        _inherit(batch, record.seed, held, derived)
    else:
        _branch(batch, held, derived)
    for lane in range(WIDTH):
        held[lane] = lanes.children[lane]


@step
def _move_back(batch: TreeBatch, todo: Any, count: np.ndarray) -> None:
    """A hypergeometric draw: of the lineages that move, or of the others if those are fewer."""
    lanes, held, derived = batch.lanes, batch.held[todo.target], batch.derived[todo.target]
    for lane in range(WIDTH):
        fewer = min(count[lane], held[lane] - count[lane])
        lanes.steps[lane], lanes.staying[lane] = fewer if derived[lane] > 0 else 0.0, derived[lane]
    for taken in range(largest(lanes.steps)):
        start = skip(batch.seed, WIDTH)
        for lane in range(WIDTH):
            is_derived = uniform_pair(start, lane)[0] * (held[lane] - taken) < lanes.staying[lane]
            lanes.staying[lane] -= 1.0 if is_derived & (taken < lanes.steps[lane]) else 0.0
    for lane in range(WIDTH):
        undrawn = lanes.staying[lane]
        lanes.moving[lane] = derived[lane] - undrawn if 2 * count[lane] <= held[lane] else undrawn
        held[lane] -= count[lane]
        derived[lane] -= lanes.moving[lane]
    for lane in range(WIDTH):
        batch.held[todo.population, lane] += count[lane]
        batch.derived[todo.population, lane] += lanes.moving[lane]


@step
def _migrate_back(batch: TreeBatch, sizes: np.ndarray, row: int) -> None:
    """One event, and then the wait before it, on which the mutation may fall."""
    lanes, events, start = batch.lanes, batch.trace[row], skip(batch.seed, WIDTH)
    held, derived = batch.held, batch.derived
    for lane in range(WIDTH):
        lanes.draw[lane], lanes.position[lane] = uniform_pair(start, lane)
    acting = mutating = uint64(0)  # a bit for each lane
    for lane in range(uint64(WIDTH)):
        acting |= uint64(events[lane] >= 0) << lane
        mutating |= uint64(lanes.mutated_record[lane] == row) << lane
    while acting:
        lane, acting = trailing_zeros(acting), acting & (acting - uint64(1))
        actor, source = divmod(uint64(events[lane]), uint64(ROWS))
        is_derived = lanes.draw[lane] * held[source, lane] < derived[source, lane]
        held[source, lane] -= source != actor
        derived[source, lane] -= is_derived & (source != actor)
        held[actor, lane] += 1
        derived[actor, lane] += is_derived
    while mutating:
        lane, mutating = trailing_zeros(mutating), mutating & (mutating - uint64(1))
        position, population = lanes.position[lane] * lanes.mutated_among[lane], -1
        while position > 0:
            population += 1
            position -= held[population, lane] * (sizes[population] > 0)
        derived[population, lane] = 1


@step
def replay(schedule: Schedule, batch: TreeBatch) -> None:
    for row in range(batch.lanes.records - 1, -1, -1):
        todo = schedule.instructions[batch.records[row].instruction]
        if todo.kind == DRIFT:
            _drift(schedule, batch, todo, row)
        elif todo.kind == MIGRATE:
            _migrate_back(batch, schedule.sizes[todo.target], row)
        else:
            _move_back(batch, todo, batch.trace[row])
