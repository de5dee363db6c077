"""The first nine columns of VCF records, found and told apart a block of text at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from abcrf_local.jit import kernel, step
from abcrf_local.popgen.engines.draws import int64, uint64

CHROM, POS, ID, REF, ALT, QUAL, FILTER, INFO, FORMAT, CALLS = range(10)
_TAB, _NEWLINE, _SPACE, _SEMICOLON, _BAR, _EQUALS, _A, _ZERO, _NINE = b"\t\n ;|=A09"


class Columns:
    """The lines of `text` that are not blank. Its last line is complete, and it has no CR.

    A column has few distinct values, so Python looks at each of them once, not at each line.
    """

    def __init__(self, text: bytes, first_line: int) -> None:
        self.raw, self.text = text, np.frombuffer(text, np.uint8).copy()
        self.n_lines = int(np.count_nonzero(self.text == _NEWLINE))
        starts = np.empty((self.n_lines, CALLS + 1), np.int64)
        numbers, positions = np.empty((2, self.n_lines), np.int64)
        count = _split_lines(self.text, starts, numbers, positions)
        self.starts, self.numbers = starts[:count], numbers[:count] + first_line
        self.positions = positions[:count]  # -1 if a line has none, or too few columns

    def distinct(self, first: int, last: int) -> tuple[list[str], np.ndarray]:
        """The texts from one column to another in order of appearance, and each line's."""
        return self._distinct(self.starts[:, first].copy(), self.starts[:, last + 1] - 1)

    def mapped(self, column: int, function: Callable[[str], Any]) -> np.ndarray:
        texts, codes = self.distinct(column, column)
        return np.array([function(text) for text in texts])[codes]

    def ancestral_tags(self) -> tuple[list[str], np.ndarray]:
        """As `distinct`, of the allele in the AA tag, which is empty without one."""
        starts, ends = self.starts[:, INFO].copy(), self.starts[:, FORMAT] - 1
        _narrow_to_ancestor(self.text, starts, ends)
        return self._distinct(starts, ends)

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
    text: np.ndarray, starts: np.ndarray, numbers: np.ndarray, positions: np.ndarray
) -> int:
    """Returns the number of lines that are not blank, and ends each at its last visible sign."""
    at = count = 0
    for number in range(len(numbers)):
        end = uint64(at)
        while text[end] != _NEWLINE:
            end += uint64(1)
        following = last = int64(end)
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
def _narrow_to_ancestor(text: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    for line in range(len(starts)):
        start = stop = end = ends[line]
        for at in range(starts[line], end - 2):
            is_tag = text[at] == _A and text[at + 1] == _A and text[at + 2] == _EQUALS
            if is_tag and (text[at - 1] == _SEMICOLON or text[at - 1] == _TAB):
                start = stop = at + 3
                while stop < end and text[stop] != _SEMICOLON and text[stop] != _BAR:
                    stop += 1
                break
        starts[line], ends[line] = start, stop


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
