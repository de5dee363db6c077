"""The individuals' columns of VCF records, parsed a block of records at a time."""

from typing import NamedTuple

import numpy as np

from abcrf_local.jit import count_bits, inlined, kernel, trailing_zeros
from abcrf_local.popgen.engines.draws import int64, uint64
from abcrf_local.popgen.filters.genotypes import MAX_DEPTH, MISSING
from abcrf_local.popgen.readers.vcf_alleles import NO_BASE, NO_VARIANT, AlleleTable

# What is read of a cell, each from the first of these keys that the FORMAT has.
FIELDS = (("GT",), ("DP", "MIN_DP"), ("AD", "LAD"), ("GQ", "RGQ"), ("PL", "LPL", "GL"))
# Every call ends in one of these classes.
CALLED, BLANK, OF_OTHER_PLOIDY, WITHOUT_BASE, POOR, UNSUPPORTED, FLAT = CLASSES = range(7)
HEMIZYGOUS = -1  # for a ploidy: one allele, which callers may write twice
TWO_ALLELES = 2  # the call of such an individual, if it is heterozygous
OTHER_PLOIDY = -2  # in place of MISSING, until the whole file has been read
DOUBTED = 3  # added to a call that no read supports, until the whole file says what it means
_UNNAMED = 0b111 << 20  # among the bases carried: an index beyond ALT makes a site multiallelic
_UNKNOWN = -1  # a depth or quality that the call does not state
_TAB, _NEWLINE, _COLON, _COMMA, _DOT, _SLASH, _BAR, _MINUS, _ZERO, _NINE = b"\t\n:,./|-09"


class CallRules(NamedTuple):
    places: np.ndarray  # of each column among the individuals in use, or -1
    ploidies: np.ndarray  # of those in use
    samples: np.ndarray
    needed: np.ndarray  # gene copies of each sample, for a site to count as called
    min_depth: int  # 0 keeps calls that no read supports; -1 if it is not stated
    max_depth: int
    min_gq: int


class Calls(NamedTuple):
    """A row for each site."""

    calls: np.ndarray  # copies of the second allele
    depths: np.ndarray
    classes: np.ndarray  # how many calls are in each
    alleles: np.ndarray  # (sites, 2): the codes of two that are carried, or else REF's and another
    n_carried: np.ndarray  # different bases
    enough: np.ndarray  # whether each sample has the copies needed


@kernel
def parse_calls(
    text: np.ndarray,
    starts: np.ndarray,
    fields: np.ndarray,
    table: AlleleTable,
    rules: CallRules,
    found: Calls,
    stated: np.ndarray,
) -> int:
    """Fill `found`, and note in `stated` whether any call has a depth, and a quality.

    From each of `starts`, `text` has a cell per column. `fields` (sites, 5) says where each of
    FIELDS stands in a cell. Returns the number of the first malformed cell, or -1.
    """
    places, ploidies, samples, needed, min_depth, max_depth, min_gq = rules
    calls, depths, classes, alleles, n_carried, enough = found
    codes, lacking = table.codes, needed.copy()
    pairs = np.empty((len(ploidies), 3), np.int8)  # two alleles' codes, and the call's class
    for site in range(len(starts)):
        at, carried, n_lacking = uint64(starts[site]), 0, 0
        first_code, n_alleles = table.firsts[site], table.n_alleles[site]
        invariant = table.offered[site] == NO_VARIANT
        gt, dp, ad = fields[site, 0], fields[site, 1], fields[site, 2]
        gq, pl = fields[site, 3], fields[site, 4]
        last_field = max(gt, dp, ad, gq, pl)
        for sample in range(len(needed)):
            lacking[sample] = needed[sample]
            n_lacking += needed[sample]
        for column in range(len(places)):
            each, cell = places[column], site * len(places) + column
            if invariant and not n_lacking:  # all that an invariant site has to show
                break
            if each >= 0 and not (invariant and not lacking[samples[each]]):
                one, two, n, flat = _UNKNOWN, _UNKNOWN, 1, False
                depth, allele_depths, quality = _UNKNOWN, _UNKNOWN, _UNKNOWN
                if gt == 0:  # where it belongs, and many files have nothing else
                    at, one, two, n = _genotype(text, at)
                for field in range(last_field + 1 if last_field else 0):
                    if field == gt and gt > 0:
                        at, one, two, n = _genotype(text, at)
                    elif field == dp:
                        at, depth = _sum(text, at)
                    elif field == ad:
                        at, allele_depths = _sum(text, at)
                    elif field == gq:
                        at, quality = _sum(text, at)
                    elif field == pl:
                        flat = _is_flat(text, at)
                    while not _ends_field(text[at]):
                        at += uint64(1)
                    if text[at] != _COLON:
                        break
                    at += uint64(1)
                if n == 0:
                    return cell
                if two >= n_alleles:
                    one, carried = _UNKNOWN, carried | _UNNAMED
                depth = allele_depths if depth == _UNKNOWN else depth
                if depth != _UNKNOWN:
                    stated[0] = True
                if quality != _UNKNOWN:
                    stated[1] = True
                # An invariant site often states no depth or quality where SNPs do.
                shallow = max(depth, 0) < min_depth and not (invariant and depth == _UNKNOWN)
                unsure = max(quality, 0) < min_gq and not (invariant and quality == _UNKNOWN)
                kind = CALLED
                if one == _UNKNOWN:
                    kind = BLANK
                elif n != ploidies[each] and (ploidies[each] != HEMIZYGOUS or n > 2):
                    kind = OF_OTHER_PLOIDY
                elif codes[first_code + one] == NO_BASE or codes[first_code + two] == NO_BASE:
                    kind = WITHOUT_BASE
                elif shallow or unsure or depth > max_depth:
                    kind = POOR
                else:
                    if min_depth != 0 and flat:
                        kind = FLAT
                    elif min_depth != 0 and (depth == 0 or (quality == 0 and one + two == 0)):
                        kind = UNSUPPORTED
                    else:
                        copies = min(abs(ploidies[each]), lacking[samples[each]])
                        lacking[samples[each]] -= copies
                        n_lacking -= copies
                    one, two = codes[first_code + one], codes[first_code + two]
                    carried |= 1 << one | 1 << two
                pairs[each, 0], pairs[each, 1], pairs[each, 2] = one, two, kind
                depths[site, each] = min(max(depth, 0), MAX_DEPTH)
            while text[at] != _TAB and text[at] != _NEWLINE:
                at += uint64(1)
            if (text[at] == _NEWLINE) != (column == len(places) - 1):
                return cell
            at += uint64(1)
        n_carried[site], enough[site] = count_bits(carried), n_lacking == 0
        if invariant:
            continue
        if n_carried[site] < 2:
            carried |= 1 if carried > 1 else 3
        counted = trailing_zeros(carried & (carried - 1))
        alleles[site, 0], alleles[site, 1] = trailing_zeros(carried), counted
        for each in range(len(ploidies)):
            call, kind = (pairs[each, 0] == counted) + (pairs[each, 1] == counted), pairs[each, 2]
            if ploidies[each] != 2:
                call = TWO_ALLELES if call == 1 else call >> 1
            if kind != CALLED:
                classes[site, kind] += 1
                if kind >= UNSUPPORTED:
                    call += DOUBTED
                else:
                    call = OTHER_PLOIDY if kind == OF_OTHER_PLOIDY else MISSING
            calls[site, each] = call
    return -1


@inlined
def _genotype(text: np.ndarray, at: int) -> tuple[int, int, int, int]:
    """Where it ends, its least and greatest allele, and how many it has: 0 if it is malformed."""
    one = uint64(text[at]) - uint64(_ZERO)
    if one < 10 and (text[at + uint64(1)] == _SLASH or text[at + uint64(1)] == _BAR):
        two = uint64(text[at + uint64(2)]) - uint64(_ZERO)
        if two < 10 and _ends_field(text[at + uint64(3)]):  # as nearly all are
            return at + uint64(3), int64(min(one, two)), int64(max(one, two)), 2
    if text[at] == _SLASH or text[at] == _BAR:  # VCF 4.4 may give the first allele a phase
        at += uint64(1)
    least, greatest, n_alleles = 10**9, _UNKNOWN, 0
    while True:
        allele = _UNKNOWN
        if text[at] == _DOT:
            at += uint64(1)
        else:
            at, allele = _integer(text, at)
            if allele == _UNKNOWN:
                return at, least, greatest, 0
        least, greatest, n_alleles = min(least, allele), max(greatest, allele), n_alleles + 1
        if text[at] != _SLASH and text[at] != _BAR:
            return at, least, greatest, n_alleles if _ends_field(text[at]) else 0
        at += uint64(1)


@inlined
def _is_flat(text: np.ndarray, at: int) -> bool:
    """Whether there are several likelihoods, all written alike but for their sign."""
    start = at = at + uint64(text[at] == _MINUS)
    while text[at] != _COMMA and not _ends_field(text[at]):
        at += uint64(1)
    length = at - start
    if text[at] != _COMMA or not _ZERO <= text[start] <= _NINE:
        return False
    while text[at] == _COMMA:
        at += uint64(1) + uint64(text[at + uint64(1)] == _MINUS)
        for place in range(start, start + length):
            if text[place] != text[at]:
                return False
            at += uint64(1)
    return _ends_field(text[at])


@inlined
def _sum(text: np.ndarray, at: int) -> tuple[int, int]:
    """Of numbers separated by commas, without their decimals."""
    at, total = _integer(text, at)
    while text[at] == _COMMA:
        at, term = _integer(text, at + uint64(1))
        if term != _UNKNOWN:
            total = min(max(total, 0) + term, 10**9)
    return at, total


@inlined
def _integer(text: np.ndarray, at: int) -> tuple[int, int]:
    value = _UNKNOWN
    while _ZERO <= text[at] <= _NINE:
        value = min(10 * max(value, 0) + text[at] - _ZERO, 10**9)
        at += uint64(1)
    return at, value


@inlined
def _ends_field(character: int) -> bool:
    return (character == _TAB) | (character == _COLON) | (character == _NEWLINE)
