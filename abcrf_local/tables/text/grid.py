"""Finding and reading all the cells of many lines at once."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from abcrf_local.tables.sources import Labels, number_distinct
from abcrf_local.tables.text import cells

_NEWLINE, _TAB, _SPACE, _QUOTE, _COMMA, _ZERO = b'\n\t ",0'
_NEVER_IN_UTF8 = 0xFF
_DECIMAL_COMMAS = bytes.maketrans(b",.", b".?")  # a point may then group thousands


class RaggedLines(Exception):
    """Not every line has a cell for each column."""


class CellGrid:
    """Whole lines as rows of `width` cells. Empty lines are passed over."""

    def __init__(self, text: bytes, separator: str, width: int) -> None:
        self._text, self._separator = text, separator
        self._bytes = data = np.frombuffer(text, np.uint8)
        is_end = data == _NEWLINE
        newlines = np.flatnonzero(is_end)
        if separator == cells.SPACES:
            is_blank = is_end | (data == _SPACE) | (data == _TAB)
            is_end = is_blank & ~np.roll(is_blank, 1)
        else:
            is_end[newlines] = data[newlines - 1] != _NEWLINE
            is_end |= data == ord(separator)
        ends = np.flatnonzero(is_end)
        self._quotes = np.flatnonzero(data == _QUOTE) if b'"' in text else ends[:0]
        if (np.searchsorted(self._quotes, newlines) % 2).any():
            raise RaggedLines
        opened, closed = np.searchsorted(ends, self._quotes).reshape(-1, 2).T
        if (opened < closed).any():
            ends = np.delete(ends, _ranges(opened, closed))
        counts = np.diff(np.searchsorted(ends, newlines, "right"), prepend=0)
        n_cells = counts.max(initial=width)
        if (counts[counts > 0] != n_cells).any():
            raise RaggedLines
        # A cell runs from just after the separator before it to the one after it.
        self._starts = np.append(0, ends + 1)[:-1].reshape(-1, n_cells)
        self._ends = ends.reshape(-1, n_cells)
        if (self._starts[:, width:] < self._ends[:, width:]).any():  # spreadsheets pad with empties
            raise RaggedLines

    def lines_before(self, row: int) -> int:
        return self._text.count(b"\n", 0, self._ends[row, 0])

    def words(self, index: Any) -> Labels:
        """The texts that occur in the indexed cells, and which of them each cell holds."""
        starts, stops = self._starts[index], self._ends[index] + 1
        joined = self._bytes[_ranges(starts, stops)]
        joined[np.cumsum(stops - starts) - 1] = _NEVER_IN_UTF8
        distinct, codes = number_distinct(joined.tobytes().split(bytes([_NEVER_IN_UTF8]))[:-1])
        texts = [word.decode().strip() for word in distinct]
        mark = self._separator
        unquoted = [mark.join(cells.split_line(t, mark)) if '"' in t else t for t in texts]
        return Labels(unquoted, codes)

    def numbers(
        self, columns: Sequence[int], decimal: str, place: Callable[[int, int], str]
    ) -> np.ndarray:
        """The values of `columns`. `place` names a row and a column for a message."""
        wanted = np.zeros(self._ends.shape[1], bool)
        wanted[list(columns)] = True
        last = self._bytes[self._ends - 1]
        if (is_quoted := (last == _QUOTE) & wanted).any():
            last[is_quoted] = self._bytes[self._ends[is_quoted] - 2]
        is_plain = (last - _ZERO < 10) & wanted  # it ends in a digit
        values = np.full(self._ends.shape, np.nan)
        is_left = (self._starts < self._ends) & wanted
        with suppress(orjson.JSONDecodeError, struct.error):  # such as .5, or a mistake
            values[is_plain] = self._plain_numbers(is_plain, decimal)
            is_left &= ~is_plain
        texts, codes = self.words(is_left)

        def first_place(code: int) -> str:
            return place(*np.argwhere(is_left)[np.argmax(codes == code)])

        values[is_left] = np.array(cells.parse_numbers(texts, decimal, first_place))[codes]
        return values.take(columns, axis=1)

    def _plain_numbers(self, chosen: np.ndarray, decimal: str) -> np.ndarray:
        """Read as one JSON array: that is exact, and several times faster than NumPy or pandas."""
        text = self._text if decimal == "." else self._text.translate(_DECIMAL_COMMAS)
        array = np.frombuffer(bytearray().join([b"[", text, b"0]"]), np.uint8)
        inner, others = array[1:], np.flatnonzero(~chosen)
        inner[self._ends] = _COMMA
        inner[_ranges(self._starts.flat[others], self._ends.flat[others] + 1)] = _SPACE
        inner[self._quotes] = _SPACE
        packer = struct.Struct(f"{chosen.size - len(others) + 1}d")
        return np.frombuffer(packer.pack(*orjson.loads(array.data)))[:-1]


def _ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """All the integers from each start up to its stop."""
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
