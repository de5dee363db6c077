"""Matching names that passed through R, a spreadsheet or a keyboard."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from abcrf_local.tables.text.delimited import unprotect


def clean(cell: str) -> str:
    """A cell's text as a name."""
    return unicodedata.normalize("NFC", unprotect(cell.strip()))


def numbered_names(count: int) -> list[str]:
    """The names that R gives to the columns of a file without a header."""
    return [f"V{number + 1}" for number in range(count)]


def casefolded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def r_make_names(name: str) -> str:
    """What R's `make.names` makes of a name, in lower case."""
    name = casefolded(name)
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "x"
    return prefix + re.sub(r"[^\w.]", ".", name) if name else ""


def match_names(wanted: Sequence[str], offered: Sequence[str]) -> dict[str, list[int]]:
    """For each wanted name that is offered, the places where it may be.

    Exact spellings pair up first, then those that differ in case, then those where one is R's
    version of the other. A name with several places, or a place with several names, is ambiguous.
    """
    matches: dict[str, list[int]] = {}
    spelling: Callable[[str], str]
    for spelling in (str, casefolded, r_make_names):
        taken = {place for places in matches.values() for place in places}
        free = defaultdict(list)
        for place, name in enumerate(offered):
            if place not in taken:
                free[spelling(name)].append(place)
        for name in (name for name in wanted if name not in matches):
            key = spelling(name)
            places = free.get(key, [])
            if spelling is r_make_names and key != casefolded(name):  # a+b is not a-b
                places = [place for place in places if casefolded(offered[place]) == key]
            if places:
                matches[name] = places
        if len(matches) == len(wanted):
            break
    return matches


def as_option(flag: str, names: Iterable[str]) -> str:
    """Shell words that give these names, in order, to an option that takes lists."""
    names = list(names)
    values = names if any("," in name for name in names) else [",".join(names)]
    return " ".join(f"{flag} {shlex.quote(value)}" for value in values if value)
