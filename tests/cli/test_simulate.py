import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from abcrf_local.cli import main
from abcrf_local.simulation.templates import template_names
from abcrf_local.tables.observations.files import read_observations
from abcrf_local.tables.store import read_table


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def marked(name):
    return pytest.param(name, marks=() if name in ("gaussian", "coalescent") else pytest.mark.slow)


@pytest.mark.parametrize("template", [marked(name) for name in template_names()])
def test_each_template_runs_and_its_observation_is_no_row_of_the_table(run, template):
    assert run(f"init {template} study").exit_code == 0
    assert json.loads(run("simulate study/abclocal.yaml -n 3 -j 1 --json").stdout)["n_rows"] == 3
    table = read_table("reference.h5")
    observed = read_observations("study/obs.txt", table.statistic_names, table.metadata["design"])
    assert not (table.statistics == observed.values).all(axis=1).any()


def test_init_replaces_nothing_unasked(run):
    Path("obs.txt").write_text("mine")
    result = run("init gaussian")
    assert result.exit_code == 2 and "--force" in result.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
    assert run("init gaussian --force").exit_code == 0


def test_shards_to_a_table(run):
    run("init gaussian")
    run("simulate -n 10 --shard 1/2")
    refused = run("merge reference.shard-1-of-2.h5")
    assert refused.exit_code == 2 and "for I in 2" in refused.stderr
    assert run("simulate -n 10 --shard 2/2 --quiet").stderr == ""
    merged = run("merge reference.shard-1-of-2.h5 reference.shard-2-of-2.h5")
    assert merged.stdout.startswith("reference.h5: 10 rows of 40 statistics")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("simulate", "abclocal init"),
        ("init gausian", "did you mean 'gaussian'"),
        ("init", "gaussian"),
    ],
)
def test_mistakes_exit_with_status_2(run, line, words):
    result = run(line)
    assert result.exit_code == 2 and words in result.stderr
