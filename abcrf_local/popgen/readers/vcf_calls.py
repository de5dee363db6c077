"""The individuals' columns of VCF records, parsed a block of records at a time."""

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.filters.genotypes import MISSING

FIELDS = ("GT", "DP", "AD", "GQ")
UNKNOWN = -1  # a depth or quality that the call does not state
HEMIZYGOUS = -1  # for a ploidy: one allele, which callers may write twice
TWO_ALLELES = 2  # the call of such an individual, if it is heterozygous
_TAB, _NEWLINE, _COLON, _COMMA, _DOT, _SLASH, _BAR, _ZERO, _NINE = b"\t\n:,./|09"


@kernel
def parse_calls(
    text: np.ndarray,
    starts: np.ndarray,
    fields: np.ndarray,
    ploidies: np.ndarray,
    values: np.ndarray,
    other_ploidy: np.ndarray,
) -> int:
    """Fill `values` (3, records, individuals) with ALT copies, depths and qualities.

    From each of `starts`, `text` has a cell per individual. `fields` (records, 4) says where each
    of FIELDS stands in a cell. Returns the number of the first malformed cell, or -1.
    """
    n_individuals = values.shape[2]
    for record in range(len(fields)):
        at = starts[record]
        for individual in range(n_individuals):
            copies, n_alleles, depth, allele_depths, quality = MISSING, 0, UNKNOWN, UNKNOWN, UNKNOWN
            field = 0
            while True:
                if field == fields[record, 0]:
                    at, copies, n_alleles = _genotype(text, at)
                elif field == fields[record, 1]:
                    at, depth = _sum(text, at)
                elif field == fields[record, 2]:
                    at, allele_depths = _sum(text, at)
                elif field == fields[record, 3]:
                    at, quality = _sum(text, at)
                while not _ends_field(text[at]):
                    at += 1
                at += 1
                field += 1
                if text[at - 1] != _COLON:
                    break
            if n_alleles == 0 or (text[at - 1] == _NEWLINE) != (individual == n_individuals - 1):
                return record * n_individuals + individual
            ploidy = abs(ploidies[individual])
            if ploidies[individual] == HEMIZYGOUS and n_alleles == 2:
                copies, n_alleles = TWO_ALLELES if copies == 1 else copies >> 1, 1  # or MISSING
            other_ploidy[record, individual] = copies != MISSING and n_alleles != ploidy
            values[0, record, individual] = copies if n_alleles == ploidy else MISSING
            values[1, record, individual] = allele_depths if depth == UNKNOWN else depth
            values[2, record, individual] = quality
    return -1


@step
def _genotype(text: np.ndarray, at: int) -> tuple[int, int, int]:
    """Where it ends, its ALT copies, and its number of alleles, which is 0 if it is malformed."""
    if text[at] == _SLASH or text[at] == _BAR:  # VCF 4.4 may give the first allele a phase
        at += 1
    copies, n_alleles, whole = 0, 0, True
    while True:
        at, allele = (at + 1, 2) if text[at] == _DOT else _integer(text, at)
        if allele == UNKNOWN:
            return at, MISSING, 0
        copies += allele
        n_alleles += 1
        whole &= allele < 2
        if text[at] != _SLASH and text[at] != _BAR:
            return at, copies if whole else MISSING, n_alleles if _ends_field(text[at]) else 0
        at += 1


@step
def _sum(text: np.ndarray, at: int) -> tuple[int, int]:
    """Of numbers separated by commas, without their decimals."""
    at, total = _integer(text, at)
    while text[at] == _COMMA:
        at, term = _integer(text, at + 1)
        if term != UNKNOWN:
            total = min(max(total, 0) + term, 10**9)
    return at, total


@step
def _integer(text: np.ndarray, at: int) -> tuple[int, int]:
    value = UNKNOWN
    while _ZERO <= text[at] <= _NINE:
        value = min(10 * max(value, 0) + text[at] - _ZERO, 10**9)
        at += 1
    return at, value


@step
def _ends_field(character: int) -> bool:
    return character in (_TAB, _COLON, _NEWLINE)
