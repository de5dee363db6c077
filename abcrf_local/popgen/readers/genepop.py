"""Genepop files of microsatellite lengths, with DIYABC's marks for inheritance."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.readers.text import INHERITANCE, numbered_lines, tag, unique_names

_POP = re.compile(r"pop(\s+[^,]*)?", re.I)
_TYPE = re.compile(r"(.*?)\s*<\s*(\w)\s*>\s*")


@dataclass(frozen=True, eq=False)
class Genepop:
    loci: list[str]
    kinds: list[str]  # a value of INHERITANCE, or "DNA sequence"
    individuals: list[str]
    sizes: list[int]  # individuals after each POP
    genotypes: np.ndarray  # (loci, individuals, 2): 0 if untyped; a haploid's allele stands twice
    males_per_female: float | None


def read_genepop(path: Path) -> Genepop:
    lines = numbered_lines(path)
    title_number, title = next(lines, (0, ""))
    # After a blank first line, only the number of genotypes tells a title from names of loci.
    first_names = _names(title) if title_number > 1 else []
    names: list[str] = []
    individuals: list[str] = []
    sizes: list[int] = []
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if _POP.fullmatch(line.rstrip(",\t ")):
            sizes.append(0)
        elif not sizes:
            names += _names(line)
        elif "," in line:
            individual, _, calls = line.partition(",")
            individuals.append(individual.strip())
            rows.append((number, calls.replace(",", " ").split()))
            sizes[-1] += 1
        elif sizes[-1] and len(rows[-1][1]) < len(first_names) + len(names):
            rows[-1][1].extend(line.split())  # an individual may run over several lines
        else:
            raise InputError(f"{path}, line {number}: a comma must follow the individual's name")
    if first_names and rows and len(rows[0][1]) == len(first_names) + len(names):
        title_number, title, names = 1, "", first_names + names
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
    loci, kinds = zip(*(_locus(name, path) for name in names), strict=True)
    if len(set(loci)) < len(loci):
        twice = Counter(loci).most_common(1)[0][0]
        raise InputError(f"{path}: two loci are named {twice!r}; rename one")
    genotypes = np.zeros((len(loci), len(rows), 2), np.int32)
    found = list(kinds)
    for locus, name in enumerate(loci):
        column = [(number, words[locus]) for number, words in rows]
        if any(word.startswith("<[") for _, word in column):
            found[locus] = "DNA sequence"
        elif found[locus] in ("autosomal", "haploid"):
            genotypes[locus], found[locus] = _lengths(column, found[locus], f"{path}, locus {name}")
    individuals = unique_names(individuals, [number for number, _ in rows])
    return Genepop(list(loci), found, individuals, sizes, genotypes, tag(title, "NM", path, "NF"))


def _names(line: str) -> list[str]:
    return [name.strip() for name in line.split(",") if name.strip()]


def _locus(text: str, path: Path) -> tuple[str, str]:
    name, letter = marked.groups() if (marked := _TYPE.fullmatch(text)) else (text, "A")
    if letter.upper() not in INHERITANCE:
        raise InputError(f"{path}: <{letter}> after {name} is no locus type (A, H, X, Y or M)")
    return name, INHERITANCE[letter.upper()]


def _lengths(column: list[tuple[int, str]], kind: str, place: str) -> tuple[np.ndarray, str]:
    """One locus's genotypes, and its kind, since haploid ones need not be marked."""
    lengths = np.zeros((len(column), 2), np.int32)
    typed = [(row, number, word) for row, (number, word) in enumerate(column) if word.strip("0")]
    width = len(typed[0][2]) if typed else 0
    haploid = kind == "haploid" or width in (2, 3)
    for row, number, word in typed:
        valid = len(word) == width and width in ((2, 3) if haploid else (4, 6))
        if not (valid and word.isascii() and word.isdigit()):
            raise InputError(
                f"{place}, line {number}: cannot read {word!r:.20}; every allele has three digits, "
                "as in 098102, and 000 is missing"
            )
        lengths[row] = int(word) if haploid else (int(word[: width // 2]), int(word[width // 2 :]))
    lengths[(lengths == 0).any(axis=1)] = 0  # half a genotype counts as none
    return lengths, "haploid" if haploid else kind
