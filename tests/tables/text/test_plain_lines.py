"""The compiled reader against Python's `float` and the reader of single lines."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from abcrf_local.tables.text import cells
from abcrf_local.tables.text.plain_lines import read_plain_lines


def read(lines, separator=",", decimal=".", places=(0,)):
    text = "".join(f"{line}\n" for line in lines).encode()
    values = np.empty((len(lines), max(places) + 1))
    marks = ord(separator), ord(decimal)
    _, codes, spans = read_plain_lines(
        np.frombuffer(text, np.uint8), *marks, np.array(places), values
    )
    return values, codes, [text[start:end].decode().strip() for start, end in spans]


def share_read_exactly(texts):
    values, codes, _ = read(texts)
    expected = np.array(list(map(float, texts)))
    assert values[codes >= 0].tobytes() == expected[codes >= 0].tobytes()
    return np.mean(codes >= 0)


def test_numbers_of_every_size_and_precision_are_exact():
    rng = np.random.default_rng(1)
    values = (rng.normal(size=10_000) * 10.0 ** rng.integers(-250, 250, 10_000)).tolist()
    values += rng.normal(size=10_000).tolist()
    for form in ("{!r}", "{:.6g}", "{:+.15E}", "{:.18e}"):
        assert share_read_exactly(list(map(form.format, values))) > 0.99
    share_read_exactly(
        ["-0", ".5", "5.", "007", "5e-324", "1e999", "1" * 30, "0." + "0" * 40 + "1"]
    )


def test_numbers_at_or_near_the_middle_of_two_doubles_are_exact():
    texts = [
        str(2**power + 2 ** (power - 53) + step) for power in range(53, 63) for step in (-1, 0, 1)
    ]
    for value in np.random.default_rng(2).uniform(1, 10, 5000).tolist():
        middle = (Fraction(value) + Fraction(math.nextafter(value, 11))) / 2
        texts += [f"{math.floor(middle * 10**18) + step}e-18" for step in (0, 1)]
    assert share_read_exactly(texts) > 0.99


PIECES = st.sampled_from([*'1250.,;e-+ \t"#aé', "NA", "Inf", "TRUE", "1.5", '"x y"'])
CELLS = st.lists(PIECES, max_size=3).map("".join) | st.sampled_from(["1", "2,5", "-3.5", "NA"])


@given(st.lists(CELLS, min_size=2, max_size=4), st.sampled_from(",;\t "), st.sampled_from(".,"))
@settings(max_examples=400)
def test_a_line_called_plain_means_the_same_to_python(written, separator, decimal):
    line, decimal = separator.join(written), "." if separator == "," else decimal
    values, codes, labels = read([line], separator, decimal, (cells.LABEL, cells.SKIPPED, 0))
    if codes[0] >= 0:
        row = cells.fit_width(cells.Row(1, cells.split_line(line, separator)), 3, separator, "")
        assert any(row)
        assert not cells.is_comment(row)
        assert labels[codes[0]].split() == row[0].split()
        np.testing.assert_array_equal(values[0], cells.parse_numbers(row[2:], decimal, str))


def test_each_of_many_labels_has_one_code():
    names = [f"model {number}" for number in np.random.default_rng(3).integers(700, size=3000)]
    _, codes, labels = read([f"{name},1" for name in names], places=(cells.LABEL, 0))
    assert [labels[code] for code in codes] == names
    assert len(set(codes)) == len(set(names))
