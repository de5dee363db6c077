"""Writing TSV and CSV in which users' names stay text, even in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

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
            text = format_numbers(values.T, "\t", missing=False)
            if b"n" in text:
                for special in ("nan", "inf"):
                    text = text.replace(special.encode(), _SPECIAL_NUMBERS[special].encode())
            start = format_rows([[*names, ""]]).encode().removesuffix(b"\n")
            file.write((start + text.replace(b"\n", b"\n" + start)).removesuffix(start))


def format_numbers(columns: np.ndarray, separator: str, missing: bool) -> bytes:
    """Each number in the fewest digits that read back exactly. If `missing`, NaN is left empty."""
    import pyarrow as pa
    import pyarrow.csv

    def as_arrow(column: np.ndarray) -> pa.Array:  # pa.array would load pandas
        known = pa.py_buffer(np.packbits(~np.isnan(column), bitorder="little")) if missing else None
        return pa.Array.from_buffers(pa.float64(), len(column), [known, pa.py_buffer(column)])

    arrays = [*map(as_arrow, np.ascontiguousarray(columns, float))]
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(
        pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays)),
        sink,
        pyarrow.csv.WriteOptions(include_header=False, delimiter=separator),
    )
    return sink.getvalue().to_pybytes()


def _cell(value: object) -> object:
    if type(value) is float and value - value == 0:  # finite, as most cells are
        return value
    if isinstance(value, str):
        return protect(value)
    text = "NA" if value is None else str(value)
    return _SPECIAL_NUMBERS.get(text, text)
