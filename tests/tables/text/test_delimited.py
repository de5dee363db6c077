"""The fast writers against Python's own readers."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from abcrf_local.json_values import json_text
from abcrf_local.tables.text.delimited import format_numbers, protect, write_number_blocks

NAMES = st.sampled_from(["a", "nan", "inf", "=1+1", 'say "x"', "two\nlines", "a\tb", "é"])
BLOCKS = st.tuples(st.tuples(NAMES, NAMES), arrays(float, st.tuples(st.integers(0, 4), st.just(2))))


@given(st.lists(BLOCKS, max_size=3))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_blocks_of_numbers_read_back_exactly(tmp_path_factory, blocks):
    path = tmp_path_factory.getbasetemp() / "blocks.tsv"
    write_number_blocks(path, ["who", "what", "x", "y"], blocks)
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    assert header == ["who", "what", "x", "y"]
    assert [row[:2] for row in rows] == [[*map(protect, n)] for n, block in blocks for _ in block]
    found = [[*map(float, row[2:])] for row in rows]
    np.testing.assert_array_equal(found, [row for _, block in blocks for row in block])


def test_whole_numbers_have_no_fraction_and_missing_ones_may_be_empty():
    rows = np.array([[10.0, np.nan, 1.05, -0.0], [np.nan, 1e300, 100.0, 2.0]])
    assert format_numbers(rows[:, ::2], ",", b"") == [b"10,1.05", b",100"]
    assert format_numbers(rows[:1], "\t", b"") == [b"10\t\t1.05\t-0"]


def test_odd_numbers_are_spelled_as_r_reads_them(tmp_path):
    write_number_blocks(tmp_path / "t", "axyz", [(["b"], np.array([[np.nan, np.inf, -np.inf]]))])
    assert (tmp_path / "t").read_text() == "a\tx\ty\tz\nb\tNaN\tInf\t-Inf\n"


@pytest.mark.parametrize("count", [1, 300])
def test_results_are_the_same_json_however_many_observations_they_hold(count):
    decoy = {"observations": None, "text": '\n  "observations": null'}
    result = {"data": decoy, "observations": [{"name": str(i), **decoy} for i in range(count)]}
    assert json.loads(json_text(result)) == result
    with pytest.raises(ValueError, match="Out of range"):
        json_text({"observations": [{"p": np.nan}] * count})
