"""Finding the table's statistics, and the observations' names, among what a user gave."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.observations.observations import Observations, default_names
from abcrf_local.tables.text.cells import is_text
from abcrf_local.tables.text.names import casefolded, clean, match_names

NAME_COLUMNS = 4  # how far to the right a column of statistics' names is sought
_NAME_HEADINGS = ("", "name", "names", "observation", "obs", "id", "dataset", "unnamed: 0")
_VALUE_HEADINGS = ("value", "values", "x", "v1", "v2")


class MissingStatistics(InputError):
    """The observations lack some statistics. The caller knows the remedy."""

    def __init__(self, missing: Sequence[str], unused: Sequence[str]) -> None:
        super().__init__(missing, unused)
        self.missing, self.unused = missing, unused


def locate(wanted: Sequence[str], offered: Sequence[str], place: str) -> list[int]:
    """Where each wanted name stands. It must be there, and only once."""
    matches = match_names(wanted, offered)
    uses = Counter(index for places in matches.values() for index in places)
    for name, places in matches.items():
        if len(places) > 1:
            raise InputError(
                f"{place}: statistic {name} is given {len(places)} times, as "
                f"{listing(offered[index] for index in places)}; keep one"
            )
        if uses[places[0]] > 1:
            rivals = listing(other for other in matches if places[0] in matches[other])
            raise InputError(
                f"{place}: {offered[places[0]]} could be any of {rivals}; use the table's spelling"
            )
    if missing := [name for name in wanted if name not in matches]:
        unused = [name for index, name in enumerate(offered) if name and index not in uses]
        raise MissingStatistics(missing, unused)
    return [matches[name][0] for name in wanted]


def name_column(
    headings: Sequence[str], cells_of: Callable[[int], list[str]], used: Collection[int]
) -> int | None:
    """A column that is headed as names or, failing that, distinct words in the first column."""
    for column, heading in enumerate(headings):
        if casefolded(heading) in _NAME_HEADINGS and column not in used and any(cells_of(column)):
            return column
    words = cells_of(0)
    distinct = all(map(is_text, words)) and len(set(words)) == len(words)
    return 0 if distinct and 0 not in used else None


def names_from_headings(headings: list[str]) -> list[str]:
    """Numbers name no observation, and nor does the heading of a lone column of values."""
    anonymous = len(headings) == 1 and casefolded(headings[0]) in _VALUE_HEADINGS
    return headings if any(map(is_text, headings)) and not anonymous else []


def unnamed(values: np.ndarray, wanted: Sequence[str], place: str) -> Observations:
    """Bare numbers in the table's order: a row for each observation, or one column."""
    values = values.T if values.shape == (len(wanted), 1) else values
    if values.shape[1] != len(wanted):
        raise InputError(
            f"{place}: {len(values)} line(s) of {values.shape[1]} numbers without names, but the "
            f"table has {len(wanted)} statistics ({listing(wanted, 5)}); add a line of names"
        )
    return named([], wanted, values, place)


def named(
    names: Sequence[str], wanted: Sequence[str], values: np.ndarray, place: str
) -> Observations:
    """Observations with distinct names, numbered where they have none."""
    is_total = len(names) > 1 and casefolded(names[-1]) in ("total", "sum")
    if is_total and np.isclose(values[:-1].sum(axis=0), values[-1], rtol=1e-3).any():
        raise InputError(f"{place}: {names[-1]!r} adds up the other observations; remove it")
    distinct: dict[str, None] = {}
    for number, default in enumerate(default_names(len(values))):
        name = (clean(names[number]) if names else "") or default
        while name in distinct:
            name = f"{name}_{number + 1}"
        distinct[name] = None
    return Observations(tuple(distinct), tuple(wanted), np.ascontiguousarray(values))
