"""How a delimited text table is laid out, as told by its first lines."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.tables.limits import MAX_LINE_BYTES, check_limit
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.cells import SPACES, Row
from abcrf_local.tables.text.input_files import read_line
from abcrf_local.tables.text.names import casefolded, clean, numbered_names

_HEAD_LINES = 200
_HEAD_CHARACTERS = 60_000
_SAMPLE_CHARACTERS = 20_000  # from which the separator is told


@dataclass(frozen=True)
class Head:
    """The first lines of a file."""

    place: str
    lines: list[str]
    separator: str
    rows: list[Row]  # the lines that are not blank


@dataclass(frozen=True)
class TextLayout:
    place: str
    separator: str
    names: list[str]
    header: list[str] | None  # as written, since it recurs in concatenated files
    sample: list[Row]  # the rows of values that have been read
    sample_text: str

    def sample_column(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.sample if len(row.cells) >= len(self.names)]


def read_head(handle: TextIO, place: str) -> Head:
    lines: list[str] = []
    filled: list[str] = []
    size = 0
    # A few lines are enough of a wide table.
    while len(filled) < _HEAD_LINES and (size < _HEAD_CHARACTERS or len(filled) < 10):
        if not (line := read_line(handle, place)):
            break
        lines.append(line)
        size += len(line)
        if not (line.isspace() or cells.is_comment([line.strip()])):
            filled.append(line[:_SAMPLE_CHARACTERS].strip("\n"))
        check_limit(size, 16 * MAX_LINE_BYTES, "characters before the tenth row", place)
        check_limit(len(lines), 100_000, "blank or comment lines at the top", place)
    n_sampled = 1 + _SAMPLE_CHARACTERS * len(filled) // (size + 1)
    separator = cells.choose_separator(filled[-n_sampled:])  # titles stand at the top
    if not (rows := cells.split_rows(lines, separator, place)):
        raise InputError(f"{place} is empty; it needs a line of names, then lines of values")
    return Head(place, lines, separator, rows)


def layout_from(head: Head, start: int, has_header: bool) -> TextLayout:
    """The layout of a table whose values begin at `head.rows[start]`."""
    header = head.rows[start - 1].cells if has_header else None
    body = [r for r in head.rows[start:] if r.cells != header and not cells.is_comment(r.cells)]
    if not body:
        raise InputError(f"{head.place} has no rows of numbers; add them below the names")
    if has_header:
        names = list(map(clean, _align_header(head.rows[start - 1], body, head.place)))
    else:
        unpadded = body[:1] if head.separator == SPACES else body
        names = numbered_names(max(len(cells.without_padding(row.cells)) for row in unpadded))
    text = "".join(head.lines[body[0].line - 1 :])
    return TextLayout(head.place, head.separator, names, header, body, text)


def find_layout(head: Head, known: Collection[str]) -> TextLayout:
    """Find the header, if any, among the titles. One with a `known` name, in lower case, wins."""
    rows = head.rows
    counts = [0 if cells.is_comment(r.cells) else sum(map(cells.is_value, r.cells)) for r in rows]
    typical = np.median([count for count in counts if count] or [1])
    start = next((i for i, count in enumerate(counts) if count > typical / 2), len(rows) - 1)
    [(width, _)] = Counter(len(row.cells) for row in rows[start:]).most_common(1)

    def is_named(row: Row) -> bool:
        return any(casefolded(cell) in known for cell in cells.uncommented(row.cells))

    def could_head(row: Row) -> bool:
        if cells.is_comment(row.cells):
            return len(cells.uncommented(row.cells)) == width
        return len(row.cells) >= width - 1 and sum(map(bool, row.cells)) > width / 2

    candidates = list(filter(could_head, rows[:start]))
    plain = [row for row in candidates if not cells.is_comment(row.cells)]
    named = list(filter(is_named, plain or candidates))
    if not named and (is_named(rows[start]) or _counts_columns(rows[start].cells)):
        named = [rows[start]]
    if len(plain) > 1 and not named:
        raise InputError(
            f"{head.place}: lines {plain[-2].line} and {plain[-1].line} could each be the "
            "header; remove the one that does not name the columns"
        )
    if headers := named or plain or candidates:
        return layout_from(head, rows.index(headers[-1]) + 1, True)
    while start and counts[start - 1] and len(rows[start - 1].cells) == width:
        start -= 1  # rows with many empty cells
    above = rows[start - 1].cells if start else ["#"]
    # This may be a header that is too short, as reading the first row will say.
    has_header = not cells.is_comment(above) and sum(map(bool, above)) > width / 2
    return layout_from(head, start, has_header)


def _counts_columns(line: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on."""
    numbers = line[1:] if line[0] == "" else line
    return len(numbers) > 2 and numbers == [str(number) for number in range(len(numbers))]


def _align_header(header: Row, body: Sequence[Row], place: str) -> list[str]:
    """The header's names, one per column. R leaves out the one above its row names."""
    names = cells.uncommented(header.cells)
    one_short = all(len(row.cells) == len(names) + 1 for row in body)
    names = cells.without_padding(names)
    if not one_short or all(len(cells.without_padding(row.cells)) <= len(names) for row in body):
        return names
    if not _start_with_row_names(body):
        raise InputError(
            f"{place}, line {header.line}: {len(names)} names stand above {len(names) + 1} "
            "columns, and the first column does not look like row names; name every column"
        )
    return ["", *names]


def _start_with_row_names(rows: Sequence[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    if all(row.quoted or cells.is_text(row.cells[0]) for row in rows):
        return True
    if not all(map(str.isdecimal, firsts)) or len(set(firsts)) < len(firsts):
        return False
    if len(rows) == 1:  # 1,5,2 may hold a decimal comma
        return firsts == ["1"] and "." in "".join(rows[0].cells)
    counting = [[str(first + number) for number in range(len(rows))] for first in (0, 1)]
    return len(rows) >= 20 or firsts in counting
