import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abcrf_local import InputError, replay, simulate
from abcrf_local.errors import AbclocalError
from abcrf_local.simulators.program_output import read_statistics
from abcrf_local.tables.store import read_table

seeded = settings(derandomize=True, deadline=None, max_examples=60)
statistics = st.dictionaries(
    st.text("abc_1", max_size=4).map("s{}".format), st.floats(allow_nan=False), min_size=1
)


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_space(tmp_path, monkeypatch):
    (tmp_path / "my study").mkdir()
    monkeypatch.chdir(tmp_path / "my study")


def config(name="a", **options):
    priors = {"x": {"log_uniform": [1e-9, 1e-6]}, "n": {"integer": [1, 9]}}
    return {"priors": priors, "models": {name: {"simulator": "external", "options": options}}}


def test_parameters_reach_the_program_exactly():
    Path("run.sh").write_text('echo "a banner"; echo echo_x seed; echo "$1" "$2"')
    settings = config(command=["sh", "run.sh", "{x}", "{seed}"])
    table = read_table(simulate(settings, n_simulations=20, jobs=1))
    assert table.parameter_names == ("x",)
    np.testing.assert_array_equal(table.statistics[:, 0], table.parameters[:, 0])
    assert len(set(table.statistics[:, 1])) == 20
    Path("run.sh").write_text("echo changed 1")
    with pytest.raises(InputError, match=r"content of run\.sh"):
        simulate(settings, n_simulations=30)


def test_templates_and_steps_work_in_a_private_folder():
    Path("model.par").write_text("{{n}}\nsize {n}\n")
    Path("stale.txt").write_text("from a trial run")
    steps = {"command": ["cp", "model.par", "stale.txt"], "then": [["cp", "stale.txt", "out"]]}
    row = replay(config(templates=["model.par"], output="out", **steps), row=1)
    assert row["statistics"] == {"size": row["parameters"]["n"]}
    assert Path("stale.txt").read_text() == "from a trial run"


def test_names_stay_text():
    command = ["sh", "-c", "echo ${#1}", "-", "{model}"]
    row = replay(config("$(id); x", command=command, statistics=["length"]), row=1)
    assert row["statistics"] == {"length": 8}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], "cannot run 'no-such-program'"),
        (["echo", "{y}"], "unknown placeholder 'y'"),
        (["sh", "-c", "echo oops >&2; exit 4"], "row 1 failed: .*status 4: oops"),
    ],
)
def test_faults(command, message):
    with pytest.raises(AbclocalError, match=message):
        simulate(config(command=command), jobs=1)


@seeded
@given(statistics, st.sampled_from(["\t", " ", ",", ";"]), st.sampled_from([" ", "=", ": ", "\t"]))
def test_each_output_form_reads_back(expected, separator, sign):
    values = separator.join(map(repr, expected.values()))
    for text, names in [
        (json.dumps(expected, indent=1), None),
        (f"{separator.join(expected)}\r\n{values}", None),
        ("\n".join(f"{name}{sign}{value!r}" for name, value in expected.items()), None),
        (values, list(expected)),
        (values.replace(separator, "\n"), list(expected)),
    ]:
        assert read_statistics(f"Starting the run now\n{text}\n\n", names) == expected


@seeded
@given(st.text('ab1. ,;\t\r\n{}:="[]', max_size=20))
def test_any_output_is_read_or_refused(text):
    try:
        assert all(isinstance(value, float) for value in read_statistics(text).values())
    except AbclocalError as error:
        assert "must end with" in str(error)


def test_missing_and_misshapen_values():
    assert math.isnan(read_statistics("a b\n1 NA")["b"])
    for text in ("a b c\n1 2", "a 1\na 2", "a b\n1,5 2,5", "1 2", ""):
        with pytest.raises(AbclocalError):
            read_statistics(text)
