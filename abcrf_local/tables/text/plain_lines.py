"""Reading the plain lines of a large text, which are nearly all, in compiled code.

A line that holds anything else is only marked: `cells` defines what lines and numbers mean.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from abcrf_local.jit import inlined, kernel
from abcrf_local.tables.text.cells import LABEL, MISSING, SKIPPED, parse_numbers

_NEWLINE, _TAB, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE = b'\n\t "+-09'
_EXPONENT_MARKS = tuple(b"eE")
_ODD_STARTS = tuple(b"#`\xef")  # of a comment, or of a byte order mark
_MAX_POWER = 280  # nothing then overflows or underflows
_ROOM_FOR_A_DIGIT = np.uint64(10**18)
_HASH_FACTOR = 0x9E3779B97F4A7C15
_step: Callable = partial(inlined, _nrt=False)  # counting references would triple the time

_EXACT_POWERS = [Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1)]
_POWERS = np.array([(float(x), float(x - Fraction(float(x)))) for x in _EXACT_POWERS])
_WORDS = [*MISSING, "nan", "-nan", "Inf", "-Inf", "inf", "-inf", "TRUE", "FALSE", "True", "False"]
_WORD_VALUES = np.array(parse_numbers(_WORDS, ".", str))
_WORD_HASHES = np.array(
    [reduce(lambda h, byte: (h + byte) * _HASH_FACTOR % 2**64, w.encode(), 1) for w in _WORDS],
    np.uint64,
)


@kernel
def read_plain_lines(
    text: np.ndarray, separator: int, decimal: int, places: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill a row of `values` for each line.

    Returns where each line ends, the code of its label (−1 unless the line is plain), and where
    each code's text starts and ends.
    """
    ends, codes = np.empty(len(values), np.int64), np.empty(len(values), np.int32)
    spans, hashes = np.zeros((len(values) + 1, 2), np.int64), np.zeros(len(values) + 1, np.uint64)
    slots, n_codes = np.zeros(2 * len(values), np.int32), 1  # a hash table; 0 is no label
    aligned, at = separator == _SPACE, 0
    other_separator = _TAB if aligned else separator
    for row in range(len(values)):
        column, code, plain, filled = 0, 0, True, False
        while plain:
            while text[at] == _SPACE or (aligned and text[at] == _TAB):
                at += 1
            if aligned and text[at] == _NEWLINE:
                break
            quoted = text[at] == _QUOTE
            start = at + 1 if quoted else at
            value, number_end = _number(text, start, decimal)
            at = number_end
            one, other = (_QUOTE, _QUOTE) if quoted else (separator, other_separator)
            while text[at] != one and text[at] != other and text[at] != _NEWLINE:
                at += 1
            end = at
            while end > number_end and text[end - 1] == _SPACE:
                end -= 1
            if quoted:
                plain = text[at] == _QUOTE and text[at + 1] in (
                    separator,
                    other_separator,
                    _NEWLINE,
                )
                at += int(plain)
            if column >= len(places):  # a spreadsheet pads with empty cells
                plain &= start == end
            elif places[column] == LABEL:
                hashed = _hash(text, start, end)
                slot = np.int64(hashed >> np.uint64(32)) * len(slots) >> 32
                while slots[slot] and hashes[slots[slot]] != hashed:
                    slot -= 1
                if not slots[slot]:
                    slots[slot], hashes[n_codes] = n_codes, hashed
                    spans[n_codes, 0], spans[n_codes, 1] = start, end
                    n_codes += 1
                code = slots[slot]
            elif places[column] != SKIPPED:
                if end > number_end or start == end:
                    value, is_word = _word(_hash(text, start, end))
                    plain &= is_word
                values[row, places[column]] = value
            plain &= column > 0 or text[start] not in _ODD_STARTS
            filled |= start < end and text[start] > _SPACE
            column += 1
            if text[at] == _NEWLINE:
                break
            at += 1
        codes[row] = code if plain and filled and column >= len(places) else -1
        while text[at] != _NEWLINE:
            at += 1
        ends[row], at = at, at + 1
    return ends, codes, spans[:n_codes]


@_step
def _hash(text: np.ndarray, start: int, end: int) -> np.uint64:
    total = np.uint64(1)
    for at in range(start, end):
        total = (total + text[at]) * np.uint64(_HASH_FACTOR)
    return total


@_step
def _word(hashed: np.uint64) -> tuple[float, bool]:
    for index in range(len(_WORD_HASHES)):
        if _WORD_HASHES[index] == hashed:
            return _WORD_VALUES[index], True
    return np.nan, False


@_step
def _digits(text: np.ndarray, at: int, whole: np.uint64) -> tuple[np.uint64, int]:
    """Append the digits from `at` on to a whole number, as long as they fit."""
    while _ZERO <= text[np.uint64(at)] <= _NINE and whole < _ROOM_FOR_A_DIGIT:
        whole = whole * np.uint64(10) + np.uint64(text[np.uint64(at)] - _ZERO)
        at += 1
    return whole, at


@_step
def _number(text: np.ndarray, start: int, decimal: int) -> tuple[float, int]:
    """The number at `start` and its end, which is `start` unless its value is certain."""
    first = start + int((text[start] == _MINUS) | (text[start] == _PLUS))
    whole, at = _digits(text, first, np.uint64(0))
    n_digits, power = at - first, 0
    if text[at] == decimal:
        whole, end = _digits(text, at + 1, whole)
        power, at = at + 1 - end, end
    if n_digits == power == 0:
        return np.nan, start
    if text[at] in _EXPONENT_MARKS:
        first = at + 1 + int(text[at + 1] in (_MINUS, _PLUS))
        exponent, end = _digits(text, first, np.uint64(0))
        if not 0 < end - first < 5:
            return np.nan, start
        power, at = power + int(np.int64(exponent)) * (-1 if text[at + 1] == _MINUS else 1), end
    value = _scaled(whole, power) if abs(power) <= _MAX_POWER else np.nan
    if np.isnan(value):
        return np.nan, start
    return (-value if text[start] == _MINUS else value), at


@_step
def _scaled(whole: np.uint64, power: int) -> float:
    """The double nearest to whole · 10^power, or NaN if two are almost equally near."""
    high = float(whole)
    if high < 2.0**53 and -22 <= power <= 0:  # both are exact, so the quotient is rounded once
        return high / _POWERS[_MAX_POWER - power, 0]
    # Dekker's product, in which each factor is the sum of two doubles, is good to 100 bits.
    low = float(np.int64(whole - np.uint64(high)))
    ten_high, ten_low = _POWERS[_MAX_POWER + power, 0], _POWERS[_MAX_POWER + power, 1]
    (a, b), (c, d), product = _halves(high), _halves(ten_high), high * ten_high
    rest = (((a * c - product) + a * d + b * c) + b * d) + (high * ten_low + low * ten_high)
    doubt = product * 2.0**-95
    return product + rest if product + (rest - doubt) == product + (rest + doubt) else np.nan


@_step
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits, whose products are exact."""
    spread = value * (2.0**27 + 1)
    upper = spread - (spread - value)
    return upper, value - upper
