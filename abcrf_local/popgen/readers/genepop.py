"""Genepop files of microsatellites, SNPs and DNA, with DIYABC's marks for inheritance."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.readers.bases import UNKNOWN, encode_bases
from abcrf_local.popgen.readers.text import INHERITANCE, numbered_lines, tag, unique_names

POP = re.compile(r"pop(\s+[^,]*?)?[,\s]*", re.I)
_TYPE = re.compile(r"(.*?)\s*<\s*(\w)\s*>\s*")
_SEQUENCES = re.compile(r"<\[([^\[\]]*)\](?:\[([^\[\]]*)\])?>")


class Pop(NamedTuple):
    title: str  # what follows the word POP, which is usually nothing
    members: list[str]  # the individuals' names, as they are written


@dataclass(frozen=True, eq=False)
class Genepop:
    loci: list[str]
    marks: list[str]  # a key of INHERITANCE, or "" for a locus without one
    individuals: list[str]
    pops: list[Pop]
    populations: np.ndarray  # each individual's place in `pops`
    genotypes: np.ndarray  # alleles (loci, individuals, 2); 0 if untyped, or a haploid's second
    sequences: dict[int, np.ndarray]  # by locus: codes of bases (individuals, 2, sites)
    copies: np.ndarray  # (loci, individuals): how many are typed, which stand first
    halves: np.ndarray  # (loci, individuals): whether one allele of two is missing, and so both
    males: np.ndarray  # whether each individual is haploid at an X locus, or typed at a Y locus
    males_per_female: float | None


def read_genepop(path: Path) -> Genepop:
    lines = numbered_lines(path)
    title_number, title = next(lines, (0, ""))
    # After a blank first line, only the number of genotypes tells a title from names of loci.
    first_names = _names(title) if title_number > 1 else []
    names: list[str] = []
    pops: list[Pop] = []
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if start := POP.fullmatch(line):
            pops.append(Pop((start[1] or "").strip(), []))
        elif not pops:
            names += _names(line)
        elif "," in line:
            individual, _, calls = line.partition(",")
            pops[-1].members.append(individual.strip())
            rows.append((number, calls.replace(",", " ").split()))
        elif pops[-1].members and len(rows[-1][1]) < len(first_names) + len(names):
            rows[-1][1].extend(line.split())  # an individual may run over several lines
        else:
            raise InputError(f"{path}, line {number}: a comma must follow the individual's name")
    if first_names and rows and len(rows[0][1]) == len(first_names) + len(names):
        title_number, title, names = 1, "", first_names + names
    sizes = [len(pop.members) for pop in pops]
    if not names or not sizes or 0 in sizes:
        raise InputError(
            f"{path}: a Genepop file has a title, the names of the loci, and then for each sample "
            "a line POP and its individuals; one of these is missing"
        )
    for number, words in rows:
        if len(words) != len(names):
            raise InputError(
                f"{path}, line {number}: {len(words)} genotypes for the {len(names)} loci named "
                f"below the title, which is line {title_number} alone"
            )
    loci, marks = zip(*(_locus(name, path) for name in names), strict=True)
    if len(set(loci)) < len(loci):
        twice = Counter(loci).most_common(1)[0][0]
        raise InputError(f"{path}: two loci are named {twice!r}; rename one")
    genotypes = np.zeros((len(loci), len(rows), 2), np.int32)
    copies, males = np.zeros((len(loci), len(rows)), np.int8), np.zeros(len(rows), bool)
    halves, sequences = np.zeros_like(copies, bool), {}
    numbers, table = zip(*rows, strict=True)
    two_x, blank_x = np.zeros((2, len(rows)), bool)
    for locus, column in enumerate(zip(*table, strict=True)):
        mark, place = marks[locus], f"{path}, locus {loci[locus]}"
        if "[" in "".join(column):
            sequences[locus], copies[locus] = _sequences(column, numbers, mark, place)
        else:
            genotypes[locus], halves[locus] = _alleles(column, numbers, mark, place)
            copies[locus] = np.count_nonzero(genotypes[locus], axis=1)
        if mark not in ("X", "Y"):
            continue
        single = np.array(["][" not in w if "[" in w else len(w) in (2, 3) for w in column])
        if mark == "X":
            two_x |= copies[locus] == 2
            blank_x |= single
        males |= (copies[locus] == 1) & (single | (mark == "Y"))
    return Genepop(
        loci=list(loci),
        marks=list(marks),
        individuals=unique_names([name for pop in pops for name in pop.members], numbers),
        pops=pops,
        populations=np.repeat(np.arange(len(pops)), sizes),
        genotypes=genotypes,
        sequences=sequences,
        copies=copies,
        halves=halves,
        males=males | (blank_x & ~two_x),
        males_per_female=tag(title, "NM", path, "NF"),
    )


def _names(line: str) -> list[str]:
    return [name.strip() for name in line.split(",") if name.strip()]


def _locus(text: str, path: Path) -> tuple[str, str]:
    name, letter = marked.groups() if (marked := _TYPE.fullmatch(text)) else (text, "")
    if letter and letter.upper() not in INHERITANCE:
        raise InputError(f"{path}: <{letter}> after {name} is no locus type (A, H, X, Y or M)")
    return name, letter.upper()


def _alleles(
    column: Sequence[str], lines: Sequence[int], mark: str, place: str
) -> tuple[np.ndarray, np.ndarray]:
    """One locus's genotypes, and which are half missing.

    Haploid ones need no mark, but only an X locus may have both kinds.
    """
    rows = {word: row for row, word in enumerate(dict.fromkeys(column))}
    typed = [word for word in rows if word.strip("0")]
    genotypes, halves = np.zeros((len(rows), 2), np.int32), np.zeros(len(rows), bool)
    width = len(typed[0]) if typed else 0
    digits = 2 if width in (2, 4) else 3
    for word in typed:
        number = lines[column.index(word)]
        valid = len(word) in (digits, 2 * digits) and (len(word) == width or mark == "X")
        if not (valid and word.isascii() and word.isdigit()):
            raise InputError(
                f"{place}, line {number}: cannot read {word!r:.20}; all alleles have two digits "
                "or all three, as in 098102, 000 is missing, and only a locus marked <X> may mix "
                "ploidies"
            )
        alleles = [int(word[start : start + digits]) for start in range(0, len(word), digits)]
        if mark in ("H", "Y", "M"):  # programs that know only diploids write the allele twice
            alleles = list(set(alleles) - {0})
            if len(alleles) > 1:
                raise _not_haploid(place, number, mark)
        if all(alleles):
            genotypes[rows[word], : len(alleles)] = alleles
        halves[rows[word]] = not all(alleles)
    own = np.array([rows[word] for word in column])
    return genotypes[own], halves[own]


def _sequences(
    column: Sequence[str], lines: Sequence[int], mark: str, place: str
) -> tuple[np.ndarray, np.ndarray]:
    """One locus's bases, and each individual's number of sequences."""
    found = []
    for number, word in zip(lines, column, strict=True):
        if not (genotype := _SEQUENCES.fullmatch(word)):
            raise InputError(
                f"{place}, line {number}: cannot read {word!r:.20}; write <[ACGT]> for a haploid, "
                "<[ACGT][ACGA]> for a diploid, and nothing between the brackets if it is missing"
            )
        found.append([text for text in genotype.groups() if text])
        if len(found[-1]) == 2 and mark in ("H", "Y", "M"):
            raise _not_haploid(place, number, mark)
    length = mode([len(text) for texts in found for text in texts] or [0])
    bases = np.full((len(column), 2, length), UNKNOWN, np.uint8)
    for number, texts, row in zip(lines, found, bases, strict=True):
        for copy, text in enumerate(texts):
            if len(text) != length:
                raise InputError(
                    f"{place}, line {number}: a sequence has {len(text):,} sites, and most have "
                    f"{length:,}; align them, and pad short ones with N"
                )
            row[copy] = encode_bases(text, f"{place}, line {number}")
    return bases, np.array([len(texts) for texts in found])


def _not_haploid(place: str, line: int, mark: str) -> InputError:
    return InputError(
        f"{place}, line {line}: two alleles at a {INHERITANCE[mark]} locus; keep one, or correct "
        f"the mark <{mark}>"
    )
