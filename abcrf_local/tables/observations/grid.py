"""Finding the statistics in a grid of cells: named in a row, named in a column, or bare."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.tables.limits import MAX_COLUMNS, check_limit
from abcrf_local.tables.observations.observations import Observations, default_names
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.cells import Row
from abcrf_local.tables.text.names import clean, folded, mangled, match_names

_TITLE_ROWS = 50  # how far down the names are sought
_NAME_COLUMNS = 4  # and how far to the right
_NAME_HEADINGS = ("", "name", "names", "observation", "obs", "id", "dataset", "unnamed: 0")
_VALUE_HEADINGS = ("value", "values", "x", "v1", "v2")


class MissingStatistics(InputError):
    """The observations lack some statistics. The caller knows the remedy."""

    def __init__(self, missing: Sequence[str], unused: Sequence[str]) -> None:
        super().__init__(missing, unused)
        self.missing, self.unused = missing, unused


@dataclass(frozen=True)
class Grid:
    rows: list[Row]
    separator: str
    place: str


def find_observations(grid: Grid, wanted: Sequence[str]) -> Observations:
    """The wanted statistics, in that order, however the grid is laid out."""
    if not grid.rows:
        raise InputError(f"{grid.place} is empty; it needs statistics' names and their values")
    widest = max(len(row.cells) for row in grid.rows[:_TITLE_ROWS])
    check_limit(widest - 2, MAX_COLUMNS, "columns", grid.place)
    spellings = {mangled(name) for name in wanted}
    spelling = cache(lambda cell: mangled(clean(cell)))
    numeric_names = any(map(cells.is_number, wanted))

    def n_named(line: Sequence[str]) -> int:
        words = (cell for cell in line if numeric_names or not cells.is_number(cell))
        return len(spellings.intersection(map(spelling, words)))

    across = [n_named(cells.uncommented(row.cells)) for row in grid.rows[:_TITLE_ROWS]]
    header = int(np.argmax(across))
    down = [n_named(_column(grid.rows, column)) for column in range(min(widest, _NAME_COLUMNS))]
    n_found = max(*across, *down)
    if n_found == 0 or (n_found < len(spellings) and _only_values(grid.rows)):
        return _bare(grid, wanted)
    beside_values = any(map(cells.is_value, grid.rows[header].cells)) and not numeric_names
    if max(down) > across[header] or (max(down) == across[header] and beside_values):
        return _names_in_column(grid, int(np.argmax(down)), wanted)
    return _names_in_row(grid, header, wanted)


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


def _names_in_row(grid: Grid, header_index: int, wanted: Sequence[str]) -> Observations:
    header = grid.rows[header_index]
    body = [
        row
        for row in grid.rows[header_index + 1 :]
        if row.cells != header.cells and not cells.is_comment(row.cells)
    ]
    if not body:
        raise InputError(f"{grid.place}: no values follow the names on line {header.line}")
    headings = [clean(cell) for cell in cells.align_header(header, body, grid.place)]
    columns = locate(wanted, headings, grid.place)
    lines = [cells.fit_width(row, len(headings), grid.separator, grid.place) for row in body]
    for column, heading in enumerate(headings):
        if column and not heading and any(cells.is_number(line[column]) for line in lines):
            raise InputError(
                f"{grid.place}, line {header.line}: column {column + 1} has values but no name, "
                "so names and values may be out of step; put one separator between fields"
            )
    chosen = [
        Row(row.line, [line[column] for column in columns])
        for row, line in zip(body, lines, strict=True)
    ]
    values = _parse(grid, chosen, [wanted] * len(chosen))
    others = sorted(set(range(len(headings))) - set(columns))
    return _named(_row_names(headings, lines, others), wanted, values, grid.place)


def _row_names(headings: list[str], lines: list[list[str]], others: list[int]) -> list[str]:
    """A column that is headed as names or, failing that, distinct words in the first column."""
    for column in others:
        names = [line[column] for line in lines]
        if folded(headings[column]) in _NAME_HEADINGS and any(names):
            return names
    names = [line[0] for line in lines]
    if 0 in others and all(map(cells.is_text, names)) and len(set(names)) == len(names):
        return names
    return [""] * len(lines)


def _names_in_column(grid: Grid, column: int, wanted: Sequence[str]) -> Observations:
    places = locate(wanted, [clean(cell) for cell in _column(grid.rows, column)], grid.place)
    named_rows = [grid.rows[index] for index in places]
    width = max(len(cells.without_padding(row.cells)) for row in named_rows)
    lines = [cells.fit_width(row, width, grid.separator, grid.place) for row in named_rows]
    numeric = [
        other
        for other in range(width)
        if other != column and any(cells.is_value(line[other]) for line in lines)
    ]
    numeric = [other for other in numeric if other > column] or numeric  # row numbers come first
    if not numeric:
        raise InputError(f"{grid.place}: no values stand beside the statistics' names")
    chosen = [
        Row(row.line, [line[other] for other in numeric])
        for row, line in zip(named_rows, lines, strict=True)
    ]
    values = _parse(grid, chosen, [[name] * len(numeric) for name in wanted]).T
    names = [""] * len(numeric)
    for row in grid.rows[: min(places)]:
        headings = cells.without_padding(row.cells)
        headings = [""] * (len(headings) == width - 1 and width > 2) + headings
        if len(headings) == width and not any(cells.is_value(headings[i]) for i in numeric):
            names = [headings[other] for other in numeric]
    whole = all(cell.lstrip("-").isdecimal() for row in chosen for cell in row.cells)
    if grid.separator == "," and len(numeric) == 2 and whole and not all(names):
        raise InputError(
            f"{grid.place}, line {chosen[0].line}: {','.join(chosen[0].cells)} may be two values "
            "or one with a decimal comma; use decimal points, or name the two columns"
        )
    if len(names) == 1 and (folded(names[0]) in _VALUE_HEADINGS or not cells.is_text(names[0])):
        names = [""]
    return _named(names, wanted, values, grid.place)


def _bare(grid: Grid, wanted: Sequence[str]) -> Observations:
    rows = [Row(row.line, cells.without_padding(row.cells, len(wanted))) for row in grid.rows]
    rows = [row for row in rows if not cells.is_comment(row.cells)]
    if not rows or not _only_values(rows):
        words = [cell for row in grid.rows[:_TITLE_ROWS] for cell in row.cells]
        raise MissingStatistics(wanted, [cell for cell in words if cells.is_text(cell)])
    widths = {len(row.cells) for row in rows}
    if widths == {1} and len(rows) == len(wanted):
        values = _parse(grid, rows, [[name] for name in wanted]).T
    elif widths == {len(wanted)}:
        values = _parse(grid, rows, [wanted] * len(rows))
    else:
        raise InputError(
            f"{grid.place}: {len(rows)} line(s) of {listing(sorted(widths))} numbers without "
            f"names, but the table has {len(wanted)} statistics ({listing(wanted, 5)}); add a "
            "line of names"
        )
    return _named([""] * len(values), wanted, values, grid.place)


def _parse(grid: Grid, rows: list[Row], names: Sequence[Sequence[str]]) -> np.ndarray:
    decimal = cells.choose_decimal(rows, grid.separator, grid.place)
    return np.array(
        [
            cells.parse_numbers(row.cells, row_names, decimal, f"{grid.place}, line {row.line}")
            for row, row_names in zip(rows, names, strict=True)
        ]
    )


def _named(names: list[str], wanted: Sequence[str], values: np.ndarray, place: str) -> Observations:
    """Observations with distinct names."""
    is_total = len(names) > 1 and folded(names[-1]) in ("total", "sum")
    if is_total and np.isclose(values[:-1].sum(axis=0), values[-1], rtol=1e-3).any():
        raise InputError(f"{place}: {names[-1]!r} adds up the other observations; remove it")
    distinct: dict[str, None] = {}
    for number, default in enumerate(default_names(len(names))):
        name = clean(names[number]) or default
        while name in distinct:
            name = f"{name}_{number + 1}"
        distinct[name] = None
    return Observations(tuple(distinct), tuple(wanted), np.ascontiguousarray(values))


def _column(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column].rstrip(":") if column < len(row.cells) else "" for row in rows]


def _only_values(rows: list[Row]) -> bool:
    return not any(cells.is_text(cell) for row in rows for cell in row.cells)
