import json
import math
import re
import shutil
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
        assert "the output" in str(error)


def test_missing_and_misshapen_values():
    assert math.isnan(read_statistics("a b\n1 NA")["b"])
    for text in ("a b c\n1 2", "a 1\na 2", "a 1,234", "1 2", "", "step: 9\na 1"):
        with pytest.raises(AbclocalError):
            read_statistics(text)


@pytest.mark.parametrize(
    "text",
    [
        "elapsed: 0.53\ns1 0.5\ns2 2",
        "Run time (s) = 3\nseed = 12\ns1 = 0.5\ns2 = 2",
        "s1: 0.5\ns2: 2\nelapsed: 0.53",
        "finished generation 100\ns1 0.5\ns2 2",
        "s1 0,5\ns2 2",
        "s1 s2\n0,5 2",
        "s1;s2\n0,5;2",
    ],
)
def test_reports_on_the_run_and_decimal_commas_make_no_statistic(text):
    assert read_statistics(text) == {"s1": 0.5, "s2": 2}


def test_listed_statistics_are_picked_out():
    assert read_statistics("step: 9\ns1 0.5\ntime 2", ["s1", "time"]) == {"s1": 0.5, "time": 2}


def test_arguments_arrive_as_typed():
    typed = "1e5 2.10 007 true null 1_000 +3 12 0.5"
    Path("run.sh").write_text(f'test "$*" = "{typed}" && echo same 1')
    command = f"[sh, run.sh, {typed.replace(' ', ', ')}]"
    Path("abclocal.yaml").write_text(
        f"models:\n  a: {{simulator: external, options: {{command: {command}, then: [{command}]}}}}"
    )
    assert replay("abclocal.yaml", row=1)["statistics"] == {"same": 1}


@pytest.mark.parametrize(
    ("script", "options", "limit"),
    [("", {}, 2**31), ("# ./fsc28 -r $1", {}, 10**6), ("", {"max_seed": 30_000}, 30_000)],
)
def test_seeds_stay_within_what_the_program_takes(script, options, limit):
    Path("run.sh").write_text(f"echo drawn $1 {script}")
    settings = config(command=["sh", "run.sh", "{seed}"], **options)
    seeds = [replay(settings, row=row)["statistics"]["drawn"] for row in range(1, 9)]
    assert limit / 4 < max(seeds) <= limit


@pytest.mark.skipif(not shutil.which("slim"), reason="SLiM is not installed")
def test_the_manuals_slim_example():
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    section = manual.partition("## Another program")[2]
    settings, script = re.findall(r"```\w*\n(.*?)```", section, re.DOTALL)[:2]
    Path("abclocal.yaml").write_text(settings)
    Path("model.slim").write_text(script)
    first, again, other = (replay("abclocal.yaml", row=row)["statistics"] for row in (1, 1, 2))
    assert first == again != other and first["pi"] > 0


def test_bare_numbers_with_decimal_commas():
    assert read_statistics("0,5 1,5", ["a", "b"]) == {"a": 0.5, "b": 1.5}
    with pytest.raises(AbclocalError):
        read_statistics("0,5\n1,5", ["a", "b"])
