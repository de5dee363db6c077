"""The rows of a delimited text table of any size, block by block."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

import numpy as np

from abcrf_local.parallel.threads import ordered_map
from abcrf_local.tables.sources import Block, Labels, encode_labels
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.input_files import read_line
from abcrf_local.tables.text.layout import TextLayout

BLOCK_CHARACTERS = 4 << 20
MAX_THREADS = 8  # beyond this, reading and writing set the pace
_ARROW_FROM_BYTES = 100_000  # less is read before Arrow would have loaded
_ARROW_BLOCK_BYTES = 1 << 19  # what fits in a core's cache
# Arrow reads -NaN as a number; seeking it as a word would slow down every negative number.
_NULLS = [word for word in cells.MISSING if word != "-NaN"]


def read_rows(
    handle: TextIO,
    layout: TextLayout,
    label_column: int | None,
    columns: Sequence[int],
    jobs: int = 1,
    repair: Callable[[bytes], bytes] = bytes,
) -> Iterator[Block]:
    """Arrow reads regular text quickly; Python reads the rest, or says what is wrong with it."""
    wanted = set(columns)
    numbers = [
        cells.Row(row.line, [cell for column, cell in enumerate(row.cells) if column in wanted])
        for row in layout.sample
    ]
    decimal = cells.choose_decimal(numbers, layout.separator, layout.place)

    def parse(lot: tuple[int, bytes]) -> Block:
        first_line, data = lot[0], repair(lot[1])
        block = _parse_regular(data, layout, decimal, label_column, columns)
        return block or _parse_any(data, first_line, layout, decimal, label_column, columns)

    return ordered_map(parse, _whole_lines(handle, layout), min(jobs, MAX_THREADS))


def _whole_lines(handle: TextIO, layout: TextLayout) -> Iterator[tuple[int, bytes]]:
    """Lots of lines, each with the number of its first."""
    # Once it has freed a block this large, glibc reuses memory instead of mapping it afresh for
    # each lot, which would take a fifth of the time.
    np.empty(30 << 20, np.uint8)
    line, text = layout.sample[0].line, layout.sample_text
    while text := text + handle.read(BLOCK_CHARACTERS) + read_line(handle, layout.place):
        data = text.encode()
        yield line, data
        line, text = line + _count(data, "\n"), ""


def _count(data: bytes, character: str) -> int:
    """Several times faster than `bytes.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _parse_regular(
    data: bytes, layout: TextLayout, decimal: str, label_column: int | None, columns: Sequence[int]
) -> Block | None:
    has_comments = b"#" in data and re.search(rb'(?m)^[ \t"]*#', data)
    if len(data) < _ARROW_FROM_BYTES or has_comments or (b'"' in data and _count(data, '"') % 2):
        return None
    import pyarrow as pa
    import pyarrow.csv

    data = _single_spaces(data) if layout.separator == cells.SPACES else data
    types = {str(column): pa.float64() for column in columns}
    if label_column is not None:
        types[str(label_column)] = pa.dictionary(pa.int32(), pa.string())
    mark, width = layout.separator.encode(), len(layout.names)
    padded = data.count(mark, 0, data.find(b"\n")) == width
    padded = padded and data.count(mark + b"\n") == _count(data, "\n") and data.endswith(b"\n")
    reading = pyarrow.csv.ReadOptions(
        column_names=list(map(str, range(width + padded))),
        use_threads=False,
        block_size=max(_ARROW_BLOCK_BYTES, 4000 * width),
    )
    parsing = pyarrow.csv.ParseOptions(delimiter=layout.separator)
    converting = pyarrow.csv.ConvertOptions(
        column_types=types, include_columns=types, null_values=_NULLS, decimal_point=decimal
    )
    try:
        table = pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None
    if not len(table):
        return None
    batches = filter(len, table.select(range(len(columns))).to_batches())
    values = np.vstack([np.asarray(batch.to_tensor(null_to_nan=True)) for batch in batches])
    if table.column(0).null_count and np.isnan(values).all(axis=1).any():
        return None  # a row may be bare separators
    if label_column is None:
        return Block(None, values)
    labels = table.column(len(columns)).combine_chunks()
    texts = labels.dictionary.to_pylist()
    if any(text.lstrip().startswith('"') or "\n" in text for text in texts):
        return None  # Arrow sees no quote after a space
    return Block(Labels(texts, np.from_dlpack(labels.indices)), values)  # to_numpy loads pandas


def _parse_any(
    data: bytes,
    first_line: int,
    layout: TextLayout,
    decimal: str,
    label_column: int | None,
    columns: Sequence[int],
) -> Block:
    names = [f"column {layout.names[column] or column + 1}" for column in columns]
    lines = data.decode().replace("\ufeff", "").split("\n")
    labels, values = [], []
    for row in cells.split_rows(lines, layout.separator, layout.place, first_line):
        if row.cells == layout.header or cells.is_comment(row.cells):
            continue
        line = cells.fit_width(row, len(layout.names), layout.separator, layout.place)
        place = f"{layout.place}, line {row.line}"
        values.append(cells.parse_numbers([line[i] for i in columns], names, decimal, place))
        labels.append("" if label_column is None else line[label_column])
    coded = None if label_column is None else encode_labels(labels)
    return Block(coded, np.array(values).reshape(-1, len(columns)))


def _single_spaces(text: bytes) -> bytes:
    """The text with one space between fields, and none at the ends of lines."""
    data = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    space, newline = data == ord(" "), data == ord("\n")
    needless = space[:-1] & (space[1:] | newline[1:])
    if needless.any() or (space[1:] & newline[:-1]).any():
        return data[np.append(~needless, True)].tobytes().replace(b"\n ", b"\n").strip(b" ")
    return data.tobytes().strip(b" ")
