"""The forward pass: a trace replayed on alleles, on the nodes of a tree, or on one SNP."""

from typing import Any

import numpy as np

from abcrf_local.jit import step
from abcrf_local.popgen.engines.draws import (
    below,
    exponential,
    hypergeometric,
    int64,
    is_derived,
    uint64,
)
from abcrf_local.popgen.engines.lineages.workspace import COALESCED, JOINED, MIXED, Workspace
from abcrf_local.popgen.engines.mutations import change_length


@step
def _read(record: Any) -> tuple[int, int, int]:
    return int64(record.what), int64(record.population), int64(record.count)


@step
def _shuffle(work: Workspace, population: int) -> None:
    row = work.alleles[population]
    for last in range(work.held[population] - 1, 0, -1):
        other = below(work.seed, last + 1)
        row[last], row[other] = row[other], row[last]


@step
def _move_back(work: Workspace, population: int, source: int, count: int) -> None:
    into, out_of = work.alleles[population], work.alleles[source]
    at, left = uint64(work.held[population]), work.held[source]
    if count == left:
        for index in range(uint64(count)):
            into[at + index] = out_of[index]
    else:
        for index in range(uint64(count)):
            chosen = below(work.seed, left)
            left -= 1
            into[at + index] = out_of[chosen]
            out_of[chosen] = out_of[uint64(left)]
    work.held[population] += count
    work.held[source] -= count


@step
def _mutate(work: Workspace, allele: int, stepwise: Any) -> int:
    """A change of length, by a STEPWISE record; without one, a new allele under infinite sites."""
    if stepwise is None:
        work.counters.mutations += 1
        new = min(work.counters.mutations, work.parents.size - 1)
        work.parents[new] = allele
        return new
    return change_length(work.seed, allele, stepwise)


@step
def replay(work: Workspace, root: int, spacing: float, stepwise: Any) -> None:
    """The forward pass, with a mutation per `spacing` of branch length on average."""
    for population in range(work.held.size):
        work.alleles[population, 0] = root
    cursor = uint64(work.counters.lengths)
    next_mutation = work.lengths[cursor] - spacing * exponential(work.seed)
    for index in range(work.counters.records - 1, -1, -1):
        what, population, count = _read(work.records[index])
        row, held = work.alleles[population], work.held[population]
        if what == COALESCED:
            final = held + count
            while True:
                cursor -= uint64(1)
                while next_mutation > work.lengths[cursor]:
                    chosen = below(work.seed, held)
                    row[chosen] = _mutate(work, row[chosen], stepwise)
                    next_mutation -= spacing * exponential(work.seed)
                if held == final:
                    break
                row[uint64(held)] = row[below(work.seed, held)]
                held += 1
            work.held[population] = held
        elif what == JOINED:
            row[held] = row[below(work.seed, count)]
            work.held[population] = held + 1
        elif what == MIXED:
            _shuffle(work, population)
        else:
            _move_back(work, population, what, count)


@step
def _branch(
    work: Workspace,
    population: int,
    among: int,
    now: float,
    parents: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """One of a population's first `among` lineages ends, and two new nodes begin."""
    row, chosen = work.alleles[population], below(work.seed, among)
    first = 2 * work.counters.lineages - 1
    lengths[row[chosen]] += now
    for node in (first, first + 1):
        parents[node], lengths[node] = row[chosen], -now
    row[chosen], row[work.held[population]] = first, first + 1
    work.held[population] += 1
    work.counters.lineages += 1


@step
def replay_tree(
    work: Workspace, clocks: np.ndarray, parents: np.ndarray, lengths: np.ndarray
) -> None:
    """The forward pass, with nodes for alleles. Each population has a clock, and the length of a
    branch that still grows is what `lengths` holds plus the clock of its population.
    """
    for population in range(work.held.size):
        work.alleles[population, 0] = clocks[population] = 0
    cursor = work.counters.lengths
    for index in range(work.counters.records - 1, -1, -1):
        what, population, count = _read(work.records[index])
        if what == COALESCED:
            for left in range(count, -1, -1):
                held, cursor = work.held[population], cursor - 1
                clocks[population] += (work.lengths[cursor + 1] - work.lengths[cursor]) / max(
                    held, 1
                )
                if left:
                    _branch(work, population, held, clocks[population], parents, lengths)
        elif what == JOINED:
            _branch(work, population, count, clocks[population], parents, lengths)
        elif what == MIXED:
            _shuffle(work, population)
        else:
            _move_back(work, population, what, count)
            for place in range(work.held[population] - count, work.held[population]):
                lengths[work.alleles[population, place]] += clocks[what] - clocks[population]
    parents[0] = lengths[0] = 0
    for node in range(lengths.size):
        lengths[node] = max(lengths[node], 0.0)  # against rounding


@step
def collect(work: Workspace, alleles: np.ndarray) -> None:
    """The sampled alleles, in random order within each sample."""
    column = 0
    for row in range(work.unrecorded.size, work.held.size):
        _shuffle(work, row)
        for index in range(work.held[row]):
            alleles[column] = work.alleles[row, index]
            column += 1


@step
def _descendants(seed: np.ndarray, derived: int, held: int, final: int) -> int:
    """Pólya's urn: the derived lineages once `held` have branched into `final`."""
    if derived == 0 or derived == held:
        return final if derived else 0
    for size in range(held, final):
        derived += is_derived(seed, derived, size)
    return derived


@step
def replay_snp(work: Workspace, position: float) -> None:
    """The forward pass, with one mutation at `position` along the branch length."""
    for population in range(work.held.size):
        work.derived[population] = 0
    cursor = work.counters.lengths
    parents = derived_parents = int64(0)
    for index in range(work.counters.records - 1, -1, -1):
        what, population, count = _read(work.records[index])
        held, derived = work.held[population], work.derived[population]
        if what == COALESCED:
            final, last = held + count, cursor - count - 1
            if work.lengths[last] < position <= work.lengths[cursor]:
                while position <= work.lengths[cursor - 1]:
                    cursor -= 1
                    held += 1
                derived = 1
            derived, held, cursor = _descendants(work.seed, derived, held, final), final, last
        elif what == MIXED:
            parents, derived_parents = held, derived
        elif what == JOINED:  # to one of the first `count` parents, in a random order
            derived_parents = hypergeometric(work.seed, derived_parents, parents, count)
            parents = count
            derived += is_derived(work.seed, derived_parents, parents)
            held += 1
        else:
            moved = hypergeometric(work.seed, work.derived[what], work.held[what], count)
            work.derived[what] -= moved
            work.held[what] -= count
            derived, held = derived + moved, held + count
        work.held[population], work.derived[population] = held, derived
