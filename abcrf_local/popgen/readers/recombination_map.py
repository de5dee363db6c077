"""Recombination maps, as HapMap, PLINK and SHAPEIT write them.

msprime's reader takes one contig to a file, in one layout, and names no line when it fails.
"""

import math
from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abcrf_local.config.data_files import matching_files
from abcrf_local.errors import InputError
from abcrf_local.popgen.readers.text import fields, numbered_lines, plain_contig

MAX_RATE = 1000  # cM/Mb, over a whole map
_FORMS = (
    "write contig, position, cM/Mb and cM under a heading, as HapMap does; or contig, name, cM "
    "and position without one, as PLINK does"
)


class GeneticMap(NamedTuple):
    positions: np.ndarray  # ascending
    morgans: np.ndarray


class _Form(NamedTuple):
    """Which columns hold what."""

    contig: int
    position: int
    value: int
    is_rate: bool = False  # in cM/Mb up to the next position; otherwise in cM from the start


def read_maps(folder: Path, name: str) -> dict[str, GeneticMap]:
    """By `plain_contig`. A `*` in the name stands for several files, and no name for none."""
    maps: dict[str, GeneticMap] = {}
    for path in (folder / file for file in (matching_files(folder, name) if name else ())):
        for contig, own in _read(path).items():
            if maps.setdefault(contig, own) is not own:
                raise InputError(f"{path}: another file maps {contig} too; name one map for each")
    if maps:
        bases, morgans = np.sum([[np.ptp(each) for each in own] for own in maps.values()], axis=0)
        if not 0 < 1e8 * morgans <= MAX_RATE * bases:
            cause = f"it has {100 * morgans:g} cM in {bases:,.0f} bases"
            raise InputError(f"{folder / name}: {cause}; {_FORMS}")
    return maps


def _read(path: Path) -> dict[str, GeneticMap]:
    form: _Form | None = None
    rows: dict[str, array[float]] = {}
    for number, line in numbered_lines(path):
        if line.startswith("#") and (form or "pos" not in line.lower()):
            continue
        words = fields(line)
        if form is None and not any(word[0].isdigit() for word in words):
            form = _headed(words, path)
            continue
        form = form or _Form(0, 3, 2)
        try:
            contig = words[form.contig]
            position, value = (
                float(words[form.position]),
                float(words[form.value].replace(",", ".")),
            )
        except (IndexError, ValueError):
            position = value = math.nan
        if not (0 <= position < 2**40 and position.is_integer() and 0 <= value < 1e9):
            raise InputError(f"{path}, line {number}: cannot read {line[:60]!r}; {_FORMS}")
        own = rows.setdefault(plain_contig(contig), array("d"))
        if own and (position < own[-2] or (value < own[-1] and not form.is_rate)):
            raise InputError(
                f"{path}, line {number}: the position or the distance in cM falls; sort the map, "
                "and remove the markers whose order differs between the two"
            )
        own.extend((position, value))
    if not (form and rows):
        raise InputError(f"{path} holds no map; {_FORMS}")
    return {contig: _as_map(own, form.is_rate) for contig, own in rows.items()}


def _headed(headings: list[str], path: Path) -> _Form:
    def find(*parts: str, other_than: tuple[int | None, ...] = ()) -> int | None:
        places = enumerate(each.lower() for each in headings)
        found = (n for n, heading in places if any(part in heading for part in parts))
        return next((each for each in found if each not in other_than), None)

    contig, rate = find("chr", "contig", "scaffold"), find("rate", "cm/mb")
    distance = find("cm", "map", other_than=(rate,))
    position = find("pos", "bp", other_than=(rate, distance))
    value = rate if distance is None else distance
    if contig is None or position is None or value is None:
        raise InputError(f"{path}: the headings {' '.join(headings)[:80]!r} are unknown; {_FORMS}")
    return _Form(contig, position, value, distance is None)


def _as_map(rows: "array[float]", is_rate: bool) -> GeneticMap:
    positions, values = np.array(rows).reshape(-1, 2).T
    if is_rate:
        values = np.append(0, np.cumsum(values[:-1] * np.diff(positions))) / 1e6
    positions, firsts = np.unique(positions.astype(np.int64), return_index=True)
    return GeneticMap(positions, values[firsts] / 100)
