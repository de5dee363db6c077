import gzip
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from abcrf_local.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(1)
    model = rng.integers(2, size=400)
    columns = {"N": rng.uniform(1, 9, 400), "pi": rng.normal(6 * model), "D": rng.normal(size=400)}
    pd.DataFrame({"model": np.array(["split", "admixed"])[model], **columns}).to_csv("t.csv")

    def invoke(line, status=0, input=None):
        result = CliRunner().invoke(main, shlex.split(line), input=input)
        assert result.exit_code == status, result.output
        return result

    return invoke


def test_import_says_what_it_took_and_info_agrees(run):
    printed = run("import t.csv --parameters N").stdout
    assert "parameters: 1 (N)" in printed and "statistics: 2 (pi, D)" in printed
    assert "row names" in printed
    facts = json.loads(run("info --json").stdout)
    assert (facts["rows"], facts["models"]) == (400, ["admixed", "split"])
    assert "--force" in run("import t.csv", status=2).stderr


def test_export_can_be_piped_into_import(run):
    run("import t.csv --parameters N")
    text = run("export --statistics-only").stdout_bytes
    result = run("import - --parameters none --out piped.h5 --json", input=gzip.compress(text))
    assert json.loads(result.stdout)["statistics"] == ["pi", "D"]


def test_a_parameter_taken_for_a_statistic_is_caught_and_the_remedy_works(run):
    run("import t.csv --statistics N,pi,D")
    fit, choose = "fit --method global --n-trees 20 -j 1", "choose - --no-report --json -j 1"
    run(fit)
    message = run(choose, status=2, input="D pi\n0 6\n").stderr
    run(message.splitlines()[-1].strip().removeprefix("abclocal"))
    run(fit)
    result = json.loads(run(choose, input="D pi\n0 6\n").stdout)
    assert result["observations"][0]["model"] == "admixed"
    assert "global" in run("info fit.h5").stdout


@pytest.mark.parametrize(
    "line", ["import no.csv", "info", "info t.csv", "import t.csv --out t.csv"]
)
def test_mistakes_exit_with_status_2(run, line):
    assert run(line, status=2).stderr.startswith("error: ")
