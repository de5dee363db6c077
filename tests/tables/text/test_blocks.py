"""The forms that a text table takes."""

import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from abcrf_local import InputError, read_observations
from abcrf_local.tables.text import blocks, layout

pytestmark = pytest.mark.usefixtures("either_reader")

CLEAN = "model,pi,fst\nb,0.5,-2\na,1.25,3e-05\nb,NA,7\n"
VALUES = [[0.5, -2], [1.25, 3e-5], [np.nan, 7]]
FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "write.csv2": CLEAN.replace(",", ";").replace(".", ","),
    "aligned": "  model   pi\tfst \n b  0.5   -2\n a 1.25 3e-05  \n b NA 7",
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "write.csv": '"","model","pi","fst"\n"7","b",0.5,-2\n"2","a",1.25,3e-05\n"9","b",NA,7\n',
    "write.table": '"model" "pi" "fst"\n"7" "b" 0.5 -2\n"2" "a" 1.25 3e-05\n"9" "b" NA 7\n',
    "titles": "Model choice, run 4,\nRows,3,\n,,\n" + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n\n \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "header as a comment": "# run 4\n# " + CLEAN.replace(",", " "),
    "concatenated": CLEAN.replace("\na,", "\nmodel,pi,fst\n# next job\na,"),
    "capitals": CLEAN.replace("model", "MODEL"),
    "scenario": CLEAN.replace("model", "scenario"),
    "typographic minus": CLEAN.replace("-2", "−2"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(imported, form):
    table, _ = imported(FORMS[form])
    assert (table.models, table.statistic_names) == (("a", "b"), ("pi", "fst"))
    assert table.labels.tolist() == [1, 0, 1]
    assert_array_equal(table.statistics, VALUES)


def test_gzip_whole_and_cut_short(imported, tmp_path):
    path = tmp_path / "table.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert_array_equal(imported(path)[0].statistics, VALUES)
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match="cut short"):
        imported(path)


def test_no_header_and_columns_by_position(imported):
    table, _ = imported("4.0,10,,\n12,20,0.5,1\n4,30,0.25,2\n", model_column=1, parameters="2-2")
    assert table.models == ("4", "12")
    assert (table.parameter_names, table.statistic_names) == (("V2",), ("V3", "V4"))
    assert table.parameters.ravel().tolist() == [10, 20, 30]


def test_a_row_that_starts_with_a_hash_is_not_lost(imported):
    table, _ = imported("pi,model\n#N/A,a\n1.5,a\n2.5,#1\n")
    assert (table.models, len(table)) == (("#1", "a"), 3)


def test_statistics_named_by_numbers(imported):
    assert imported("model,0,1,2\na,5,6,7\nb,1,9,3\n")[0].statistic_names == ("0", "1", "2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("model,pi\n", "no rows"),
        (CLEAN + "a,1\n", "line 5: 2 fields"),
        (CLEAN + "a,1,2,3\n", "line 5: 4 fields"),
        (CLEAN + "a,1_0,2\n", "line 5, column pi"),
        (CLEAN + '"a,1,2\nb,3,4\n', "line 5"),
        (CLEAN + ",1,2\n", "row 4: the model is missing"),
        (CLEAN + "A,1,2\n", "one model or two"),
        (CLEAN + "Total,1.75,5\n", "no simulation"),
        (CLEAN + "Total,1.75,\n", "no simulation"),
        ("model N r pi\na 10 0.5\nb 20 0.3 0.5\n", "line 2: 3 fields"),
        ("model\tpi\na\t1,234\nb\t5\n", "thousands"),
        ("model;pi\na;0,5\nb;1.234\n", "thousands"),
        ("model,pi,pi\na,1,2\n", "2 columns are named"),
        ("pi model\n0.5 1.5 a\n0.7 2.5 b\n", "name every column"),
        ("pi,fst\n1,2\n", "--model-column"),
        ("model," + ",".join(["s"] * 20_005) + "\n", "20,000 columns"),
        ("model,pi\n" + "".join(f"m{i},1\n" for i in range(1001)), "1,000 models"),
        ("1" * 5_000_000, "characters on a line"),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_are_named(imported, text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


def test_a_repeated_header_of_numbers_is_no_row(imported):
    table, _ = imported("model,0,1,2\na,5,6,7\nmodel,0,1,2\nb,1,9,3\n")
    assert (table.models, len(table)) == (("a", "b"), 2)


def test_a_fault_in_a_late_block_has_its_line(imported, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 500)
    with pytest.raises(InputError, match="line 3002, column pi"):
        imported("model,pi\n" + "a,1.5\n" * 3000 + "a,oops\n" + "a,1.5\n" * 300, jobs=2)


@given(
    rows=st.lists(st.tuples(st.sampled_from("ab"), st.floats(), st.floats()), min_size=1),
    separator=st.sampled_from([",", ";", "\t", " ", "   ", ", "]),
    quote=st.sampled_from(["", '"']),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    row_names=st.booleans(),
    decimal_comma=st.booleans(),
)
def test_any_numbers_read_back_exactly(
    imported, monkeypatch, rows, separator, quote, end, row_names, decimal_comma
):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 40)
    monkeypatch.setattr(layout, "_HEAD_LINES", 4)
    rows = [("a", 0.5, 0.25), *rows]
    mark = "," if decimal_comma and "," not in separator else "."
    lines = [[quote + name + quote for name in ("model", "x", "y")]]
    for number, (model, *values) in enumerate(rows):
        texts = [quote + text + quote for text in [str(number + 1)] * row_names + [model]]
        lines.append(texts + [repr(value).replace(".", mark) for value in values])
    table, _ = imported(end.join(map(separator.join, lines)), statistics="x,y")
    assert [table.models[label] for label in table.labels] == [row[0] for row in rows]
    assert_array_equal(table.statistics, [row[1:] for row in rows])


@given(st.lists(st.sampled_from([*'01,,;\t \n\n"#.-e\0', "model", "NA", "pi"])).map("".join))
def test_any_text_imports_or_is_refused(imported, text):
    for start in ("", "model,pi\na,1\n"):
        with suppress(InputError):
            table, account = imported(start + text)
            assert len(table) == account.rows > 0


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_a_stray_or_lost_mark_never_moves_a_value(imported, tmp_path, separator):
    values = np.random.default_rng(1).normal(size=(3, 3)).round(2)
    rows = [[model, *map(str, row)] for model, row in zip("aba", values, strict=True)]
    text = "\n".join(map(separator.join, [["model", "x", "y", "z"], *rows])) + "\n"
    inside = range(text.index("\n") + 3, len(text))
    damaged = [text[:at] + mark + text[at:] for at in inside[::7] for mark in (separator, "\n")]
    damaged += [text[:at] + text[at + 1 :] for at in inside if text[at] in separator + "\n"]
    for each in damaged:
        (tmp_path / "obs.txt").write_text(each)
        with suppress(InputError):
            assert_array_equal(imported(each, statistics="x,y,z")[0].statistics, values, each)
        with suppress(InputError):
            assert_array_equal(read_observations(tmp_path / "obs.txt", "xyz").values, values, each)
