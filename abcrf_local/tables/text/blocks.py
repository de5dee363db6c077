"""The rows of a delimited text table of any size, block by block."""

from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

import numpy as np

from abcrf_local.parallel.threads import ordered_map
from abcrf_local.tables.sources import Block, Labels
from abcrf_local.tables.text import cells
from abcrf_local.tables.text.input_files import read_line
from abcrf_local.tables.text.layout import TextLayout

BLOCK_CHARACTERS = 1 << 19
MAX_THREADS = 8  # beyond this, reading and writing set the pace
_COMPILED_FROM_BYTES = 100_000  # less is not worth loading Numba for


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
    names = [layout.names[column] or str(column + 1) for column in columns]
    places = np.full(len(layout.names), cells.SKIPPED)
    places[list(columns)] = range(len(columns))
    if label_column is not None:
        places[label_column] = cells.LABEL
    # A repeated header of numbers would pass for a plain line.
    is_numeric = all(name.replace(".", "", 1).isdecimal() for name in names)
    heading = list(map(float, names)) if is_numeric else []

    def parse(lot: tuple[int, int, bytes]) -> Block:
        """The kernel takes the lines that it is sure of, and leaves the others the code −1."""
        first_line, n_lines, text = lot[0], lot[1], repair(lot[2])
        values, data = np.empty((n_lines, len(columns))), np.frombuffer(text, np.uint8)
        if len(text) < _COMPILED_FROM_BYTES:
            ends, codes, texts = np.flatnonzero(data == ord("\n")), np.full(n_lines, -1), []
        else:
            from abcrf_local.tables.text.plain_lines import read_plain_lines

            marks = ord(layout.separator), ord(decimal)
            ends, codes, spans = read_plain_lines(data, *marks, places, values)
            texts = [text[start:end].decode().strip() for start, end in spans.tolist()]
            if heading:
                codes[(values == heading).all(axis=1)] = -1
        code_of = {label: code for code, label in enumerate(texts)}
        for line in np.flatnonzero(codes < 0).tolist():
            written = text[ends[line - 1] + 1 if line else 0 : ends[line]].decode()
            row = cells.split_line(written.replace("\ufeff", ""), layout.separator)
            if any(row) and row != layout.header and not cells.is_comment(row):
                label, values[line] = parse_row(cells.Row(first_line + line, row))
                codes[line] = code_of.setdefault(label, len(texts))
                if codes[line] == len(texts):
                    texts.append(label)
        if (codes < 0).any():
            values, codes = values[codes >= 0], codes[codes >= 0]
        return Block(None if label_column is None else Labels(texts, codes), values)

    def parse_row(row: cells.Row) -> tuple[str, list[float]]:
        full = cells.fit_width(row, len(layout.names), layout.separator, layout.place)
        place = f"{layout.place}, line {row.line}, column "
        numbers = cells.parse_numbers(
            [full[i] for i in columns], decimal, lambda i: place + names[i]
        )
        return "" if label_column is None else full[label_column], numbers

    return ordered_map(parse, _whole_lines(handle, layout), min(jobs, MAX_THREADS))


def _whole_lines(handle: TextIO, layout: TextLayout) -> Iterator[tuple[int, int, bytes]]:
    """Lots of lines, each with the number of its first and their count."""
    # Once it has freed a block this large, glibc reuses memory instead of mapping it afresh for
    # each lot, which would take a fifth of the time.
    np.empty(4 * BLOCK_CHARACTERS, np.uint8)
    line, text = layout.sample[0].line, layout.sample_text
    while text := text + handle.read(BLOCK_CHARACTERS) + read_line(handle, layout.place):
        data = (text if text.endswith("\n") else text + "\n").encode()
        n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        yield line, n_lines, data
        line, text = line + n_lines, ""
