"""Writing TSV and CSV in which users' names stay text, even in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from abcrf_local.tables.atomic import write_text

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


def _cell(value: object) -> str:
    if isinstance(value, str):
        return protect(value)
    text = "NA" if value is None else str(value)
    return _SPECIAL_NUMBERS.get(text, text)
