import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from abcrf_local import InputError, Observations, read_observations, write_observations

pytestmark = pytest.mark.usefixtures("either_reader")

NAMES = ("pi", "Fst_1&2", "3way")
ONE = [[0.5, -2.0, 3e-5]]
TWO = [*ONE, [1.5, 4.0, 6.0]]


@pytest.fixture
def read(tmp_path):
    def run(text, names=NAMES, **options):
        (tmp_path / "obs.txt").write_bytes(text.encode())
        return read_observations(tmp_path / "obs.txt", names, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "pi\tFst_1&2\t3way\n0.5\t-2\t3e-5\n",
        "    3way    N   pi   Fst_1&2  \n\n  3.000e-05  7  5.0e-01  -2.0e+00  \n",
        '"pi","Fst_1.2","X3way"\n0.5,-2,3e-05\n',
        "\ufeffMy data, 2 sites\r\n\r\nPI;FST_1&2;3WAY\r\n0,5;-2;3e-5\r\n;;\r\n",
        "# pi Fst_1&2 3way\n0.5 -2 3e-5",
        "3way 3e-5\npi 0.5\nother 1\nFst_1&2 -2\n",
        "statistic,value\npi,0.5\nFst_1&2,-2\n3way,3e-5\n",
        '"x"\n"pi" 0.5\n"Fst_1&2" -2\n"3way" 3e-05\n',
        '"","statistic","value"\n"1","pi",0.5\n"2","Fst_1&2",-2\n"3","3way",3e-05\n',
        "pi = 0.5\nFst_1&2 = -2\n3way = 3e-5\n",
        "pi: 0.5\nFst_1&2: -2\n3way: 3e-5\n",
        "0.5 -2 3e-5\n",
        "0.5\n-2\n3e-5\n",
        '{"3way": 3e-5, "pi": 0.5, "Fst_1&2": -2, "note": "x"}',
        "[0.5, -2, 3e-5]",
    ],
)
def test_forms_of_one_observation(read, text):
    observed = read(text)
    assert (observed.names, observed.values.tolist()) == (("obs1",), ONE)


@pytest.mark.parametrize(
    "text",
    [
        "site\tpi\tFst_1&2\t3way\nup 1\t0.5\t-2\t3e-5\ndown\t1.5\t4\t6\n",
        '"pi" "Fst_1.2" "X3way"\n"up 1" 0.5 -2 3e-05\n"down" 1.5 4 6\n',
        ",up 1,down\npi,0.5,1.5\nFst_1&2,-2,4\n3way,3e-5,6\n",
        pd.DataFrame(TWO, ["up 1", "down"], NAMES).to_json(orient="index"),
        pd.DataFrame(TWO, ["up 1", "down"], NAMES).to_json(orient="columns"),
        pd.DataFrame(TWO, columns=NAMES).assign(name=["up 1", "down"]).to_json(orient="records"),
    ],
)
def test_forms_of_named_observations(read, text):
    observed = read(text)
    assert (observed.names, observed.values.tolist()) == (("up 1", "down"), TWO)


@pytest.mark.parametrize(
    "source",
    [
        TWO,
        np.array(TWO),
        np.ma.array(TWO),
        pd.DataFrame(TWO, columns=NAMES).iloc[:, ::-1].to_records(index=False),
        [pd.Series(row, NAMES).iloc[::-1] for row in TWO],
        pd.DataFrame(TWO, columns=NAMES).T,
        pd.DataFrame(TWO, columns=NAMES).iloc[:, ::-1],
        dict(zip(NAMES, np.array(TWO).T, strict=True)),
        Observations(("a", "b"), NAMES[::-1], np.array(TWO)[:, ::-1]),
    ],
)
def test_observations_in_memory(source):
    assert read_observations(source, NAMES).values.tolist() == TWO


def test_a_column_of_numbers_may_name_the_observations():
    assert read_observations(pd.DataFrame({"id": [7, 8], "pi": [1, 2]}), ["pi"]).names == ("7", "8")


def test_a_named_vector_saved_by_r():
    path = Path(__file__).parents[1] / "data/observed.rds"
    assert read_observations(path, ["pi", "fst"]).values.tolist() == [[0.125, 0.25]]


@pytest.mark.parametrize("text", ["pi\n0,5\n", "pi 0.5", "pi,0.5", "0.5", "x,pi\n3,0.5"])
def test_a_single_statistic(read, text):
    assert read(text, ["pi"]).values.tolist() == [[0.5]]


def test_eleven_populations_are_not_confused(read):
    names = [f"FST_{a}.{b}" for a in range(1, 12) for b in range(a + 1, 12)] + ["H_1", "H_11"]
    values = np.random.default_rng(1).normal(size=len(names)) * 1e-7
    text = "  ".join(names[::-1]) + "\n\n" + "  ".join(f"{value:.16e}" for value in values[::-1])
    assert_array_equal(read(text, names).values[0], values)


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("0.5 -2\n", NAMES, "has 3 statistics"),
        ("a b c\n0.5 -2 1\n", NAMES, "names none"),
        ("a,0.5\nb,1\n", ["pi"], "names none"),
        ("pi,D\n1\n", ["pi", "D"], "line 2: 1 fields"),
        ("pi,D\n1,5,2,5\n", ["pi", "D"], "line 2: 4 fields"),
        ("pi,D\n1,5,2\n", ["pi", "D"], "name every column"),
        ("S pi\n12 0.5 0.3\n", ["S", "pi"], "name every column"),
        ("pi,1,5\nD,2,25\n", ["pi", "D"], "decimal comma"),
        ("pi\t\tD\n1\t2\t\n", ["pi", "D"], "out of step"),
        ("pi,pi\n1,2\n", ["pi"], "given 2 times"),
        ("a.b,c\n1,2\n", ["a+b", "a-b", "c"], "could be any"),
        ("a-b,c\n1,2\n", ["a+b", "c"], "lacks 1"),
        ('{"pi": 1, "pi": 2}', ["pi"], "twice"),
        ("[" * 100_000, ["pi"], "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(read, text, names, message):
    with pytest.raises(InputError, match=message):
        read(text, names)


def test_lacking_statistics_come_with_both_remedies(read):
    with pytest.raises(InputError) as error:
        read("pi\n1\n", ["N", "t", "pi"], metadata={"import": {"command": "abclocal import t.csv"}})
    assert "abclocal fit --drop N,t" in str(error.value)
    assert "abclocal import t.csv --parameters N,t --force" in str(error.value)


def test_another_design_is_refused_until_the_file_is_replaced(tmp_path, read):
    path = tmp_path / "obs.txt"
    write_observations(path, Observations(("obs1",), NAMES, np.array(ONE), {"samples": (4, 6)}))
    assert path.read_text() == "pi\tFst_1&2\t3way\n0.5\t-2.0\t3e-05\n"
    assert read_observations(path, NAMES, {"samples": [4, 6], "loci": 9}).design
    with pytest.raises(InputError, match=r"samples is \[4, 6\] here and \[4, 8\]"):
        read_observations(path, ["pi"], {"samples": [4, 8]})
    assert read("1 2 3", design={"samples": [4, 8]}).design is None


WORDS = st.text("abXY=+-@'\",;.#1 é", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(names=st.lists(WORDS, min_size=1, max_size=3, unique=True), data=st.data())
def test_what_is_written_reads_back(tmp_path, names, data):
    rows = st.lists(st.tuples(*[st.floats()] * 3), min_size=len(names), max_size=len(names))
    values = np.array(data.draw(rows))
    write_observations(tmp_path / "obs.txt", Observations(tuple(names), NAMES, values))
    observed = read_observations(tmp_path / "obs.txt", NAMES)
    assert observed.names == tuple(names)
    assert_array_equal(observed.values, values)


@given(st.lists(st.sampled_from([*'01,,;\t \n\n"#.-', "NA", "pi", "D"])).map("".join))
def test_any_text_is_read_or_refused(read, text):
    for start in ("", "pi,D\n", "pi 1\n"):
        with suppress(InputError):
            observed = read(start + text, ["pi", "D"])
            assert observed.values.shape == (len(observed), 2)


KEYS = st.sampled_from(["pi", "D", "name"])
JSON = st.recursive(
    st.none() | st.integers(0, 9) | KEYS,
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
)


@given(JSON)
def test_any_json_is_read_or_refused(read, value):
    with suppress(InputError):
        observed = read(json.dumps(value), ["pi", "D"])
        assert observed.values.shape == (len(observed), 2)
