"""The sites of VCF records: one for each base at which an ALT of the same length differs from REF.

So `TCA>TCC` is a SNP at its third base, and merged neighbours are several. A record without such a
base is one site, which stands for all its bases.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from abcrf_local.popgen.readers.vcf_columns import ALT, REF, Columns

NO_BASE = -1  # the code of an allele that has no base at a site: an indel, `*` or `<NON_REF>`
SUBSTITUTION, OTHER_VARIANT, NO_VARIANT = range(3)  # what a record offers at a site
_BASES = frozenset("ACGT0123456789")  # simulators and PLINK may number the alleles
_ANY_OTHER_ALLELE = ("<NON_REF>", "<*>", "<X>", ".")
MAX_LETTERS = len(_BASES)


class AlleleTable(NamedTuple):
    """A row for each site. An allele's code is its letter's place in `letters`; REF's is 0."""

    lines: np.ndarray
    offsets: np.ndarray  # from POS
    lengths: np.ndarray  # of REF
    offered: np.ndarray
    firsts: np.ndarray  # where its alleles' codes, in the order of GT's indices, start in `codes`
    n_alleles: np.ndarray
    codes: np.ndarray
    kinds: np.ndarray  # its row of `letters`
    letters: np.ndarray  # uint8 (kinds of site, MAX_LETTERS)


class _Site(NamedTuple):
    offset: int
    length: int
    offered: int
    codes: list[int]
    letters: str


def allele_table(lines: Columns) -> AlleleTable:
    texts, pairs = lines.distinct(REF, ALT)
    of_pairs = [_sites(text) for text in texts]
    sites = [site for each in of_pairs for site in each]
    rows, kinds = np.arange(len(pairs)), pairs
    if len(sites) > len(of_pairs):
        counts = np.array([len(each) for each in of_pairs])
        rows = rows.repeat(counts[pairs])
        ranks = np.arange(len(rows)) - rows.searchsorted(rows)
        kinds = (np.cumsum(counts) - counts)[pairs[rows]] + ranks
    numbers = np.array([(*site[:3], len(site.codes)) for site in sites], np.int64).reshape(-1, 4)
    offsets, lengths, offered, n_alleles = numbers.T
    by_kind = offsets, lengths, offered, np.cumsum(n_alleles) - n_alleles, n_alleles
    codes = np.array([code for site in sites for code in site.codes], np.int8)
    letters = np.array([site.letters for site in sites], f"S{MAX_LETTERS}").view(np.uint8)
    by_site = (each[kinds] for each in by_kind)
    return AlleleTable._make([rows, *by_site, codes, kinds, letters.reshape(-1, MAX_LETTERS)])


@lru_cache(4096)
def _sites(ref_and_alt: str) -> list[_Site]:
    ref, alt = ref_and_alt.upper().split("\t")
    alts = alt.split(",")
    aligned = [each if len(each) == len(ref) and each.isalnum() else "" for each in alts]
    sites = []
    for offset, base in enumerate(ref if any(aligned) else ""):
        bases = [base, *(each[offset : offset + 1] for each in aligned)]
        letters = "".join(dict.fromkeys(each for each in bases if each in _BASES))
        if base in _BASES and len(letters) > 1:
            codes = [letters.index(each) if each in _BASES else NO_BASE for each in bases]
            sites.append(_Site(offset, len(ref), SUBSTITUTION, codes, letters))
    offered = NO_VARIANT if all(each in _ANY_OTHER_ALLELE for each in alts) else OTHER_VARIANT
    return sites or [_Site(0, len(ref), offered, [0] + [NO_BASE] * len(alts), "")]
