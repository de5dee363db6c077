"""The kernels that turn true allele counts at biallelic sites into calls, or a pool's reads.

A sample's copies of its rarer allele are dealt at random to its called individuals, and each
carrier's genotype is replaced by a call, with chances that depend on the sample and on that call's
read depth. Among the other individuals, and among reads and hemizygous calls, a clock skips from
one error to the next. Imputed calls are left out at first, and then guessed from the others.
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
_ONE = 2**_BITS  # a chance of 1, in the units of such a draw

# `Chances.at_most[kind of site, sample, level of depth, true genotype, limit]` is the chance that
# the call has no copy, or at most one. These name places along its axes.
_PLAIN, _PRONE = 0, 1
_SHALLOWEST = 1  # level 0 is a missing call
_NO_COPY, _ONE_COPY, _TWO_COPIES = 0, 1, 2
_WHOLE, _HEMIZYGOUS = 0, 1  # the columns of `Imputation.gaps`
_kernel: Callable = partial(kernel, _nrt=False, forceinline=True)


class CallPatterns(NamedTuple):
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
    at_most: np.ndarray  # int32, in units of 1 / _ONE; see above
    hazard: np.ndarray  # (kind of site, samples): of an error in a read, or the shallowest call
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
def _set_limits(limits: np.ndarray, no_copy: float, at_most_one: float) -> None:
    limits[0], limits[1] = no_copy * _ONE, at_most_one * _ONE


@step
def _fill_limits(table: np.ndarray, lost: float, flip: float, ploidy: int) -> None:
    """A heterozygote may lose either allele, and then each allele may flip."""
    if ploidy < 2:
        _set_limits(table[_NO_COPY], 1 - flip, 1.0)
        _set_limits(table[_ONE_COPY], flip, 1.0)
        return
    neither, both = (1 - flip) ** 2, flip**2
    homozygous = lost * (neither + both) / 2 + (1 - lost) * flip * (1 - flip)
    _set_limits(table[_NO_COPY], neither, 1 - both)
    _set_limits(table[_ONE_COPY], homozygous, 1 - homozygous)
    _set_limits(table[_TWO_COPIES], both, 1 - neither)


@step
def _called_right(at_most: np.ndarray) -> int:
    """The chance that a sample's shallowest call of a homozygote has no error."""
    return at_most[_SHALLOWEST, _NO_COPY, 0]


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
            _fill_limits(at_most[_PLAIN, sample, level], lost, 0.0, ploidy)
            _fill_limits(at_most[_PRONE, sample, level], lost, flip, ploidy)
        right = _called_right(at_most[_PRONE, sample]) / _ONE
        hazard[_PLAIN, sample], hazard[_PRONE, sample] = 0, -math.log(right)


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
def _three_draws(seed: np.ndarray) -> tuple[int, int, int]:
    """Independent and uniform below `_ONE`, from one random word."""
    word = int64(bits(seed) >> uint64(1))
    return word >> 2 * _BITS, word >> _BITS & (_ONE - 1), word & (_ONE - 1)


@step
def _below(draw: int, limit: int) -> int:
    """A draw, rescaled to be uniform below `limit`."""
    return draw * limit >> _BITS


@step
def _happens(draw: int, ways: int, among: int) -> bool:
    """Whether a draw falls within a chance of `ways` in `among`."""
    return draw * among < ways << _BITS


@step
def _heterozygous(call: int) -> int:
    """1 for a call of one copy, and 0 for one of none or two."""
    return call & 1


@step
def _call(limits: np.ndarray, draw: int) -> int:
    return int64(draw >= limits[0]) + int64(draw >= limits[1])


@step
def _call_individuals(
    made: CallPatterns,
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
    levels = made.levels[min(pattern, len(made.levels) - 1)]
    place, pairs = made.starts[sample], made.ploidy == 2
    end = place + (total // 2 if pairs else total)
    count = mixed = shallow = int64(0)
    while place < end:
        draw, for_second_copy, for_carrier = _three_draws(calls.seed)
        if rarer:  # a random individual takes the next copy, and perhaps a second one
            level = int64(_SHALLOWEST)
            if len(at_most) > _SHALLOWEST + 1:  # depths differ, so it matters which individual
                chosen = uint64(place + _below(for_carrier, end - place))
                level, levels[chosen] = int64(levels[chosen]), levels[uint64(place)]
                levels[uint64(place)] = level
            twice = _happens(for_second_copy, rarer - 1, 2 * (end - place) - 1)
            genotype = 1 + int64(twice & pairs & (not paralog))
            rarer -= genotype
        else:  # errors strike at the shallowest calls' rate, and the draw spares deeper ones
            place = _next_error(calls, hazard, place, end)
            if place == end:
                break
            level, genotype = int64(levels[uint64(place)]), int64(_NO_COPY)
            right = _called_right(at_most)
            draw = right + _below(draw, _ONE - right)
        call = _call(at_most[uint64(level), uint64(genotype)], draw)
        count += call
        mixed += _heterozygous(call)
        shallow += _heterozygous(call) & int64(level <= made.last_shallow)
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
    made: CallPatterns, imputation: Imputation, calls: Calls, pattern: int, derived: np.ndarray
) -> int:
    """Choose the calls to impute, and take their copies out of `derived`. Returns their number."""
    of_site, gaps, n_gaps = exponential(calls.seed), imputation.gaps, int64(0)
    for sample in range(derived.size):
        hazard = gap_hazard(imputation.hazards[sample], of_site, calls.seed)
        total = int64(made.totals[pattern, sample])
        single = int64(made.hemizygous[pattern, sample]) if made.hemizygous.size else int64(0)
        whole = _misread(
            calls, hazard, (total - single) // 2 if made.ploidy == 2 else total - single
        )
        halves = _misread(calls, hazard, single)
        gaps[sample, _WHOLE], gaps[sample, _HEMIZYGOUS] = whole, halves
        n_gaps += whole + halves
        lost = made.ploidy * whole + halves
        derived[sample] -= hypergeometric(calls.seed, int64(derived[sample]), total, lost)
    return n_gaps


@step
def _fill_gaps(
    made: CallPatterns,
    imputation: Imputation,
    calls: Calls,
    site: int,
    pattern: int,
    first: float,
    second: float,
) -> None:
    """With two alleles that have these chances of being derived, or with either of them."""
    levels, seed = made.levels[min(pattern, len(made.levels) - 1)], calls.seed
    either = (first + second) / 2
    for sample in range(len(imputation.gaps)):
        pairs = imputation.gaps[sample, _WHOLE] * (made.ploidy - 1)
        for _ in range(
            imputation.gaps[sample, _WHOLE] + imputation.gaps[sample, _HEMIZYGOUS] - pairs
        ):
            calls.counts[site, sample] += uniform(seed) < either
        single = made.hemizygous[pattern, sample] if made.hemizygous.size else 0
        end = made.starts[sample] + (made.totals[pattern, sample] - single) // 2
        for place in range(end - pairs, end):
            call = int64(uniform(seed) < first) + int64(uniform(seed) < second)
            calls.counts[site, sample] += call
            calls.heterozygotes[site, sample] += _heterozygous(call)
            calls.shallow_heterozygotes[site, sample] += _heterozygous(call) & (
                levels[place] <= made.last_shallow
            )


@step
def _impute(
    made: CallPatterns, imputation: Imputation, calls: Calls, site: int, pattern: int
) -> None:
    derived = copies = mixed = int64(0)
    in_reference = 0.0
    for sample in range(len(imputation.gaps)):
        called = made.totals[pattern, sample] - imputation.gaps[sample, _HEMIZYGOUS]
        called -= made.ploidy * imputation.gaps[sample, _WHOLE]
        derived, copies = derived + calls.counts[site, sample], copies + called
        mixed += calls.heterozygotes[site, sample] * (made.ploidy - 1)
        if sample == imputation.reference:
            in_reference = calls.counts[site, sample] / max(called, 1)
    first, second = guess(
        imputation.rule, made.ploidy, derived, copies, mixed, in_reference, calls.seed
    )
    _fill_gaps(made, imputation, calls, site, pattern, first, second)


@step
def _call_site(
    made: CallPatterns,
    chances: Chances,
    calls: Calls,
    site: int,
    pattern: int,
    derived: np.ndarray,
    paralog: bool,
) -> int:
    """Returns the copies, or reads, of the minor allele."""
    prone, gaps = uint64(uniform(calls.seed) < chances.prone), chances.imputation.gaps
    imputed = len(gaps) > 0 and _leave_gaps(made, chances.imputation, calls, pattern, derived) > 0
    for sample in range(derived.size):
        total, hazard = int64(made.totals[pattern, sample]), chances.hazard[prone, sample]
        if imputed:
            total -= made.ploidy * gaps[sample, _WHOLE] + gaps[sample, _HEMIZYGOUS]
        true = total // 2 if paralog else int64(derived[sample])
        singly = int64(0)
        if made.hemizygous.size:
            single = made.hemizygous[pattern, sample] - (
                gaps[sample, _HEMIZYGOUS] if imputed else 0
            )
            singly = hypergeometric(calls.seed, true, total, single)
            true, total = true - singly, total - single
            single_hazard = chances.single_hazard[sample] if prone else 0.0
            singly = _read_all(calls, single_hazard, singly, single)
        if made.ploidy:
            rarer = min(true, total - true)
            count, mixed, shallow = _call_individuals(
                made,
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
        _impute(made, chances.imputation, calls, site, pattern)
    alternative = everything = int64(0)
    for sample in range(derived.size):
        alternative += calls.counts[site, sample]
        everything += made.totals[pattern, sample]
    return min(alternative, everything - alternative)


@step
def _is_reported(chances: Chances, seed: np.ndarray, minor: int) -> bool:
    """Each copy of the minor allele has its chance to be noticed."""
    while minor and uniform(seed) < chances.overlooked:
        minor -= 1
    return minor > 0


@_kernel
def call_sites(
    made: CallPatterns,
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
        if paralog and made.hemizygous.size:  # a hemizygous individual would give it away
            paralog = made.hemizygous[pattern].sum() == 0
        if false[row]:
            _falsify(chances, calls.seed, made.totals[pattern], derived[row])
        n_true += not (false[row] or paralog)
        minor = _call_site(made, chances, calls, site, pattern, derived[row], paralog)
        if minor >= calls.lacking[site] and _is_reported(chances, calls.seed, minor):
            calls.lacking[site] = 0
    return n_true
