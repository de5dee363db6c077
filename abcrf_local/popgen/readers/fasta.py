"""FASTA alignments, with the population map that says whose the sequences are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.popgen.readers.bases import TWO_BASES, UNKNOWN, encode_bases
from abcrf_local.popgen.readers.population_map import Membership, read_population_map
from abcrf_local.popgen.readers.text import numbered_lines

_STACKS = re.compile(r"(CLocus_\d+)_Sample_\d+_Locus_\d+_Allele_\d+ \[([^;\]]+).*")
_DILS = re.compile(r"([^|]+)\|[^|]+\|[^|]+\|allele_?\d", re.I)
_PHASE = re.compile(r"[_./|-][012ab]$|[ab]$", re.I)


@dataclass(frozen=True, eq=False)
class Alignments:
    loci: list[str]
    individuals: list[str]  # in order of first appearance
    sequences: list[np.ndarray]  # for each locus, codes of bases (individuals, 2, sites)
    copies: np.ndarray  # (loci, individuals): how many of the two sequences are there
    membership: Membership
    n_completed: int  # diploid genotypes of Stacks that list one allele


class _Record(NamedTuple):
    title: str
    bases: np.ndarray

    @property
    def names(self) -> list[str]:
        """What the map may call its individual."""
        if stacks := _STACKS.fullmatch(self.title):
            return [stacks[2]]
        whole = [self.title, self.title.split()[0]]
        return [*whole, *(_PHASE.sub("", name) or name for name in whole)]


def read_alignments(
    paths: Sequence[Path], population_map: Path, labels: Sequence[str], ploidy: int
) -> Alignments:
    """`ploidy` is the most sequences that an individual can have at a locus.

    A file holds one alignment, several that list the same names, or the loci of Stacks. A diploid's
    two sequences bear its name with different endings, such as `_a` and `_b`.
    """
    loci = [(path, *locus) for path in paths for locus in _loci(path)]
    everyone = [record for _, _, records in loci for record in records]
    known = _mapped(population_map, [name for each in everyone for name in each.names], labels)
    places: dict[str, int] = {}
    owners = []
    for path, _, records in loci:
        names = [next((name for name in each.names if name in known), "") for each in records]
        if strangers := [each.title for each, name in zip(records, names, strict=True) if not name]:
            raise InputError(
                f"{path}: {population_map} does not name {listing(strangers, 5)}; correct the "
                "names or add them there, under an unused population if they are to be left out"
            )
        owners.append([places.setdefault(name, len(places)) for name in names])
    individuals, n_completed = list(places), 0
    sequences, copies = [], np.zeros((len(loci), len(individuals)), np.int8)
    for (path, locus, records), whose, found in zip(loci, owners, copies, strict=True):
        place = str(path) if locus == path.name else f"{path}, {locus}"
        bases = np.full((len(individuals), 2, _length(records, place)), UNKNOWN, np.uint8)
        from_stacks, n_listed = bool(_STACKS.fullmatch(records[0].title)), Counter(whose)
        for record, owner in zip(records, whose, strict=True):
            if (record.bases >= UNKNOWN).all():
                continue
            if (
                from_stacks
                and found[owner] == ploidy == 1
                and (record.bases == bases[owner, 0]).all()
            ):
                continue  # Stacks 2 writes a haploid's allele twice
            if found[owner] == ploidy:
                raise InputError(
                    f"{place}: {individuals[owner]} has more than {ploidy} sequence"
                    f"{'s' * (ploidy > 1)}; remove {record.title}, or check the `inheritance`"
                )
            bases[owner, found[owner]] = record.bases
            found[owner] += 1
            if from_stacks and n_listed[owner] < ploidy:  # Stacks 1 lists the distinct alleles
                bases[owner, 1], found[owner] = record.bases, 2
                n_completed += 1
        if ploidy == 2 and found.max() == 1 and np.isin(bases, TWO_BASES).any():
            raise InputError(
                f"{place} has one sequence for each diploid, with ambiguity codes that would hide "
                "its heterozygous sites; phase them, and name the two as in ind1_a and ind1_b"
            )
        sequences.append(bases)
    membership = read_population_map(population_map, individuals, labels)
    names = [locus for _, locus, _ in loci]
    return Alignments(names, individuals, sequences, copies, membership, n_completed)


def names_in_fasta(path: Path) -> list[str]:
    """All that a population map may call its individuals."""
    return [*dict.fromkeys(name for record in _records(path) for name in record.names)]


def _mapped(path: Path, names: list[str], labels: Sequence[str]) -> set[str]:
    names = list(dict.fromkeys(names))
    return set(names) - set(read_population_map(path, names, labels).unmapped)


def _lines(path: Path) -> Iterator[str]:
    return (line for _, line in numbered_lines(path) if line[0] not in "#;")


def _records(path: Path) -> Iterator[_Record]:
    lines = _lines(path)
    if not (heading := next(lines, "")).startswith(">"):
        raise InputError(f"{path} does not begin with > and a name; save the alignment as FASTA")
    parts: list[str] = []
    for line in chain(lines, [">"]):  # a title ends the sequence before it
        if not line.startswith(">"):
            parts += line.split()
            continue
        if not (title := " ".join(heading[1:].split())):
            raise InputError(f"{path}: a sequence has no name after its >; add it")
        yield _Record(title, encode_bases("".join(parts), f"{path}, sequence {title}"))
        heading, parts = line, []


def _loci(path: Path) -> list[tuple[str, list[_Record]]]:
    records = list(_records(path))
    marks = [_STACKS.fullmatch(record.title) for record in records]
    if all(marks):
        loci: dict[str, list[_Record]] = {}
        for mark, record in zip(filter(None, marks), records, strict=True):
            loci.setdefault(mark[1], []).append(record)
        return list(loci.items())
    titles = {record.title for record in records}
    if len({found[1] for found in map(_DILS.fullmatch, titles) if found}) > 1:
        raise InputError(
            f"{path} is in the format of DILS, with titles such as {records[0].title}, which is "
            "not read; give each locus a FASTA file, with titles such as ind1_a and ind1_b"
        )
    blocks = [records[start : start + len(titles)] for start in range(0, len(records), len(titles))]
    if len(blocks) == 1:
        return [(path.name, records)]
    if any({record.title for record in block} != titles for block in blocks):
        raise InputError(
            f"{path}: several sequences are named {mode(each.title for each in records)!r}; give "
            "each locus a file, and a diploid's two sequences the endings _a and _b"
        )
    return [(f"{path.name} alignment {number}", block) for number, block in enumerate(blocks, 1)]


def _length(records: list[_Record], place: str) -> int:
    usual = mode(len(record.bases) for record in records)
    for record in records:
        if len(record.bases) != usual or not usual:
            raise InputError(
                f"{place}: {record.title} has {len(record.bases):,} sites, and most sequences have "
                f"{usual:,}; align them, and pad short ones with N"
            )
    return usual
