"""No command overwrites its input, or removes a file that it did not write."""

import shutil
from pathlib import Path

import pytest

import abcrf_local
from tests.cli.study import edit, run

pytestmark = pytest.mark.usefixtures("study")


def contents():
    files = [path for path in Path().rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in files if "__pycache__" not in path.parts}


@pytest.mark.parametrize(
    "line",
    [
        "fit --out reference.h5",
        "fit --out link.h5",
        "fit --out abclocal.yaml",
        "fit --out other.h5",
        "simulate --out abclocal.yaml",
        "simulate --out lib/sizes.py",
        "simulate --out obs.txt",
        "merge reference.h5 --out reference.h5",
        "choose results/posterior.tsv",
        "estimate estimates/samples.tsv --model wide",
    ],
)
def test_force_does_not_reach_inputs_or_simulations(line):
    Path("link.h5").symlink_to("reference.h5")
    shutil.copy("reference.h5", "other.h5")
    Path("estimates").mkdir()
    for name in ("results/posterior.tsv", "estimates/samples.tsv"):
        shutil.copy("obs.txt", name)
    before = contents()
    for flag in ("", "--force"):
        message = run(f"{line} {flag}", 2).stderr
        assert "another --out" in message and "--force" not in message
    assert contents() == before


@pytest.mark.parametrize("name", ["report.html", "result.json", "posterior.tsv"])
def test_a_users_file_in_the_results_folder_needs_force(name):
    Path("results", name).write_text("mine")
    assert "--force" in run("choose obs.txt", 2).stderr
    assert Path("results", name).read_text() == "mine"


def test_only_our_own_report_is_removed():
    run("choose obs.txt")
    mine = [Path("results", name) for name in ("predictive.tsv", "figures/abclocal-edited.svg")]
    for path in mine:
        path.write_text("mine")
    run("choose obs.txt --no-report")
    assert [*Path("results/figures").iterdir()] == mine[1:]
    mine.append(Path("results/report.html"))
    mine[-1].write_text("mine")
    run("choose obs.txt --no-report --force")
    assert [path.read_text() for path in mine] == ["mine"] * 3


@pytest.mark.parametrize(
    "line", ["choose obs.txt", "estimate obs.txt --model wide --method forest"]
)
def test_results_stay_until_the_new_ones_are_whole(line, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run(line)
    before = contents()
    monkeypatch.setattr("abcrf_local.report.charts.Chart.render", interrupt)
    run(f"{line} --seed 2", 1)
    assert contents() == before


def test_run_force_keeps_the_simulations():
    table = Path("reference.h5").read_bytes()
    assert "`abclocal simulate --force`" in run("run --force --seed 2", 2).stderr
    edit("abclocal.yaml", "[-2, 2]", "[-5, 5]")
    assert "`abclocal simulate --force`" in run("run --force", 2).stderr
    assert Path("reference.h5").read_bytes() == table


def test_a_note_beside_the_journal_stays():
    Path("reference.h5.unfinished").mkdir()
    Path("reference.h5.unfinished/notes.txt").write_text("mine")
    run("simulate")
    assert [path.name for path in Path("reference.h5.unfinished").iterdir()] == ["notes.txt"]


def test_observations_written_from_python_never_replace_a_table():
    observed = abcrf_local.read_observations("obs.txt", ["top"])
    with pytest.raises(abcrf_local.InputError, match="reference table"):
        abcrf_local.write_observations("reference.h5", observed)
