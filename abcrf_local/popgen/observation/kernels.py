"""The kernels that turn true allele counts at biallelic sites into calls, or a pool's reads.

A sample's copies of its rarer allele are dealt at random to its called individuals, and each
carrier's genotype is replaced by a call, with chances that depend on the sample and on that call's
read depth. Among the other individuals, and among reads and
hemizygous calls, a clock skips from one error to the next. Imputed calls are left out at first, and
then guessed from the others.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.engines.draws import (
    bits,
    exponential,
    hypergeometric,
    int64,
    uint64,
    uniform,
)
from abcrf_local.popgen.observation.imputation import Imputation, gap_hazard, guess

_BITS = 21  # of each of the three draws that a carrier takes from one random word
_ONE = 2**_BITS
_kernel: Callable = partial(kernel, _nrt=False, forceinline=True)


class Layout(NamedTuple):
    """Which calls were made, and how deeply. A simulated site copies one row, its pattern."""

    totals: np.ndarray  # int32 (patterns, samples): gene copies called, or reads
    hemizygous: np.ndarray  # int32 (patterns or 0, samples): those copies that diploids bear singly
    starts: np.ndarray  # int64 (samples,): each sample's first column of `levels`
    levels: np.ndarray  # uint8 (patterns or 1, individuals): ranks of depth, missing calls last
    last_shallow: int  # the ranks up to this one hold about half of the calls
    ploidy: int  # 0 for pools, which have no individuals


class Chances(NamedTuple):
    """The errors of one data set."""

    prone: float  # that a site is one of those where all miscalls fall
    at_most: np.ndarray  # int32 (prone, samples, levels, genotype, 2): of a call <= 0, 1; of _ONE
    hazard: np.ndarray  # (prone, samples): of an error in a read, or the shallowest homozygote
    single_hazard: np.ndarray  # (samples,): of an error in a hemizygous call, at a prone site
    false_snp: np.ndarray  # (samples,), accumulated: that a site varies by an error there
    recurrence: float  # that such a site has yet another false copy
    overlooked: float  # to the power of the minor allele's copies: that a SNP is not reported
    paralog: float  # that a site is a fixed difference between two merged loci
    imputation: Imputation


class Calls(NamedTuple):
    """What the kernels write to."""

    counts: np.ndarray  # int32 (sites, samples), like the next two
    heterozygotes: np.ndarray
    shallow_heterozygotes: np.ndarray
    lacking: np.ndarray  # int32 (sites,): copies that the minor allele must reach; 0 once it has
    seed: np.ndarray
    clock: np.ndarray  # float64 (1,): the hazard that is left until the next error


@step
def _rate_at(deeper: np.ndarray, level: int, mean: float, steepness: float) -> float:
    """The rate at one level of depth. It averages to `mean` over the calls, and stays below 1.

    `deeper` holds the share of the calls above each level, and errors go with a power of it.
    """
    power = min(1 + steepness, 0.99 / max(mean, 1e-9))
    share = deeper[level - 1] - deeper[level]
    return mean * (deeper[level - 1] ** power - deeper[level] ** power) / share


@step
def _fill_limits(table: np.ndarray, lost: float, flip: float, ploidy: int) -> None:
    """A heterozygote may lose either allele, and then each allele may flip."""
    if ploidy < 2:
        table[0, 0], table[0, 1] = (1 - flip) * _ONE, _ONE
        table[1, 0], table[1, 1] = flip * _ONE, _ONE
        return
    neither, both = (1 - flip) ** 2, flip**2
    homozygous = lost * (neither + both) / 2 + (1 - lost) * flip * (1 - flip)
    table[0, 0], table[0, 1] = neither * _ONE, (1 - both) * _ONE
    table[1, 0], table[1, 1] = homozygous * _ONE, (1 - homozygous) * _ONE
    table[2, 0], table[2, 1] = both * _ONE, (1 - neither) * _ONE


@_kernel
def tabulate(
    at_most: np.ndarray,
    hazard: np.ndarray,
    deeper: np.ndarray,
    dropout: np.ndarray,
    dropout_steepness: float,
    miscall: np.ndarray,
    miscall_steepness: float,
    ploidy: int,
) -> None:
    """Fill these two arrays of `Chances`. `miscall` holds the rates at the sites that are prone."""
    for sample in range(dropout.size):
        for level in range(1, deeper.size):
            lost = _rate_at(deeper, level, dropout[sample], dropout_steepness)
            flip = _rate_at(deeper, level, miscall[sample], miscall_steepness)
            _fill_limits(at_most[0, sample, level], lost, 0.0, ploidy)
            _fill_limits(at_most[1, sample, level], lost, flip, ploidy)
        hazard[0, sample], hazard[1, sample] = 0, -math.log(at_most[1, sample, 1, 0, 0] / _ONE)


@step
def _next_error(calls: Calls, hazard: float, start: int, end: int) -> int:
    """The first place from `start` that an error strikes, or else `end`."""
    if calls.clock[0] >= hazard * (end - start):
        calls.clock[0] -= hazard * (end - start)
        return end
    struck = min(start + int64(calls.clock[0] / hazard), end - 1)
    calls.clock[0] = exponential(calls.seed)
    return struck


@step
def _misread(calls: Calls, hazard: float, reads: int) -> int:
    errors, read = int64(0), _next_error(calls, hazard, int64(0), reads)
    while read < reads:
        errors, read = errors + 1, _next_error(calls, hazard, read + 1, reads)
    return errors


@step
def _read_all(calls: Calls, hazard: float, true: int, total: int) -> int:
    """How many of `total` single alleles are read as the one of which there are `true`."""
    return true + _misread(calls, hazard, total - true) - _misread(calls, hazard, true)


@step
def _call(limits: np.ndarray, draw: int) -> int:
    return int64(draw >= limits[0]) + int64(draw >= limits[1])


@step
def _call_individuals(
    layout: Layout,
    at_most: np.ndarray,
    hazard: float,
    calls: Calls,
    pattern: int,
    sample: int,
    total: int,
    rarer: int,
    paralog: bool,
) -> tuple[int, int, int]:
    """A sample's called copies of the `rarer` allele, its heterozygotes, and the shallow ones."""
    levels = layout.levels[min(pattern, len(layout.levels) - 1)]
    place, pairs = layout.starts[sample], layout.ploidy == 2
    end = place + (total >> int64(pairs))
    count = mixed = shallow = int64(0)
    while place < end:
        word = int64(bits(calls.seed) >> uint64(1))
        draw = word >> 2 * _BITS
        if rarer:  # a random individual takes the next copy, and perhaps a second one
            level = int64(1)
            if len(at_most) > 2:  # depths differ, so it matters which individual
                chosen = uint64(place + ((word & (_ONE - 1)) * (end - place) >> _BITS))
                level, levels[chosen] = int64(levels[chosen]), levels[uint64(place)]
                levels[uint64(place)] = level
            twice = (word >> _BITS & (_ONE - 1)) * (2 * (end - place) - 1) < (rarer - 1) << _BITS
            genotype = 1 + int64(twice & pairs & (not paralog))
            rarer -= genotype
        else:  # errors strike at the shallowest calls' rate, and the draw spares deeper ones
            place = _next_error(calls, hazard, place, end)
            if place == end:
                break
            level, genotype, least = int64(levels[uint64(place)]), int64(0), at_most[1, 0, 0]
            draw = least + (draw * (_ONE - least) >> _BITS)
        call = _call(at_most[uint64(level), uint64(genotype)], draw)
        count += call
        mixed += call & 1
        shallow += call & int64(level <= layout.last_shallow)
        place += 1
    return count, mixed, shallow


@step
def _falsify(chances: Chances, seed: np.ndarray, totals: np.ndarray, derived: np.ndarray) -> None:
    """Make a site invariant but for one false copy, or a few."""
    for sample in range(derived.size):
        derived[sample] = 0
    while True:
        sample, position = int64(0), uniform(seed) * chances.false_snp[-1]
        while position > chances.false_snp[sample]:
            sample += 1
        derived[sample] = min(derived[sample] + 1, totals[sample])
        if uniform(seed) >= chances.recurrence:
            return


@step
def _leave_gaps(
    layout: Layout, imputation: Imputation, calls: Calls, pattern: int, derived: np.ndarray
) -> int:
    """Choose the calls to impute, and take their copies out of `derived`. Returns their number."""
    of_site, gaps, n_gaps = exponential(calls.seed), imputation.gaps, int64(0)
    for sample in range(derived.size):
        hazard = gap_hazard(imputation.hazards[sample], of_site, calls.seed)
        total = int64(layout.totals[pattern, sample])
        single = int64(layout.hemizygous[pattern, sample]) if layout.hemizygous.size else int64(0)
        whole = _misread(calls, hazard, (total - single) >> (layout.ploidy - 1))
        halves = _misread(calls, hazard, single)
        gaps[sample, 0], gaps[sample, 1], n_gaps = whole, halves, n_gaps + whole + halves
        lost = layout.ploidy * whole + halves
        derived[sample] -= hypergeometric(calls.seed, int64(derived[sample]), total, lost)
    return n_gaps


@step
def _fill_gaps(
    layout: Layout,
    imputation: Imputation,
    calls: Calls,
    site: int,
    pattern: int,
    first: float,
    second: float,
) -> None:
    """With two alleles that have these chances of being derived, or with either of them."""
    levels, seed = layout.levels[min(pattern, len(layout.levels) - 1)], calls.seed
    either = (first + second) / 2
    for sample in range(len(imputation.gaps)):
        pairs = imputation.gaps[sample, 0] * (layout.ploidy - 1)
        for _ in range(imputation.gaps[sample, 0] + imputation.gaps[sample, 1] - pairs):
            calls.counts[site, sample] += uniform(seed) < either
        single = layout.hemizygous[pattern, sample] if layout.hemizygous.size else 0
        end = layout.starts[sample] + (layout.totals[pattern, sample] - single >> 1)
        for place in range(end - pairs, end):
            call = int64(uniform(seed) < first) + int64(uniform(seed) < second)
            calls.counts[site, sample] += call
            calls.heterozygotes[site, sample] += call & 1
            calls.shallow_heterozygotes[site, sample] += call & (
                levels[place] <= layout.last_shallow
            )


@step
def _impute(layout: Layout, imputation: Imputation, calls: Calls, site: int, pattern: int) -> None:
    derived = copies = mixed = int64(0)
    in_reference = 0.0
    for sample in range(len(imputation.gaps)):
        called = layout.totals[pattern, sample] - imputation.gaps[sample, 1]
        called -= layout.ploidy * imputation.gaps[sample, 0]
        derived, copies = derived + calls.counts[site, sample], copies + called
        mixed += calls.heterozygotes[site, sample] * (layout.ploidy - 1)
        if sample == imputation.reference:
            in_reference = calls.counts[site, sample] / max(called, 1)
    first, second = guess(
        imputation.rule, layout.ploidy, derived, copies, mixed, in_reference, calls.seed
    )
    _fill_gaps(layout, imputation, calls, site, pattern, first, second)


@step
def _call_site(
    layout: Layout,
    chances: Chances,
    calls: Calls,
    site: int,
    pattern: int,
    derived: np.ndarray,
    paralog: bool,
) -> int:
    """Returns the copies, or reads, of the minor allele."""
    prone, gaps = uint64(uniform(calls.seed) < chances.prone), chances.imputation.gaps
    imputed = len(gaps) > 0 and _leave_gaps(layout, chances.imputation, calls, pattern, derived) > 0
    for sample in range(derived.size):
        total, hazard = int64(layout.totals[pattern, sample]), chances.hazard[prone, sample]
        if imputed:
            total -= layout.ploidy * gaps[sample, 0] + gaps[sample, 1]
        true = total >> 1 if paralog else int64(derived[sample])
        singly = int64(0)
        if layout.hemizygous.size:
            single = layout.hemizygous[pattern, sample] - (gaps[sample, 1] if imputed else 0)
            singly = hypergeometric(calls.seed, true, total, single)
            true, total = true - singly, total - single
            singly = _read_all(calls, chances.single_hazard[sample] * prone, singly, single)
        if layout.ploidy:
            rarer = min(true, total - true)
            count, mixed, shallow = _call_individuals(
                layout,
                chances.at_most[prone, sample],
                hazard,
                calls,
                pattern,
                sample,
                total,
                rarer,
                paralog,
            )
            count = count if rarer == true else total - count
            calls.heterozygotes[site, sample] = mixed
            calls.shallow_heterozygotes[site, sample] = shallow
        else:
            count = _read_all(calls, hazard, true, total)
        calls.counts[site, sample] = count + singly
    if imputed:
        _impute(layout, chances.imputation, calls, site, pattern)
    alternative = everything = int64(0)
    for sample in range(derived.size):
        alternative += calls.counts[site, sample]
        everything += layout.totals[pattern, sample]
    return min(alternative, everything - alternative)


@step
def _is_reported(chances: Chances, seed: np.ndarray, minor: int) -> bool:
    """Each copy of the minor allele has its chance to be noticed."""
    while minor and uniform(seed) < chances.overlooked:
        minor -= 1
    return minor > 0


@_kernel
def call_sites(
    layout: Layout,
    chances: Chances,
    calls: Calls,
    patterns: np.ndarray,
    sites: np.ndarray,
    derived: np.ndarray,
    false: np.ndarray,
) -> int:
    """Call each row of `derived` as the matching one of `sites`, unless that has passed already.

    Returns how many rows were called as they stood, not replaced by a false SNP or a paralog.
    """
    n_true = 0
    for row in range(sites.size):
        site = sites[row]
        if not calls.lacking[site]:
            continue
        pattern, paralog = patterns[site], uniform(calls.seed) < chances.paralog
        if paralog and layout.hemizygous.size:  # a hemizygous individual would give it away
            paralog = layout.hemizygous[pattern].sum() == 0
        if false[row]:
            _falsify(chances, calls.seed, layout.totals[pattern], derived[row])
        n_true += not (false[row] or paralog)
        minor = _call_site(layout, chances, calls, site, pattern, derived[row], paralog)
        if minor >= calls.lacking[site] and _is_reported(chances, calls.seed, minor):
            calls.lacking[site] = 0
    return n_true
