"""The kernels of the Numba coalescent.

Lineages within a population are exchangeable, so no tree is built. A backward pass follows only
how many lineages each population holds, and writes down a trace: what happened, and the branch
length in between. A forward pass replays the trace on an array of alleles per population,
choosing at random which lineage each record concerns, and mutates them on the way. For a SNP it
needs only the number of derived alleles in each population. Only linked loci and DNA have it build
the tree.

Each sample is a population of its own, numbered after the real ones, whose lineages move out when
it is taken. The forward pass therefore ends with the sampled alleles in the last rows.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from abcrf_local.jit import inlined, kernel, step
from abcrf_local.popgen.demography.among_loci import LEAST_SIZE
from abcrf_local.popgen.engines.draws import (
    below,
    binomial,
    exponential,
    hypergeometric,
    int64,
    is_derived,
    locus_factor,
    uint64,
    uniform,
)
from abcrf_local.popgen.engines.engine import OUTLYING, PILOT, SnpRequest
from abcrf_local.popgen.engines.mutations import Trees, change_length

# Instructions of a schedule.
DRIFT, MIGRATE, MOVE, PULSE = range(4)
# How generations are treated.
GENERATIONS = "continuous", "auto", "diyabc"
CONTINUOUS, DISCRETE, DIYABC = range(3)
# Outcomes of a kernel.
DONE, NO_ROOM, NO_SNP = range(3)
# Records of a trace. One that is not negative names the population that lineages moved to.
_COALESCED, _JOINED, _MIXED = -1, -2, -3

MAX_ROOM = 2**25  # records in one genealogy's trace, and mutations
MAX_TRIES = 1_000_000  # genealogies for one SNP

INSTRUCTION = np.dtype(
    [(name, np.int64) for name in ("kind", "population", "target")]
    + [(name, np.float64) for name in ("duration", "size", "growth", "proportion")]
)
RECORD = np.dtype([(name, np.int32) for name in ("what", "population", "count")], align=True)
COUNTERS = np.dtype([(name, np.int64) for name in ("records", "lengths", "lineages", "mutations")])
LOCUS = np.dtype([("ploidy", float), ("migration", float)])  # each times the locus's own factor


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


class Workspace(NamedTuple):
    """Everything that the kernels write to, since they allocate nothing."""

    seed: np.ndarray  # uint64 (1,)
    counters: Any  # one record of COUNTERS
    locus: Any  # one record of LOCUS
    held: np.ndarray  # int64 (populations + samples,): lineages in each
    unrecorded: np.ndarray  # float64 (populations,): branch length not yet in the trace
    records: np.ndarray  # RECORD (room,)
    lengths: np.ndarray  # float64 (2 * room,): the branch length so far, from 0, before each event
    derived: np.ndarray  # int64 (populations + samples,): lineages that carry a SNP's mutation
    alleles: np.ndarray  # int32 (populations + samples, gene copies)
    parents: np.ndarray  # int32 (room,): under infinite sites, the allele that each one arose on

    @classmethod
    def of_size(cls, seed: np.ndarray, n_populations: int, copies: np.ndarray, room: int) -> Self:
        n_rows = n_populations + len(copies)
        return cls(
            seed=seed.copy(),
            counters=np.zeros(1, COUNTERS)[0],
            locus=np.zeros(1, LOCUS)[0],
            held=np.zeros(n_rows, np.int64),
            unrecorded=np.zeros(n_populations),
            records=np.empty(room, RECORD),
            lengths=np.empty(2 * room),
            derived=np.empty(n_rows, np.int64),
            alleles=np.empty((n_rows, sum(copies.tolist())), np.int32),
            parents=np.empty(room, np.int32),
        )


# The steps inherit both options: no reference counting, and no calls that copy a workspace.
_kernel: Callable = partial(kernel, _nrt=False, forceinline=True)


@step
def _record(work: Workspace, what: int, population: int, count: int) -> None:
    record = work.records[uint64(work.counters.records)]
    record.what, record.population, record.count = what, population, count
    work.counters.records += 1


@step
def _record_length(work: Workspace, length: float) -> None:
    latest = work.counters.lengths
    work.lengths[latest + 1] = work.lengths[latest] + length
    work.counters.lengths = latest + 1


@step
def _record_wait(work: Workspace, population: int, length: float) -> None:
    """Branches without an event: a run of no coalescences."""
    _record_length(work, length)
    _record(work, int64(_COALESCED), population, int64(0))


@step
def _has_room(work: Workspace) -> bool:
    """Whether the trace can take the most that one generation or instruction writes."""
    most = work.alleles.shape[0] + work.alleles.shape[1] + 4
    return (
        work.counters.records + most < work.records.shape[0]
        and work.counters.lengths + most < work.lengths.size
    )


@step
def _with_growth(wait: float, growth: float) -> float:
    """Convert a waiting time at constant size to one at a size that changes meanwhile."""
    return math.log1p(growth * wait) / growth if growth * wait > -1 else math.inf


@step
def _coalesce(
    work: Workspace, population: int, duration: float, copies: float, growth: float, smooth: bool
) -> None:
    """Kingman's coalescent. In a constant root, `smooth` writes each time's expectation."""
    start = held = work.held[population]
    cursor = uint64(work.counters.lengths)
    length = work.lengths[cursor]
    smooth = smooth and duration == math.inf and growth == 0
    left = duration
    while held > 1:
        wait = 2 * copies / (held * (held - 1)) * (1.0 if smooth else exponential(work.seed))
        if growth != 0:
            wait = _with_growth(wait, growth)
            copies *= math.exp(-growth * wait)
        if not wait < left:
            break
        cursor += uint64(1)
        length += wait * held
        work.lengths[cursor] = length
        left -= wait
        held -= 1
    work.held[population] = held
    work.counters.lineages -= start - held
    work.counters.lengths = cursor
    _record_length(work, left * held if work.counters.lineages > 1 else 0.0)
    _record(work, int64(_COALESCED), population, start - held)


@step
def _pick_parents(work: Workspace, population: int, copies: float) -> None:
    """One Wright-Fisher generation: in turn, each lineage picks a new parent or a taken one."""
    held = work.held[population]
    _record_wait(work, population, float(held))
    taken = int64(1)
    for _ in range(held - 1):
        if uniform(work.seed) * copies < taken:
            _record(work, int64(_JOINED), population, taken)
        else:
            taken += 1
    if taken < held:
        _record(work, int64(_MIXED), population, taken)
    work.held[population] = taken
    work.counters.lineages -= held - taken


@inlined
def diyabc_is_discrete(lineages_per_individual: float, duration: float) -> bool:
    if duration <= 30:
        return lineages_per_individual >= 0.0031 * duration**2 - 0.053 * duration + 0.7197
    return lineages_per_individual >= (0.033 * duration + 1.7 if duration <= 100 else 0.5)


@inlined
def generations_matter(held: float, copies: float) -> bool:
    return (copies < 100) | (copies < 8 * held)


@step
def _bottleneck(
    schedule: Schedule, work: Workspace, population: int, duration: float, copies: float
) -> float:
    """Run discrete generations for as long as they matter, and return the time that is left."""
    last = 0.0
    if schedule.generations == DIYABC:
        if not diyabc_is_discrete(work.held[population] * schedule.ploidy / copies, duration):
            return duration
        copies = math.floor(copies + 0.5)
        last = 1.0  # DIYABC lets no lineages meet in an interval's last generation
    while duration - last >= 1 and work.held[population] > 1 and _has_room(work):
        if not generations_matter(work.held[population], copies):
            break
        _pick_parents(work, population, copies)
        duration -= 1
    if last > 0 and duration >= last and work.counters.lineages > 1:
        _record_wait(work, population, last * work.held[population])
        duration -= last
    return duration


@step
def _move(work: Workspace, population: int, source: int, count: int) -> None:
    _record(work, source, population, count)
    work.held[population] -= count
    work.held[source] += count


@step
def _record_unrecorded(work: Workspace, population: int) -> None:
    _record_wait(work, population, work.unrecorded[population])
    work.unrecorded[population] = 0


@step
def _steady_rate(schedule: Schedule, work: Workspace, period: int, population: int) -> float:
    """The rate of a population's migrations and, unless its size changes, its coalescences."""
    held, copies = work.held[population], schedule.sizes[period, population] * work.locus.ploidy
    steady = copies > 0 and schedule.growth[period, population] == 0
    leaving = schedule.leaving[period, population] * work.locus.migration
    return held * (leaving + ((held - 1) / (2 * copies) if steady else 0))


@inlined
def source_at(schedule: Schedule, period: int, actor: int, factor: float, position: float) -> int:
    """The source at `position` among the rates of one lineage; past them all, `actor` itself."""
    at, row, place = uint64(period), uint64(actor), uint64(0)
    for each in range(uint64(schedule.sources.shape[2] - 1)):
        place += uint64(schedule.reached[at, row, each] * factor <= position)
    return schedule.sources[at, row, place]


@step
def _steady_event(
    schedule: Schedule, work: Workspace, period: int, position: float
) -> tuple[int, int]:
    """The event at `position` among the steady rates: a population, and a source or itself."""
    actor, rate = int64(0), 0.0
    for population in range(work.unrecorded.size):
        own = _steady_rate(schedule, work, period, population)
        if own > 0 and position >= rate:
            actor, position, rate = population, position - rate, own
    position = min(position, rate * (1 - 1e-12)) / work.held[actor]  # rounding may overshoot
    return actor, source_at(schedule, period, actor, work.locus.migration, position)


@step
def _next_event(
    schedule: Schedule, work: Workspace, period: int, elapsed: float, duration: float
) -> tuple[float, int, int]:
    """The wait, the population (-1 if the period ends first), and its source or itself."""
    soonest, actor, source = duration - elapsed, int64(-1), int64(-1)
    total = 0.0
    for population in range(work.unrecorded.size):
        total += _steady_rate(schedule, work, period, population)
        held, copies = work.held[population], schedule.sizes[period, population] * work.locus.ploidy
        growth = schedule.growth[period, population]
        if growth != 0 and held > 1 and copies > 0:  # such a coalescence has a wait of its own
            wait = 2 * copies / (held * (held - 1)) * exponential(work.seed)
            wait = _with_growth(wait * math.exp(-growth * elapsed), growth)
            if wait < soonest:
                soonest, actor, source = wait, population, population
    wait = exponential(work.seed) / total
    if wait < soonest:
        soonest = wait
        actor, source = _steady_event(schedule, work, period, total * uniform(work.seed))
    return soonest, actor, source


@step
def _coalesce_pair(work: Workspace, population: int) -> None:
    _record_length(work, work.unrecorded[population])
    _record_length(work, 0.0)
    _record(work, int64(_COALESCED), population, int64(1))
    work.unrecorded[population] = 0
    work.held[population] -= 1
    work.counters.lineages -= 1


@step
def _migrate(schedule: Schedule, work: Workspace, period: int, duration: float) -> None:
    """The structured coalescent."""
    n_populations = work.unrecorded.size
    elapsed = 0.0
    while work.counters.lineages > 1 and _has_room(work):
        wait, actor, source = _next_event(schedule, work, period, elapsed, duration)
        elapsed += wait
        for population in range(n_populations):
            if schedule.sizes[period, population] > 0:
                work.unrecorded[population] += wait * work.held[population]
        if actor < 0:
            break
        if source == actor:
            _coalesce_pair(work, actor)
        else:
            _record_unrecorded(work, actor)
            _record_unrecorded(work, source)
            _move(work, actor, source, int64(1))
    for population in range(n_populations):
        if work.unrecorded[population] > 0:
            _record_unrecorded(work, population)


@step
def _start_trace(work: Workspace, sampled: np.ndarray) -> None:
    first_sample = work.unrecorded.size
    work.counters.records = work.counters.lengths = work.counters.lineages = 0
    work.lengths[0] = 0
    for row in range(work.held.size):
        work.held[row] = sampled[row - first_sample] if row >= first_sample else 0
        work.counters.lineages += work.held[row]


@step
def draw_factors(schedule: Schedule, seed: np.ndarray) -> tuple[float, float]:
    """The fields of a LOCUS."""
    size, flow = schedule.factors[0], schedule.factors[1]
    factor = locus_factor(seed, size[0], size[1], size[2], size[3])
    ploidy = schedule.ploidy * max(factor, LEAST_SIZE)
    return ploidy, locus_factor(seed, flow[0], flow[1], flow[2], flow[3])


@step
def _drift(schedule: Schedule, work: Workspace, todo: Any, smooth: bool) -> None:
    duration, copies = todo.duration, todo["size"] * work.locus.ploidy
    if schedule.generations != CONTINUOUS and todo.growth == 0 and duration < math.inf:
        duration = _bottleneck(schedule, work, todo.population, duration, copies)
    if _has_room(work):
        _coalesce(work, todo.population, duration, copies, todo.growth, smooth)


@step
def _trace(schedule: Schedule, work: Workspace, sampled: np.ndarray, smooth: bool) -> float:
    """The backward pass. Returns the total branch length, or -1 if the trace ran out of room."""
    work.locus.ploidy, work.locus.migration = draw_factors(schedule, work.seed)
    _start_trace(work, sampled)
    for index in range(schedule.instructions.size):
        todo = schedule.instructions[index]
        held = work.held[todo.population]
        if todo.kind == MIGRATE:
            _migrate(schedule, work, todo.target, todo.duration)
        elif todo.kind != DRIFT and held:
            share = todo.proportion * (work.locus.migration if todo.kind == PULSE else 1.0)
            moving = binomial(work.seed, held, share) if share < 1 else held
            _move(work, todo.population, todo.target, moving)
        elif held:
            _drift(schedule, work, todo, smooth)
        if not _has_room(work):
            return -1.0
        if work.counters.lineages == 1:
            break
    return work.lengths[work.counters.lengths]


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
def _replay(work: Workspace, root: int, spacing: float, stepwise: Any) -> None:
    """The forward pass, with a mutation per `spacing` of branch length on average."""
    for population in range(work.held.size):
        work.alleles[population, 0] = root
    cursor = uint64(work.counters.lengths)
    next_mutation = work.lengths[cursor] - spacing * exponential(work.seed)
    for index in range(work.counters.records - 1, -1, -1):
        what, population, count = _read(work.records[index])
        row, held = work.alleles[population], work.held[population]
        if what == _COALESCED:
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
        elif what == _JOINED:
            row[held] = row[below(work.seed, count)]
            work.held[population] = held + 1
        elif what == _MIXED:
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
def _replay_tree(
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
        if what == _COALESCED:
            for left in range(count, -1, -1):
                held, cursor = work.held[population], cursor - 1
                clocks[population] += (work.lengths[cursor + 1] - work.lengths[cursor]) / max(
                    held, 1
                )
                if left:
                    _branch(work, population, held, clocks[population], parents, lengths)
        elif what == _JOINED:
            _branch(work, population, count, clocks[population], parents, lengths)
        elif what == _MIXED:
            _shuffle(work, population)
        else:
            _move_back(work, population, what, count)
            for place in range(work.held[population] - count, work.held[population]):
                lengths[work.alleles[population, place]] += clocks[what] - clocks[population]
    parents[0] = lengths[0] = 0
    for node in range(lengths.size):
        lengths[node] = max(lengths[node], 0.0)  # against rounding


@step
def _collect(work: Workspace, alleles: np.ndarray) -> None:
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
def _replay_snp(work: Workspace, position: float) -> None:
    """The forward pass, with one mutation at `position` along the branch length."""
    for population in range(work.held.size):
        work.derived[population] = 0
    cursor = work.counters.lengths
    parents = derived_parents = int64(0)
    for index in range(work.counters.records - 1, -1, -1):
        what, population, count = _read(work.records[index])
        held, derived = work.held[population], work.derived[population]
        if what == _COALESCED:
            final, last = held + count, cursor - count - 1
            if work.lengths[last] < position <= work.lengths[cursor]:
                while position <= work.lengths[cursor - 1]:
                    cursor -= 1
                    held += 1
                derived = 1
            derived, held, cursor = _descendants(work.seed, derived, held, final), final, last
        elif what == _MIXED:
            parents, derived_parents = held, derived
        elif what == _JOINED:  # to one of the first `count` parents, in a random order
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


@step
def count_derived(
    seed: np.ndarray, held: np.ndarray, carriers: np.ndarray, depths: np.ndarray, counts: np.ndarray
) -> int:
    """Fill `counts` with derived copies, or reads if there are `depths`; return the minor total."""
    derived = total = 0
    for sample in range(counts.size):
        row = uint64(held.size - counts.size + sample)
        size, count = int64(held[row]), int64(carriers[row])
        if depths.size:
            frequency, size = count / size, int64(depths[sample])
            count = binomial(seed, size, frequency) if count else count
        counts[sample] = count
        derived += count
        total += size
    return min(derived, total - derived)


@step
def accepts(survey: Any, seed: np.ndarray, length: float) -> bool:
    """Whether a genealogy bears a SNP: its chance is its length over the longest one seen."""
    survey.longest = max(survey.longest, length)
    survey.genealogies += 1
    if survey.genealogies <= PILOT:
        return False
    survey.length += length
    return uniform(seed) * survey.longest <= length


@_kernel
def simulate_snps(
    schedule: Schedule, work: Workspace, request: SnpRequest, survey: Any, counts: np.ndarray
) -> int:
    """Fill `counts`, and add to a SURVEY record."""
    locus = tries = int64(0)
    while locus < counts.shape[0]:
        if not request.least[locus]:
            locus += 1
            continue
        tries += 1
        if tries > MAX_TRIES:
            return NO_SNP
        length = _trace(schedule, work, request.copies[locus], request.by_length)
        if length < 0:
            return NO_ROOM
        if request.by_length:
            fits = True
            if length > OUTLYING * survey.longest:
                for sample in range(counts.shape[1]):
                    fits &= request.copies[locus, sample] == request.copies[0, sample]
                locus = 0
            if not (accepts(survey, work.seed, length) and fits):
                continue
        _replay_snp(work, length * uniform(work.seed))
        survey.sites += 1
        minor = count_derived(
            work.seed, work.held, work.derived, request.depths[locus], counts[locus]
        )
        if minor >= request.least[locus]:
            survey.snps += 1
            locus += 1
            tries = 0
    return DONE


@_kernel
def simulate_sequences(
    schedule: Schedule,
    work: Workspace,
    sampled: np.ndarray,
    spacings: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Add each mutation's carriers to its row of `counts`, from 1; `ends` closes each locus."""
    for locus in range(spacings.size):
        if not 0 <= _trace(schedule, work, sampled, False) < spacings[locus] * work.parents.size:
            return NO_ROOM
        _replay(work, int64(0), spacings[locus], None)
        ends[locus] = work.counters.mutations
        if ends[locus] >= work.parents.size:
            return NO_ROOM
        for sample in range(sampled.size):
            for index in range(sampled[sample]):
                counts[work.alleles[work.unrecorded.size + sample, index], sample] += 1
    for mutation in range(work.counters.mutations, 0, -1):
        for sample in range(sampled.size):
            counts[work.parents[mutation], sample] += counts[mutation, sample]
    return DONE


@_kernel
def simulate_microsatellites(
    schedule: Schedule,
    work: Workspace,
    sampled: np.ndarray,
    spacings: np.ndarray,
    stepwise: np.ndarray,
    alleles: np.ndarray,
) -> int:
    """Fill `alleles` (loci, gene copies) with lengths, in random order within each sample."""
    for locus in range(spacings.size):
        if not 0 <= _trace(schedule, work, sampled, False) < spacings[locus] * MAX_ROOM:
            return NO_ROOM
        root = (int(stepwise[locus].longest) + 1) // 2
        _replay(work, root, spacings[locus], stepwise[locus])
        _collect(work, alleles[locus])
    return DONE


@_kernel
def simulate_trees(
    schedule: Schedule, work: Workspace, sampled: np.ndarray, clocks: np.ndarray, trees: Trees
) -> int:
    """Fill `trees`. `clocks` has room for each population and sample."""
    for tree in range(len(trees.tips)):
        if _trace(schedule, work, sampled, False) < 0:
            return NO_ROOM
        _replay_tree(work, clocks, trees.parents[tree], trees.lengths[tree])
        _collect(work, trees.tips[tree])
    return DONE
