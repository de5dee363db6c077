"""The rows of a delimited text table of any size, block by block."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TextIO

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.parallel.threads import ordered_map
from abcrf_local.tables.sources import Block
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.grid import CellGrid, RaggedLines
from abcrf_local.tables.text.input_files import read_line
from abcrf_local.tables.text.layout import TextLayout

BLOCK_CHARACTERS = 1 << 20
MAX_THREADS = 4  # beyond this, what holds the GIL sets the pace
_COMMENT = re.compile(rb'\n[ \t"]*#')


def read_rows(
    handle: TextIO,
    layout: TextLayout,
    label_column: int | None,
    columns: Sequence[int],
    jobs: int = 1,
    repair: Callable[[bytes], bytes] = bytes,
) -> Iterator[Block]:
    """The labels, and the numbers of `columns` in that order."""
    sample = [
        cells.Row(row.line, [row.cells[i] for i in columns if i < len(row.cells)])
        for row in layout.sample
    ]
    decimal = cells.choose_decimal(sample, layout.separator, layout.place)
    names = (layout.names[column] for column in columns)
    heading = np.array([float(name) if name.isdecimal() else np.nan for name in names])

    def convert(text: bytes, first_line: int) -> Block:
        grid = CellGrid(text, layout.separator, len(layout.names))

        def place(row: int, column: int) -> str:
            line = first_line + grid.lines_before(row)
            return f"{layout.place}, line {line}, column {layout.names[column] or column + 1}"

        labels = None if label_column is None else grid.words((..., label_column))
        return Block(labels, grid.numbers(columns, decimal, place))

    def parse(lot: tuple[int, bytes]) -> Block:
        first_line, text = lot[0], repair(lot[1])
        if not (b"#" in text and _COMMENT.search(b"\n" + text)):
            with suppress(RaggedLines, InputError):  # the line at fault may be no row
                block = convert(text, first_line)
                # Bare separators, and a header of numbers, would pass for rows.
                if not (np.isnan(block.values) | (block.values == heading)).all(axis=1).any():
                    return block
        return convert(_only_rows(text, first_line, layout), first_line)

    return ordered_map(parse, _whole_lines(handle, layout), min(jobs, MAX_THREADS))


def _whole_lines(handle: TextIO, layout: TextLayout) -> Iterator[tuple[int, bytes]]:
    """Lots of lines, each with the number of its first."""
    # Once it has freed a block this large, glibc reuses memory instead of mapping it afresh for
    # each lot, which would take a fifth of the time.
    np.empty(30 << 20, np.uint8)
    line, text = layout.sample[0].line, layout.sample_text
    while text := text + handle.read(BLOCK_CHARACTERS) + read_line(handle, layout.place):
        data = text.replace("\ufeff", "").encode()
        yield line, data if data.endswith(b"\n") else data + b"\n"
        line, text = line + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))), ""


def _only_rows(text: bytes, first_line: int, layout: TextLayout) -> bytes:
    """The text with every cell quoted, and with blank lines for comments and repeated headers."""
    lines = [""] * text.count(b"\n")
    separator, place = layout.separator, layout.place
    for row in cells.split_rows(text.decode().split("\n"), separator, place, first_line):
        if row.cells != layout.header and not cells.is_comment(row.cells):
            full = cells.fit_width(row, len(layout.names), separator, place)
            escaped = (cell.replace('"', '""') for cell in full)
            lines[row.line - first_line] = '"' + f'"{separator}"'.join(escaped) + '"'
    return "\n".join([*lines, ""]).encode()
