"""Writing TSV and CSV in which users' names stay text, even in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import orjson

from abcrf_local.tables.atomic import replacing, write_text

# Spreadsheets run a cell that starts like this, unless it is a plain number. After "# ",
# our own readers would skip the line.
_FORMULA = re.compile(r"(?![+-][\d.]+\Z)'*\s*([=+\-@]|#(?![^ #`]))")
_SPECIAL_NUMBERS = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}  # R and Python both read these


def protect(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would take for a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def unprotect(cell: str) -> str:
    """Undo `protect`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def format_rows(rows: Iterable[Iterable[object]], separator: str = "\t") -> str:
    """Strings are protected, `None` is NA, and numbers read back exactly."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def write_tsv(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_text(path, format_rows([header, *rows]))


def write_number_blocks(
    path: str | Path, header: Sequence[str], blocks: Iterable[tuple[Sequence[str], np.ndarray]]
) -> None:
    """A TSV of millions of rows. Each block is the names that begin its rows, and their numbers."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(format_rows([header]).encode())
        for names, values in blocks:
            start = format_rows([[*names, ""]]).encode().removesuffix(b"\n")
            if lines := format_numbers(values, "\t", missing=b"NaN"):
                file.write(start + (b"\n" + start).join(lines) + b"\n")


def format_numbers(rows: np.ndarray, separator: str, missing: bytes) -> list[bytes]:
    """A line per row, with each number in the fewest digits that read back exactly."""
    rows = np.ascontiguousarray(rows, float)
    text = orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)
    if len(odd := rows[~np.isfinite(rows)]):  # JSON has one word for them all
        words = np.array([missing, b"Inf", b"-Inf"], object)[np.select([odd > 0, odd < 0], [1, 2])]
        text = text.replace(b"null", b"%b") % tuple(words)
    if (rows == np.trunc(rows)).any():
        text = text.replace(b".0,", b",").replace(b".0]", b"]")
    if separator != ",":
        text = text.replace(b",", separator.encode())
    return text[2:-2].split(f"]{separator}[".encode()) if len(rows) else []


def _cell(value: object) -> object:
    if type(value) is float and value - value == 0:  # finite, as most cells are
        return value
    if isinstance(value, str):
        return protect(value)
    text = "NA" if value is None else str(value)
    return _SPECIAL_NUMBERS.get(text, text)
