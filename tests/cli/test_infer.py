"""The main job through the command line."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import abcrf_local
from tests.cli.study import CONFIG, PLUGIN, run

pytestmark = pytest.mark.usefixtures("study")


def test_the_three_commands_and_their_files():
    run("simulate")
    assert "Prior over models: narrow=0.5, wide=0.5" in run("fit --method local-split").stdout
    Path("reference.h5").unlink()
    Path("abclocal.yaml").unlink()
    result = json.loads(run("choose obs.txt --json").stdout)
    assert result == json.loads(Path("results/result.json").read_text())
    assert (result["method"], result["models"], result["n_trees"]) == (
        "local-split",
        ["narrow", "wide"],
        30,
    )
    (observation,) = result["observations"]
    assert observation["model"] == "wide"
    assert observation["posterior"]["wide"] > 0.95
    assert sum(observation["votes"].values()) == 30
    (row,) = csv.DictReader(Path("results/posterior.tsv").read_text().splitlines(), delimiter="\t")
    assert float(row["posterior_wide"]) == observation["posterior"]["wide"]
    assert "Model wide is the most probable" in Path("results/report.html").read_text()
    assert "local-split" in run("info fit.h5").stdout

    run("choose obs.txt --no-report")
    assert not Path("results/report.html").exists()  # it could contradict the new result


@pytest.mark.parametrize("axes", ["learned", "lda", "none"])
def test_a_saved_fit_answers_as_the_one_in_memory(axes):
    in_memory = abcrf_local.choose("obs.txt", abcrf_local.fit(method="global", axes=axes), out=None)
    result = json.loads(run("choose obs.txt --json --no-report").stdout)
    assert result == in_memory.to_json()
    assert result["vote_error"] < 0.1
    assert result["observations"][0]["abcrf_probability"] > 0.9


def test_a_flag_overrides_the_config_as_it_now_stands():
    Path("abclocal.yaml").write_text(CONFIG.replace("n_trees: 30", "n_trees: 7, axes: none"))
    assert json.loads(run("fit --json").stdout)["n_trees"] == 7
    result = json.loads(run("fit --json --n-trees 9 --drop t*").stdout)
    assert (result["n_trees"], result["axes"], result["n_statistics"]) == (9, "none", 2)


def test_nothing_else_is_overwritten():
    table = Path("reference.h5").read_bytes()
    assert "an input" in run("fit --out reference.h5", 2).stderr
    assert Path("reference.h5").read_bytes() == table
    assert "another command" in run("estimate obs.txt --model wide --out results", 2).stderr


def test_mistakes_get_one_message():
    assert "no such file" in run("choose obs.txt --fit absent.h5", 2).stderr
    assert "is a table, not a fit" in run("choose obs.txt --fit reference.h5", 2).stderr
    assert "top" in run("choose -", 2, input="average spread\n1 2\n").stderr
    assert "narrow, wide" in run("estimate obs.txt --model other", 2).stderr
    assert "unknown axes" in run("evaluate --method global:pca", 2).stderr
    Path("obs.txt").unlink()
    assert "observed:" in run("run", 2).stderr


def test_many_observations_fit_one_screen():
    lines = "".join(f"{i % 3} {1 + i % 2} {4 + i / 20}\n" for i in range(300))
    result = run("choose - --no-report", input="average spread top\n" + lines)
    assert len(result.stdout.splitlines()) <= 24
    assert len(result.stderr.splitlines()) <= 8
    assert "outside-simulations" in result.stderr


def test_estimate_with_a_predictive_check():
    result = json.loads(
        run("estimate obs.txt --model wide --n-trees 50 --n-predictive 200 --json -j 1").stdout
    )
    (observation,) = result["observations"]
    assert observation["parameters"]["mean"]["mean"] == pytest.approx(1, abs=0.25)
    assert observation["parameters"]["sd"]["median"] == pytest.approx(2.25, abs=0.25)
    assert observation["predictive_check"]["p_value"] > 0.05
    assert "Posterior predictive check" in Path("estimates/report.html").read_text()
    samples = list(
        csv.DictReader(Path("estimates/samples.tsv").read_text().splitlines(), delimiter="\t")
    )
    mean = sum(float(s["value"]) * float(s["weight"]) for s in samples if s["parameter"] == "mean")
    assert mean == pytest.approx(observation["parameters"]["mean"]["mean"])

    misfit = run("estimate obs.txt --model narrow --n-trees 50 --n-predictive 200 --no-report -j 1")
    assert "predictive-misfit" in misfit.stderr
    Path("model.py").write_text(PLUGIN.replace("x.max", "x.min"))
    assert "has changed" in run("estimate obs.txt --model wide --n-predictive 200", 2).stderr


def test_evaluate_reports_the_bayes_error():
    run("init gaussian --force")
    run("simulate -n 1500 --force")
    run("simulate -n 2000 --seed 2 --out test.h5")
    lines = json.loads(run("evaluate --n-trees 30 --test test.h5 --json").stdout)["methods"]
    ours, standard, bayes = (line["error"] for line in lines)
    assert [line["method"] for line in lines] == ["local-logit", "global:lda", "Bayes"]
    assert bayes == pytest.approx(0.146, abs=0.025)
    assert bayes < ours < standard
    assert "300" in run("evaluate --n-trees 10 --method global:none").stdout


def test_ctrl_c_stops_a_long_fit_and_keeps_the_old_one():
    before = Path("fit.h5").read_bytes()
    command = [
        Path(sys.executable).with_name("abclocal"),
        "fit",
        "--n-trees",
        "2000000",
        "--axes=none",
        "--method=global",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        try:
            next(line for line in process.stderr if line.startswith("learning"))
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 1
        finally:
            process.kill()
    assert Path("fit.h5").read_bytes() == before


def test_an_unsupported_observation_names_no_model():
    run("run --no-report --axes none")
    names = Path("obs.txt").read_text().splitlines()[0]
    Path("far.txt").write_text(f"{names}\n" + "\t".join("999" for _ in names.split("\t")))
    run("choose far.txt --no-report")
    assert Path("results/posterior.tsv").read_text().splitlines()[1].split("\t")[1] == "NA"


def test_a_users_own_draws_are_not_replaced():
    run("simulate")
    Path("estimates").mkdir()
    Path("estimates/draws.tsv").write_text("observation\tmine\n")
    estimate = "estimate obs.txt --model wide --method forest --n-trees 10 --no-report"
    assert "draws.tsv" in run(estimate, 2).stderr
    run(f"{estimate} --force")
    run(estimate)
