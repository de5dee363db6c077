import re
import shlex

import numpy as np
import pytest

from abcrf_local import simulate
from abcrf_local.errors import AbclocalError
from abcrf_local.tables.store import read_table


@pytest.mark.parametrize(
    ("misdeed", "cause"),
    [
        ("1 / 0", r"ZeroDivisionError: division by zero \(plugin.py, line \d+\)"),
        ("os.kill(os.getpid(), 9)", "died of signal 9"),
        ("os._exit(3)", "exited with status 3"),
        ("sum(range(10**15))", "hung: no result after 0.5 s"),
    ],
)
def test_a_failure_names_its_row_and_loses_nothing(project, monkeypatch, misdeed, cause):
    table = read_table(simulate(out="whole.h5", jobs=1))
    row = np.flatnonzero(table.parameters[:, 0] > 0.98)[0]
    monkeypatch.setenv("MISBEHAVE", misdeed)
    with pytest.raises(AbclocalError, match=f"row {row + 1} failed: .*{cause}") as caught:
        simulate(jobs=1, timeout=0.5 if "hung" in cause else None)
    message = str(caught.value)
    assert f"model: {table.models[table.labels[row]]}" in message
    assert f"mu={table.parameters[row, 0]}" in message
    assert f"--seed 1 --replay {row + 1}" in message
    monkeypatch.delenv("MISBEHAVE")
    assert simulate(jobs=1).n_simulated < 600
    project.assert_same("whole.h5", "reference.h5")


def test_the_printed_command_replays_the_failure(project):
    spoiled = {"MISBEHAVE": "raise ValueError(f'at {mu}')"}
    run = project.start("simulate", "--seed", 7, "--shard", "2/3", "-j", 1, env=spoiled)
    message = run.communicate()[1]
    assert run.returncode == 1 and "Traceback" not in message
    command = shlex.split(re.search("replay: abclocal (.*)", message)[1])
    replayed = project.start(*command, env=spoiled).communicate()[1]
    assert "Traceback" in replayed and re.search(r"ValueError: at \S+", message)[0] in replayed


def test_failed_rows_can_stay_with_missing_statistics(project, monkeypatch):
    whole = read_table(simulate(out="whole.h5", jobs=1))
    monkeypatch.setenv("MISBEHAVE", "os._exit(1) if mu > 0.998 else 1 / 0")
    table = read_table(simulate(on_failure="missing"))
    failed = whole.parameters[:, :1] > 0.98
    assert failed.any()
    np.testing.assert_array_equal(table.parameters, whole.parameters)
    np.testing.assert_array_equal(table.statistics, np.where(failed, np.nan, whole.statistics))


def test_rows_that_failed_for_a_passing_cause_are_tried_again(project, monkeypatch):
    project.edit("plugin.py", "mu > 0.98", "True")
    monkeypatch.setenv("MISBEHAVE", "import not_yet_installed")
    with pytest.raises(AbclocalError, match="not_yet_installed"):
        simulate(on_failure="missing", jobs=1)
    monkeypatch.delenv("MISBEHAVE")
    assert np.isfinite(read_table(simulate(on_failure="missing", jobs=1)).statistics).all()


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("[1, 2]", "returned list; return named numbers"),
        ("{'a': values}", "each statistic must be one number.*'a'"),
        ("{'mu': 1}", "has the name of a parameter"),
        ("{'a': 1} if order > 0 else {'b': 1}", "lacks . and adds ."),
    ],
)
def test_unusable_results(project, result, message):
    project.edit("plugin.py", "    return ", f"    return {result}\n    ")
    with pytest.raises(AbclocalError, match=message):
        simulate(jobs=1)
