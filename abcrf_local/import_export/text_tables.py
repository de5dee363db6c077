"""Delimited text tables of any size: their layout from the first lines, then block by block."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from abcrf_local.errors import InputError
from abcrf_local.tables.limits import MAX_LINE_BYTES, check_limit
from abcrf_local.tables.sources import (
    Block,
    Labels,
    Source,
    encode_labels,
    numbered_names,
)
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.cells import SPACES, Row
from abcrf_local.tables.text.names import clean, folded
from abcrf_local.tables.text.pipeline import map_in_order

BLOCK_CHARACTERS = 4 << 20
_ARROW_BLOCK_BYTES = 1 << 19  # what fits in a core's cache
_HEAD_LINES = 200
_HEAD_CHARACTERS = 60_000
_DIYABC_FIELD = 14  # characters, after about 5 for the scenario


@dataclass(frozen=True)
class Layout:
    place: str
    separator: str
    decimal: str
    names: list[str]
    header: list[str] | None  # as written, since it recurs in concatenated files
    text_columns: frozenset[int]
    first_line: int  # of the rows
    first_rows: str  # those already read
    fixed_width: bool  # DIYABC's text table, where an absent value is blank


def read_layout(handle: TextIO, place: str, known_names: Collection[str]) -> Layout:
    """Work out the layout from the first lines. A line with any of `known_names` is the header."""
    lines = _first_lines(handle, place)
    separator = cells.choose_separator(lines)
    rows = cells.split_rows(lines, separator, place)
    if not rows:
        raise InputError(f"{place} is empty; it needs one line per simulation")
    start, header = _find_start(rows, {folded(name) for name in known_names}, place)
    body = [
        row
        for row in rows[start:]
        if not cells.is_comment(row.cells) and (header is None or row.cells != header.cells)
    ]
    if not body:
        raise InputError(f"{place} has no rows of numbers; it needs one line per simulation")
    if header:
        names = [clean(name) for name in cells.align_header(header, body, place)]
    else:
        names = numbered_names(max(len(cells.without_padding(row.cells)) for row in body))
        if separator == SPACES:  # nothing can be padding
            names = names[: len(body[0].cells)]
    full = [row for row in body if len(row.cells) >= len(names)]
    texts = frozenset(i for i in range(len(names)) if cells.holds_text([r.cells[i] for r in full]))
    labelled = {i for i, name in enumerate(names) if folded(name) in known_names}
    numbers = [Row(r.line, [c for i, c in enumerate(r.cells) if i not in labelled]) for r in body]
    end = len(lines[body[0].line - 1].rstrip())
    return Layout(
        place=place,
        separator=separator,
        decimal=cells.choose_decimal(numbers, separator, place),
        names=names,
        header=header.cells if header else None,
        text_columns=texts,
        first_line=body[0].line,
        first_rows="".join(lines[body[0].line - 1 :]),
        fixed_width=(
            separator == SPACES and names[0] == "scenario" and _field_at(end) == len(names) - 1
        ),
    )


def text_source(handle: TextIO, layout: Layout, jobs: int) -> Source:
    def read(label_column: int | None, columns: Sequence[int]) -> Iterator[Block]:
        parse = partial(_parse_block, layout, label_column, columns)
        return map_in_order(parse, _text_blocks(handle, layout), jobs)

    return Source(layout.place, layout.names, read, layout.text_columns, layout.header is not None)


def _first_lines(handle: TextIO, place: str) -> list[str]:
    lines: list[str] = []
    size = n_filled = 0
    # A few lines are enough of a wide table.
    while n_filled < _HEAD_LINES and (size < _HEAD_CHARACTERS or n_filled < 10):
        if not (line := _read_line(handle, place)):
            break
        lines.append(line)
        size += len(line)
        n_filled += not (line.isspace() or cells.is_comment([line.strip()]))
        check_limit(size, 16 * MAX_LINE_BYTES, "characters before the tenth row", place)
        check_limit(len(lines), 100_000, "blank or comment lines at the top", place)
    return lines


def _read_line(handle: TextIO, place: str) -> str:
    line = handle.readline(MAX_LINE_BYTES + 1)
    check_limit(len(line), MAX_LINE_BYTES, "characters on a line", place)
    return line


def _find_start(rows: list[Row], known: set[str], place: str) -> tuple[int, Row | None]:
    """The index of the first row of values, and the header above it if there is one."""
    counts = [0 if cells.is_comment(r.cells) else sum(map(cells.is_value, r.cells)) for r in rows]
    typical = np.median([count for count in counts if count] or [1])
    start = next((i for i, count in enumerate(counts) if count > typical / 2), len(rows))
    widths = Counter(len(row.cells) for row in rows[start:])
    width = widths.most_common(1)[0][0] if widths else 1
    for index, row in enumerate(rows[: start + 1]):
        named = any(folded(cell.lstrip("#")) in known for cell in row.cells)
        if named and len(row.cells) >= width - 1 and not _is_title(row, rows[index + 1 : start]):
            return index + 1, row
    if rows[start:] and _counts_columns(rows[start].cells):
        return start + 1, rows[start]
    candidates = [
        row
        for row in rows[:start]
        if len(row.cells) >= width - 1
        and sum(map(bool, row.cells)) > width / 2
        and (not cells.is_comment(row.cells) or len(cells.uncommented(row.cells)) == width)
    ]
    if len(candidates) > 1 and not cells.is_comment(candidates[-2].cells):
        raise InputError(
            f"{place}: lines {candidates[-2].line} and {candidates[-1].line} could each be the "
            "header; remove the one that does not name the columns"
        )
    if candidates:
        return rows.index(candidates[-1]) + 1, candidates[-1]
    while start and counts[start - 1] and len(rows[start - 1].cells) == width:
        start -= 1  # rows with many empty cells
    above = rows[start - 1].cells if start else ["#"]
    if not cells.is_comment(above) and sum(map(bool, above)) > width / 2:
        return start, rows[start - 1]  # a header too short, as reading the first row will say
    return start, None


def _is_title(row: Row, below: list[Row]) -> bool:
    """Whether a line that mentions a known name stands above a fuller or likelier header."""
    filled = sum(map(bool, row.cells))
    words = {folded(cell) for cell in row.cells}
    return any(
        sum(map(bool, other.cells)) > filled
        or cells.is_comment(row.cells)
        or words & {folded(cell) for cell in other.cells if cell}
        for other in below
        if not cells.is_comment(other.cells)
    )


def _counts_columns(line: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on."""
    numbers = line[1:] if line[0] == "" else line
    return len(numbers) > 2 and numbers == [str(number) for number in range(len(numbers))]


def _text_blocks(handle: TextIO, layout: Layout) -> Iterator[tuple[int, bytes]]:
    """Whole lines, each lot with the number of its first."""
    # Once it has freed a block this large, glibc reuses memory instead of mapping it afresh for
    # each lot, which would take a fifth of the time.
    np.empty(30 << 20, np.uint8)
    line, text = layout.first_line, layout.first_rows
    while text := text + handle.read(BLOCK_CHARACTERS) + _read_line(handle, layout.place):
        data = text.encode()
        yield line, data
        line, text = line + _count(data, "\n"), ""


def _count(data: bytes, character: str) -> int:
    """Several times faster than `bytes.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _parse_block(
    layout: Layout, label_column: int | None, columns: Sequence[int], lot: tuple[int, bytes]
) -> Block:
    """Arrow reads regular text quickly; Python reads the rest, or says what is wrong with it."""
    first_line, data = lot
    if layout.fixed_width:
        data = b"\n".join(_fill_blanks(line, len(layout.names)) for line in data.split(b"\n"))
    try:
        return _parse_regular(data, layout, label_column, columns)
    except pa.ArrowInvalid:
        return _parse_any(data.decode(), first_line, layout, label_column, columns)


def _parse_regular(
    data: bytes, layout: Layout, label_column: int | None, columns: Sequence[int]
) -> Block:
    data = _single_spaces(data) if layout.separator == SPACES else data
    types = {str(column): pa.float64() for column in columns}
    if label_column is not None:
        types[str(label_column)] = pa.dictionary(pa.int32(), pa.string())
    mark = layout.separator.encode()
    padded = (
        data.count(mark, 0, data.find(b"\n")) == len(layout.names)
        and data.endswith(mark + b"\n")
        and data.count(mark + b"\n") == _count(data, "\n")
    )
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=[str(column) for column in range(len(layout.names) + padded)],
            use_threads=False,
            block_size=max(_ARROW_BLOCK_BYTES, 4000 * len(layout.names)),
        ),
        pyarrow.csv.ParseOptions(delimiter=layout.separator),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=cells.MISSING,
            decimal_point=layout.decimal,
        ),
    )
    if not len(table) or (b'"' in data and _count(data, '"') % 2):
        raise pa.ArrowInvalid("no rows, or a quote that swallows some")
    batches = filter(len, table.select(range(len(columns))).to_batches())
    values = np.vstack([np.asarray(batch.to_tensor(null_to_nan=True)) for batch in batches]).T
    if table.column(0).null_count and np.isnan(values).all(axis=0).any():
        raise pa.ArrowInvalid("a row may be bare separators")
    if label_column is None:
        return Block(None, values)
    labels = table.column(len(columns)).combine_chunks()
    texts = labels.dictionary.to_pylist()
    if re.search(r'\0\s*["#]|\n', "\0".join(["", *texts])):
        raise pa.ArrowInvalid("a comment, or a quote after a space")
    return Block(Labels(texts, np.asarray(labels.indices.to_tensor())), values)


def _parse_any(
    text: str, first_line: int, layout: Layout, label_column: int | None, columns: Sequence[int]
) -> Block:
    names = [f"column {layout.names[column] or column + 1}" for column in columns]
    labels, values = [], []
    for row in cells.split_rows(text.split("\n"), layout.separator, layout.place, first_line):
        row.cells[0] = row.cells[0].lstrip("\ufeff")
        if row.cells == layout.header or cells.is_comment(row.cells):
            continue
        line = cells.fit_width(row, len(layout.names), layout.separator, layout.place)
        place = f"{layout.place}, line {row.line}"
        values.append(cells.parse_numbers([line[i] for i in columns], names, layout.decimal, place))
        labels.append("" if label_column is None else line[label_column])
    return Block(
        None if label_column is None else encode_labels(labels),
        np.array(values).reshape(-1, len(columns)).T,
    )


def _single_spaces(text: bytes) -> bytes:
    """The text with one space between fields, and none at the ends of lines."""
    data = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    space, newline = data == ord(" "), data == ord("\n")
    needless = space[:-1] & (space[1:] | newline[1:])
    if needless.any() or (space[1:] & newline[:-1]).any():
        return data[np.append(~needless, True)].tobytes().replace(b"\n ", b"\n").strip(b" ")
    return data.tobytes().strip(b" ")


def _fill_blanks(line: bytes, width: int) -> bytes:
    """Write NA in the blank fields of a line of DIYABC's, which are known by their position."""
    n_blanks = width - len(line.split())
    if not 0 < n_blanks < width or _field_at(len(line.rstrip())) < width - 1:
        return line
    fields: list[bytes] = []
    for word in re.finditer(rb"\S+", line):
        gap = max(0, _field_at(word.end()) - len(fields))
        fields += [b"NA"] * gap + [word[0]]
        n_blanks -= gap
        if n_blanks <= 0:  # a long statistic further on may overflow its field
            return b" ".join(fields) + line[word.end() :]
    return line


def _field_at(end: int) -> int:
    return round((end - 5) / _DIYABC_FIELD)
