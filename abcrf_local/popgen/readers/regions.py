"""BED files, which say where the sequence loci lie."""

import re
from pathlib import Path
from typing import NamedTuple

from abcrf_local.errors import InputError
from abcrf_local.popgen.readers.text import numbered_lines

_POSITION = re.compile(r"[0-9]{1,15}|[0-9](\.[0-9]{1,4})?e\+0[5-9]")  # R writes 200000 as 2e+05


class Region(NamedTuple):
    contig: str
    start: int  # from 0
    end: int  # excluded


def read_regions(path: Path) -> list[Region]:
    regions: list[Region] = []
    for number, line in numbered_lines(path):
        words = line.replace('"', "").split() or [""]
        if line.startswith("#") or words[0] in ("track", "browser"):
            continue
        bounds = [int(float(word)) for word in words[1:3] if _POSITION.fullmatch(word)]
        if len(bounds) == 2 and bounds[0] < bounds[1]:
            regions.append(Region(words[0], *bounds))
        elif regions or any(character.isdigit() for character in line):  # not a heading
            raise InputError(
                f"{path}, line {number}: expected a contig, a start and a greater end, separated "
                f"by tabs, found {line[:60]!r}"
            )
    if not regions:
        raise InputError(f"{path} lists no region; write one locus per line, in BED format")
    return regions
