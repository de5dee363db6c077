"""Lines of text into cells, and cells into numbers, for tables and observations alike."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from abcrf_local.errors import InputError
from abcrf_local.tables.limits import MAX_COLUMNS, check_limit

SPACES = " "  # as a separator: any run of spaces and tabs
SKIPPED, LABEL = -1, -2  # stand for a column's place among the values, where it has none
MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null", "None", ".")
_WORDS = {word.lower(): math.nan for word in MISSING} | {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[+\-−]?((\d+(\.\d*|,\d+)?|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,\s]\d{3})+([.,]\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]
    quoted: bool = False  # whether the line starts with a quote


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a word that stands for one, such as NA."""
    return bool(cell) and (is_number(cell) or cell.lower() in _WORDS)


def is_text(cell: str) -> bool:
    return not is_value(cell) and any(map(str.isalpha, cell))


def holds_text(column: Sequence[str]) -> bool:
    """Whether a column holds words, as opposed to numbers with the odd mistake."""
    return not any(map(is_number, column)) and any(map(is_text, column))


def is_comment(cells: Sequence[str]) -> bool:
    """Not every # opens a comment: a row may start with #N/A, or with a model named #1."""
    if not cells[0].startswith(("#", "```")):
        return False
    return cells[0][1:2] in ("", " ", "#", "`") or not any(map(is_value, cells))


def split_line(line: str, separator: str) -> list[str]:
    """Cells without their quotes and surrounding spaces."""
    if '"' not in line:
        cells = line.split() if separator == SPACES else line.split(separator)
    else:
        line = line.replace("\t", " ").strip() if separator == SPACES else line
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # an unclosed quote; the caller finds too few cells
            cells = [line]
    return list(map(str.strip, cells))


def split_rows(lines: Iterable[str], separator: str, place: str) -> list[Row]:
    """The lines that are not blank, as numbered rows."""
    rows = []
    for number, line in enumerate(lines, 1):
        if any(cells := split_line(line, separator)):
            check_limit(len(cells) - 2, MAX_COLUMNS, "columns", place)  # besides names and labels
            rows.append(Row(number, cells, line.startswith('"')))
    return rows


def choose_separator(
    lines: Sequence[str], is_known: Callable[[str], bool] = is_value, marks: str = "\t;, "
) -> str:
    """The first of `marks` that sets apart the cells that are expected: by default, numbers."""
    with_commas = [line.strip() for line in lines if "," in line]
    if len(with_commas) < len(lines) and all(map(is_number, with_commas)):
        marks = marks.replace(",", "")  # it is the decimal mark of a single column

    def score(cells: list[str]) -> int:
        glued = sum(" " in cell and all(map(is_number, cell.split())) for cell in cells)
        return sum(map(is_known, cells)) - 2 * glued if len(cells) > 1 else 0

    scores = {mark: sum(score(split_line(line, mark)) for line in lines) for mark in marks}
    # Splitting at spaces finds extra numbers in names such as "model 1".
    enough = max(1, max(scores.values()) / 3)
    plausible = [mark for mark in marks if scores[mark] >= enough]
    present = [mark for mark in marks if any(mark in line for line in lines)]
    return (plausible or present or [SPACES])[0]


def choose_decimal(rows: Sequence[Row], separator: str, place: str) -> str:
    """The decimal mark of these rows' numbers. It settles what 1,234 and 1.234 mean."""
    commas = [(row.line, c) for row in rows for c in row.cells if "," in c and is_number(c)]
    if not commas:
        return "."
    if separator == ";" or not all(_THOUSANDS_OR_DECIMAL.fullmatch(cell) for _, cell in commas):
        return ","
    line, cell = commas[0]
    raise InputError(
        f"{place}, line {line}: the comma in {cell!r} may be a decimal mark or a thousands "
        "separator; save the file with decimal points and no thousands separators"
    )


def parse_numbers(cells: Sequence[str], decimal: str, place: Callable[[int], str]) -> list[float]:
    """The cells' values, with NaN for missing ones. `place` locates a cell that is unclear."""
    if decimal == "." and "_" not in "".join(cells):  # Python would read 1_2 as 12
        with suppress(ValueError):
            return list(map(float, cells))
    values = []
    for index, cell in enumerate(cells):
        if cell.lower() in _WORDS:
            values.append(_WORDS[cell.lower()])
        elif is_number(cell) and (decimal in cell or not _GROUPED.fullmatch(cell)):
            values.append(float(cell.replace(",", ".").replace("−", "-")))
        else:
            remedy = "correct it, or write NA for a missing value"
            if _GROUPED.fullmatch(cell):
                remedy = "save the file with one decimal mark and no thousands separators"
            raise InputError(f"{place(index)}: cannot read {cell[:40]!r} as a number; {remedy}")
    return values


def without_padding(cells: list[str], width: int = 0) -> list[str]:
    """Drop the empty cells that a spreadsheet leaves beyond `width`."""
    end = len(cells)
    while end > width and not cells[end - 1]:
        end -= 1
    return cells[:end]


def uncommented(cells: list[str]) -> list[str]:
    """NumPy writes its header as a comment."""
    if not cells[0].startswith("#"):
        return cells
    return ([cells[0][1:].strip()] if cells[0] != "#" else []) + cells[1:]


def fit_width(row: Row, width: int, separator: str, place: str) -> list[str]:
    """The row's cells, which must be as many as the columns."""
    cells = without_padding(row.cells, width)
    if len(cells) != width:
        hint = "write NA for missing values" if len(cells) < width else "quote text with separators"
        what = "spaces" if separator == SPACES else repr(separator)
        raise InputError(
            f"{place}, line {row.line}: {len(cells)} fields separated by {what} where {width} are "
            f"expected, starting {cells[0][:40]!r}; remove or complete the line, and {hint}"
        )
    return cells
