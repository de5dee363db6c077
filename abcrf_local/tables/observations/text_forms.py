"""Observations in delimited text: named in a line, named in a column, or bare."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import TextIO

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.tables.observations import matching
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.blocks import read_rows
from abcrf_local.tables.text.cells import Row
from abcrf_local.tables.text.layout import Head, TextLayout, layout_from, read_head
from abcrf_local.tables.text.names import clean, match_names

_TITLE_ROWS = 50  # how far down a line of names is sought


def text_observations(
    text: str, place: str, own_columns: Sequence[str], wanted: Sequence[str]
) -> Observations:
    """`own_columns` are those of the file without a header that the table was imported from."""
    handle = io.StringIO(text)
    head = read_head(handle, place)
    if len(wanted) > 1 and set(wanted) <= set(head.rows[0].cells):  # as in obs.txt
        return _names_in_line(handle, layout_from(head, 1, True), wanted)
    numeric_names = any(map(cells.is_number, wanted))

    def n_named(line: Sequence[str]) -> int:
        words = [clean(cell) for cell in line if numeric_names or not cells.is_number(cell)]
        return len(match_names(wanted, words)) if words else 0

    across: list[int] = []
    for row in head.rows[:_TITLE_ROWS]:
        across.append(0 if len(wanted) in across else n_named(cells.uncommented(row.cells)))
    header = int(np.argmax(across))
    first = next((row.cells for row in head.rows if not cells.is_comment(row.cells)), [])
    in_own_layout = len(cells.without_padding(first, len(own_columns))) == len(own_columns) > 0
    if in_own_layout and not any(across) and any(map(cells.is_number, first)):
        layout = replace(layout_from(head, 0, False), names=list(own_columns))
        columns = matching.locate(wanted, own_columns, place)
        return matching.named([], wanted, _read(handle, layout, columns)[1], place)
    in_comment = cells.is_comment(head.rows[header].cells) and any(across)
    if max(across) < len(wanted) and not in_comment and not any(map(_has_words, head.rows)):
        return _bare(handle, layout_from(head, 0, False), wanted)
    if max(across) < 2:
        rows = cells.split_rows(text.split("\n"), head.separator, place)
        down = [n_named(_column(rows, column)) for column in range(matching.NAME_COLUMNS)]
        if not any(across + down):
            seen = (cell for row in rows[:_TITLE_ROWS] for cell in row.cells)
            raise matching.MissingStatistics(wanted, list(filter(cells.is_text, seen)))
        beside_values = any(map(cells.is_value, head.rows[header].cells)) and not numeric_names
        if max(down) + beside_values > max(across):
            return _names_in_column(head, rows, int(np.argmax(down)), wanted)
    return _names_in_line(handle, layout_from(head, header + 1, True), wanted)


def _names_in_line(handle: TextIO, layout: TextLayout, wanted: Sequence[str]) -> Observations:
    columns = matching.locate(wanted, layout.names, layout.place)
    for column, heading in enumerate(layout.names):
        if column and not heading and any(map(cells.is_number, layout.sample_column(column))):
            raise InputError(
                f"{layout.place}: column {column + 1} has values but no name, so names and "
                "values may be out of step; put one separator between fields"
            )
    name_column = matching.name_column(layout.names, layout.sample_column, columns)
    names, values = _read(handle, layout, columns, name_column)
    return matching.named(names, wanted, values, layout.place)


def _bare(handle: TextIO, layout: TextLayout, wanted: Sequence[str]) -> Observations:
    width = max(len(layout.names), min(len(wanted), len(layout.sample[0].cells)))  # last ones empty
    layout = replace(layout, names=[""] * width)
    return matching.unnamed(_read(handle, layout, range(width))[1], wanted, layout.place)


def _read(
    handle: TextIO, layout: TextLayout, columns: Sequence[int], name_column: int | None = None
) -> tuple[list[str], np.ndarray]:
    blocks = list(read_rows(handle, layout, name_column, columns))
    names = [labels.texts[code] for labels, _ in blocks if labels for code in labels.codes]
    return names, np.vstack([block.values for block in blocks])


def _names_in_column(
    head: Head, rows: list[Row], column: int, wanted: Sequence[str]
) -> Observations:
    places = matching.locate(wanted, list(map(clean, _column(rows, column))), head.place)
    named = [rows[index] for index in places]
    width = max(len(cells.without_padding(row.cells)) for row in named)
    lines = [cells.fit_width(row, width, head.separator, head.place) for row in named]
    numeric = [i for i in range(width) if any(cells.is_value(line[i]) for line in lines)]
    # Row numbers come first.
    numeric = [i for i in numeric if i > column] or [i for i in numeric if i < column]
    if not numeric:
        raise InputError(f"{head.place}: no values stand beside the statistics' names")
    chosen = [Row(row.line, [row.cells[i] for i in numeric]) for row in named]
    names: list[str] = []
    for row in rows[: min(places)]:
        headings = cells.without_padding(row.cells)
        headings = [""] * (len(headings) == width - 1 and width > 2) + headings
        if len(headings) == width and not any(cells.is_value(headings[i]) for i in numeric):
            names = matching.names_from_headings([headings[i] for i in numeric])
    whole = all(cell.lstrip("-").isdecimal() for row in chosen for cell in row.cells)
    if head.separator == "," and len(numeric) == 2 and whole and not (names and all(names)):
        raise InputError(
            f"{head.place}, line {chosen[0].line}: {','.join(chosen[0].cells)} may be two values "
            "or one with a decimal comma; use decimal points, or name the two columns"
        )
    decimal = cells.choose_decimal(chosen, head.separator, head.place)

    def place(cell: int) -> str:
        row = cell // len(numeric)
        return f"{head.place}, line {chosen[row].line}, {wanted[row]}"

    values = cells.parse_numbers([cell for row in chosen for cell in row.cells], decimal, place)
    return matching.named(names, wanted, np.reshape(values, (len(wanted), -1)).T, head.place)


def _column(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column].rstrip(":") if column < len(row.cells) else "" for row in rows]


def _has_words(row: Row) -> bool:
    return any(map(cells.is_text, row.cells)) and not cells.is_comment(row.cells)
