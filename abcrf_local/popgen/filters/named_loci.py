"""Which loci of a Genepop file, or of alignments, belong to a marker set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.popgen.filters.report import FilterReport
from abcrf_local.popgen.findings import BEYOND_COUNT, Reason, SetMissing, Skips
from abcrf_local.popgen.markers.options import NamedLociOptions
from abcrf_local.popgen.readers.genepop import Genepop
from abcrf_local.popgen.readers.text import INHERITANCE
from abcrf_local.popgen.setup import Setup

MAX_LOCI = 10_000


class ChosenLoci(NamedTuple):
    loci: list[int]  # places in the file
    kinds: np.ndarray  # places among the set's inheritances
    skipped: Skips

    def require_some(self, path: Path) -> None:
        if not self.loci:
            reasons = "; ".join(map(str, self.skipped))
            raise InputError(
                f"{path}: no locus is left to use (skipped: {reasons}); check "
                "`ploidy`, and the markers' `type` and `inheritance`"
            )


def genepop_marks(setup: Setup, file: Genepop, dna: bool = False) -> list[str | None]:
    """Each locus's mark of inheritance, or None if it is of the other type.

    An unmarked haploid locus is of the set's inheritance, unless the file marks others.
    """
    first, markers = setup.inheritances[0], setup.options.markers
    only = markers.only if isinstance(markers, NamedLociOptions) else []
    is_unmarked = not any(file.marks)
    one, other = file.genotypes.T
    # Programs that know only diploids write a haploid's allele twice.
    doubled = setup.options.ploidy == 1 and not file.sequences and is_unmarked
    doubled = doubled and bool(((one == other) | (other == 0)).all())
    marks: list[str | None] = []
    for locus, (name, mark) in enumerate(zip(file.loci, file.marks, strict=True)):
        if mark in ("", "A") and (doubled or file.copies[locus].max() == 1):
            free = not mark and (name in only or is_unmarked)
            mark = first.mark if free and setup.options.ploidy == 1 else "H"
        marks.append(mark or "A" if (locus in file.sequences) == dna else None)
    return marks


def choose_loci(
    setup: Setup, path: Path, names: Sequence[str], marks: Sequence[str | None], copies: np.ndarray
) -> ChosenLoci:
    """`copies` (loci, individuals) are those typed in whoever is used."""
    markers, kinds = setup.markers(NamedLociOptions), [each.mark for each in setup.inheritances]
    for key, named in markers.named_loci.items():
        for name in sorted(set(named) - set(names)):
            raise setup.fault(f"markers.{key}", unknown(f"locus of {path}", name, names))
    wanted = [count or markers.count or MAX_LOCI for count in markers.inheritance.values()]
    kept: dict[int, int] = {}
    left_out: dict[Reason, list[str]] = {}
    for locus, (name, mark) in enumerate(zip(names, marks, strict=True)):
        if markers.only and name not in markers.only:
            why = Reason("not among those chosen", "markers.only")
        elif mark is None or mark not in kinds:
            why = other_inheritance(setup, mark) if mark else Reason("of another type", "type")
            if markers.only:
                remedy = "correct the set, or mark the locus in the file, as in `name <X>`"
                raise setup.fault("markers.only", f"{name} of {path} is {why}; {remedy}")
        elif not copies[locus].any():
            why = Reason("typed in nobody")
        elif not wanted[kind := kinds.index(mark)]:
            why = BEYOND_COUNT
        else:
            kept[locus], wanted[kind] = kind, wanted[kind] - 1
            continue
        left_out.setdefault(why, []).append(name)
    skipped: Skips = Counter()
    for (words, option), each in left_out.items():
        skipped[Reason(f"{words} ({listing(each, 5)})", option)] = len(each)
    return ChosenLoci(list(kept), np.array(list(kept.values()), int), skipped)


def report_halves(report: FilterReport, halves: np.ndarray) -> None:
    if count := int(halves.sum()):
        report.add(SetMissing(count, "that lack one of their two alleles"))


def other_inheritance(setup: Setup, mark: str) -> Reason:
    """Why loci with this mark are skipped."""
    if mark in "AH" and all(each.nuclear for each in setup.inheritances):
        return Reason(INHERITANCE[mark], f"ploidy: {setup.options.ploidy}")
    return Reason(f"{INHERITANCE[mark]}, of another inheritance", "inheritance")
