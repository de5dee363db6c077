"""The first nine columns of VCF records, found and told apart a block of text at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from abcrf_local.jit import kernel, step

CHROM, POS, ID, REF, ALT, QUAL, FILTER, INFO, FORMAT, CALLS = range(10)
_TAB, _NEWLINE, _SPACE, _SEMICOLON, _BAR, _ZERO, _NINE = b"\t\n ;|09"


class Columns:
    """The lines of `text` that are not blank. Its last line is complete, and it has no CR.

    A column has few distinct values, so Python looks at each of them once, not at each line.
    """

    def __init__(self, text: bytes, first_line: int) -> None:
        self.raw, self.text = text, np.frombuffer(text, np.uint8).copy()
        ends = np.flatnonzero(self.text == _NEWLINE)
        self.n_lines = len(ends)
        starts = np.empty((self.n_lines, CALLS + 1), np.int64)
        numbers, positions = np.empty((2, self.n_lines), np.int64)
        count = _split_lines(self.text, ends, starts, numbers, positions)
        self.starts, self.numbers = starts[:count], numbers[:count] + first_line
        self.positions = positions[:count]  # -1 if a line has none, or too few columns

    def distinct(self, first: int, last: int) -> tuple[list[str], np.ndarray]:
        """The texts from one column to another in order of appearance, and each line's."""
        return self._distinct(self.starts[:, first].copy(), self.starts[:, last + 1] - 1)

    def mapped(self, column: int, function: Callable[[str], Any]) -> np.ndarray:
        texts, codes = self.distinct(column, column)
        return np.array([function(text) for text in texts])[codes]

    def ancestral_tags(self, lines: np.ndarray) -> tuple[list[str], np.ndarray]:
        """As `distinct`, of the allele in the AA tag, which is empty without one."""
        return self._distinct(*self._tag(b"AA=", lines)[:2])

    def block_ends(self) -> np.ndarray:
        """The number in each line's END tag, or -1."""
        return self._tag(b"END=", slice(None))[2]

    def _tag(
        self, name: bytes, lines: np.ndarray | slice
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        starts, ends = self.starts[lines, INFO].copy(), self.starts[lines, FORMAT] - 1
        numbers = np.empty_like(starts)
        _narrow_to_tag(self.text, np.frombuffer(name, np.uint8), starts, ends, numbers)
        return starts, ends, numbers

    def cell(self, line: int, column: int) -> str:
        """`CALLS` gives all the individuals' cells."""
        start = self.starts[line, column]
        end = self.raw.index(b"\n" if column == CALLS else b"\t", start)
        return self.raw[start:end].decode(errors="replace").strip()

    def _distinct(self, starts: np.ndarray, ends: np.ndarray) -> tuple[list[str], np.ndarray]:
        codes, firsts = np.empty((2, len(starts)), np.int64)
        slots = np.full(2 << len(starts).bit_length(), -1)
        firsts = firsts[: _number_spans(self.text, starts, ends, slots, codes, firsts)]
        spans = zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True)
        return [self.raw[start:end].decode(errors="replace") for start, end in spans], codes


@kernel
def _split_lines(
    text: np.ndarray,
    ends: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    positions: np.ndarray,
) -> int:
    """Returns the number of lines that are not blank, and ends each at its last visible sign."""
    at = count = 0
    for number in range(len(numbers)):
        following = last = ends[number]
        while last > at and text[last - 1] <= _SPACE:
            last -= 1
        while at < last and text[at] <= _SPACE:
            at += 1
        if at < last:
            text[last], starts[count, CHROM], column = _NEWLINE, at, CHROM
            while column < CALLS and at < last:
                at += 1
                if text[at - 1] == _TAB:
                    column += 1
                    starts[count, column] = at
            numbers[count], positions[count] = number, -1
            if column == CALLS:
                positions[count] = _position(text, starts[count, POS], starts[count, ID] - 1)
            count += 1
        at = following + 1
    return count


@step
def _position(text: np.ndarray, start: int, end: int) -> int:
    if not 0 < end - start < 13:
        return -1
    value = 0
    for at in range(start, end):
        if not _ZERO <= text[at] <= _NINE:
            return -1
        value = 10 * value + text[at] - _ZERO
    return value


@kernel
def _narrow_to_tag(
    text: np.ndarray, name: np.ndarray, starts: np.ndarray, ends: np.ndarray, numbers: np.ndarray
) -> None:
    for line in range(len(starts)):
        start = stop = end = ends[line]
        for at in range(starts[line], end - len(name) + 1):
            is_tag = text[at] == name[0] and (at == starts[line] or text[at - 1] == _SEMICOLON)
            for place in range(len(name) if is_tag else 0):
                is_tag &= text[at + place] == name[place]
            if is_tag:
                start = stop = at + len(name)
                while stop < end and text[stop] != _SEMICOLON and text[stop] != _BAR:
                    stop += 1
                break
        starts[line], ends[line], numbers[line] = start, stop, _position(text, start, stop)


@kernel
def _number_spans(
    text: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    codes: np.ndarray,
    firsts: np.ndarray,
) -> int:
    """Give equal spans one code, through a hash table of `slots`. Returns how many differ."""
    count = 0
    for line in range(len(starts)):
        start, length, slot = starts[line], ends[line] - starts[line], 0
        for at in range(start, start + length):
            slot = (slot * 1_000_003 + text[at]) & 0xFFFFFFFFFF
        while True:
            slot &= len(slots) - 1
            if slots[slot] < 0:
                slots[slot], firsts[count] = count, line
                count += 1
                break
            other = firsts[slots[slot]]
            same = ends[other] - starts[other] == length
            for at in range(length if same else 0):
                same &= text[start + at] == text[starts[other] + at]
            if same:
                break
            slot += 1
        codes[line] = slots[slot]
    return count
