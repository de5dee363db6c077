"""BED files, which say where the sequence loci lie, or which bases of a genome can be called."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.popgen.readers.text import fields, numbered_lines

# R writes 200000 as 2e+05, which is exact. A spreadsheet's 1.23E+06 is rounded, and so refused.
_POSITION = re.compile(r"[0-9]{1,15}(\.0)?|[0-9](\.[0-9]{1,4})?e\+0[5-9]")


class Region(NamedTuple):
    contig: str
    start: int  # from 0
    end: int  # excluded


def read_regions(path: Path) -> list[Region]:
    return list(map(Region._make, _regions(path)))


def read_mask(path: Path) -> dict[str, np.ndarray]:
    """Each contig's starts and ends (stretches, 2), sorted, with those that touch merged."""
    listed: dict[str, array[int]] = defaultdict(partial(array, "q"))
    for contig, start, end in _regions(path):
        listed[contig].extend((start, end))
    return {contig: _merged(np.array(own).reshape(-1, 2)) for contig, own in listed.items()}


def _merged(stretches: np.ndarray) -> np.ndarray:
    starts, ends = np.sort(stretches, axis=0).T
    apart = starts[1:] > ends[:-1]
    return np.column_stack([starts[np.append(True, apart)], ends[np.append(apart, True)]])


def _regions(path: Path) -> Iterator[tuple[str, int, int]]:
    found = False
    for number, line in numbered_lines(path):
        words = fields(line)
        if line.startswith("#") or line.split(maxsplit=1)[0] in ("track", "browser"):
            continue
        bounds = [int(float(word)) for word in words[1:3] if _POSITION.fullmatch(word)]
        if len(bounds) == 2 and bounds[0] < bounds[1]:
            found = True
            yield words[0], bounds[0], bounds[1]
        elif found or any(character.isdigit() for character in line):  # not a heading
            raise InputError(
                f"{path}, line {number}: expected a contig, a start and a greater end, in plain "
                f"digits and separated by tabs; found {line[:60]!r}"
            )
    if not found:
        raise InputError(f"{path} lists no region; write one locus per line, in BED format")
