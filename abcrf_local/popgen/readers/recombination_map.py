"""Recombination maps, as HapMap, PLINK, SHAPEIT, IMPUTE2 and pyrho write them.

msprime's reader takes one contig to a file, in one layout, and names no line when it fails.
"""

import math
import re
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abcrf_local.config.data_files import matching_files
from abcrf_local.errors import InputError, listing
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

    contig: int | None  # or else the file's name says
    position: int
    distance: int | None  # cM from the start
    rate: int | None = None  # cM/Mb up to the next position
    end: int | None = None  # pyrho's rows have one, and rates per base


_PLINK, _PYRHO = _Form(0, 3, 2), _Form(None, 0, None, 2, 1)


def read_maps(folder: Path, name: str, contigs: Sequence[str] = ()) -> dict[str, GeneticMap]:
    """By `plain_contig`. A `*` in the name stands for several files, and no name for none.

    A file without a column of contigs is for the one of `contigs` that its name holds.
    """
    maps: dict[str, GeneticMap] = {}
    paths = [folder / file for file in matching_files(folder, name)] if name else []
    for path in paths:
        for written, own in _read(path).items():
            contig = written or _named_contig(path, contigs, len(paths) == 1)
            if maps.setdefault(contig, own) is not own:
                raise InputError(f"{path}: another file maps {contig} too; name one map for each")
    if maps:
        bases, morgans = np.sum([[np.ptp(each) for each in own] for own in maps.values()], axis=0)
        if not 0 < 1e8 * morgans <= MAX_RATE * bases:
            cause = f"it has {100 * morgans:g} cM in {bases:,.0f} bases"
            raise InputError(f"{folder / name}: {cause}; {_FORMS}")
    return maps


def _named_contig(path: Path, contigs: Sequence[str], alone: bool) -> str:
    name, plain = path.name.lower(), {plain_contig(each) for each in contigs}
    found = {each for each in plain if re.search(rf"(^|chr|[\W_]){re.escape(each)}($|[\W_])", name)}
    if marked := re.search(r"chr(?:om(?:osome)?)?_?([0-9]+[a-z]?|[xyzw])($|[\W_])", name):
        found = {each for each in found if each.startswith(marked[1])} or {marked[1]}
    if len(found := found or (plain if alone else set())) != 1:
        raise InputError(
            f"{path} has no column of contigs, and its name does not say which it is for "
            f"(the VCF has {listing(contigs, 5)}); name each contig's map as in map_chr1.txt"
        )
    return found.pop()


def _read(path: Path) -> dict[str, GeneticMap]:
    form: _Form | None = None
    rows: dict[str, array[float]] = {}
    for number, line in numbered_lines(path):
        words = fields(line)
        if not words or (line.startswith("#") and (form or "pos" not in line.lower())):
            continue
        if form is None and not any(word[0].isdigit() for word in words):
            form = _headed(words, path)
            continue
        form = form or (_PYRHO if len(words) == 3 else _PLINK)
        try:
            contig = "" if form.contig is None else plain_contig(words[form.contig])
            position = float(words[form.position])
            distance, rate, end = (
                0 if column is None else float(words[column].replace(",", "."))
                for column in form[2:]
            )
        except (IndexError, ValueError):
            position = distance = rate = end = math.nan
        if form.end:
            rate = 1e8 * rate if position < end < 2**40 and rate < 1e-3 else math.nan
        valid = 0 <= distance < 1e9 and 0 <= rate < 1e9
        if not (valid and 0 <= position < 2**40 and position.is_integer()):
            raise InputError(f"{path}, line {number}: cannot read {line[:60]!r}; {_FORMS}")
        own = rows.setdefault(contig, array("d"))
        if own and (position < own[-3] or distance < own[-2]):
            raise InputError(
                f"{path}, line {number}: the position or the distance in cM falls; sort the map, "
                "and remove the markers whose order differs between the two"
            )
        own.extend(
            (position, distance, rate, end, 0, rate) if form.end else (position, distance, rate)
        )
    if not rows:
        raise InputError(f"{path} holds no map; {_FORMS}")
    return {contig: _as_map(own) for contig, own in rows.items()}


def _headed(headings: list[str], path: Path) -> _Form:
    def find(*parts: str, other_than: tuple[int | None, ...] = ()) -> int | None:
        places = enumerate(each.lower() for each in headings)
        found = (n for n, heading in places if any(part in heading for part in parts))
        return next((each for each in found if each not in other_than), None)

    contig, rate = find("chr", "contig", "scaffold"), find("rate", "cm/mb")
    distance = find("cm", "map", other_than=(rate,))
    position = find("pos", "bp", other_than=(rate, distance))
    if position is None or (rate is None and distance is None):
        raise InputError(f"{path}: the headings {' '.join(headings)[:80]!r} are unknown; {_FORMS}")
    return _Form(contig, position, distance, rate)


def _as_map(rows: "array[float]") -> GeneticMap:
    positions, distances, rates = np.array(rows).reshape(-1, 3).T
    if not distances.any():  # some programs write zeros there
        distances = np.append(0, np.cumsum(rates[:-1] * np.diff(positions))) / 1e6
    positions, firsts = np.unique(positions.astype(np.int64), return_index=True)
    return GeneticMap(positions, distances[firsts] / 100)
