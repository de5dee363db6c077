"""`import` asks for the columns' roles and for replicates, with commands that work."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import abcrf_local
from abcrf_local import read_table
from abcrf_local.cli import main
from abcrf_local.import_export.roles import ERROR_PARAMETER
from abcrf_local.popgen.observation.rates import DEFAULT_PRIORS

N = 600
RNG = np.random.default_rng(3)
MODEL = np.arange(N) * 2 // N + 1
STATISTICS = {"pi": RNG.normal(MODEL), "p_value": RNG.random(N), "t1": RNG.gamma(2, size=N)}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**columns):
    pd.DataFrame({"model": MODEL, **columns}).to_csv("t.csv", index=False)


def run(command, status=0):
    """Returns the commands that are offered."""
    result = CliRunner().invoke(main, shlex.split(command.removeprefix("abclocal")))
    assert result.exit_code == status, result.output
    return [line.strip() for line in result.output.splitlines() if line.startswith("  abclocal")]


def roles(path="reference.h5"):
    table = read_table(path)
    return table.parameter_names, table.statistic_names


def test_a_file_that_does_not_say_is_asked_about():
    write(N=RNG.uniform(size=N), **STATISTICS)
    naming, without = run("import t.csv", 2)
    assert not Path("reference.h5").exists()
    run(naming.replace("COLUMNS", "N"))
    assert roles() == (("N",), tuple(STATISTICS))  # neither a flat spread nor a name counts
    run(f"{without} --force")
    assert roles() == ((), ("N", *STATISTICS))


def test_a_lone_column_is_the_statistic():
    write(id=np.arange(N), pi=STATISTICS["pi"])
    run("import t.csv")
    assert roles() == ((), ("pi",))


def test_our_own_rates_of_error_are_parameters():
    assert all(map(ERROR_PARAMETER.fullmatch, DEFAULT_PRIORS))
    drawn = {name: RNG.beta(1, 9, N) for name in ("N", "miscall_rate", "error_spread_snps")}
    write(**drawn, **STATISTICS)
    for command in (run("import t.csv --force", 2)[1], "import t.csv --parameters N --force"):
        run(command)
        assert roles() == (tuple(drawn), tuple(STATISTICS))


@pytest.mark.parametrize("answer", range(3))
def test_a_column_that_a_model_lacks_is_asked_about(answer):
    write(N=RNG.random(N), r=np.where(MODEL == 1, np.nan, RNG.random(N)), pi=STATISTICS["pi"])
    run(run("import t.csv --parameters N", 2)[answer])
    assert roles() == [(("N", "r"), ("pi",)), (("N",), ("pi",)), (("N",), ("r", "pi"))][answer]


def test_a_column_that_a_file_lacks_is_asked_about():
    Path("a.txt").write_text("N pi\n5 0.5\n")
    Path("b.txt").write_text("N r pi\n7 0.1 0.25\n")
    run(run("import a.txt b.txt --parameters N", 2)[0])
    assert roles() == (("N", "r"), ("pi",))


@pytest.mark.parametrize(
    ("name", "values"),
    [("k", np.arange(N)), ("k", np.arange(N) % 50), ("X", RNG.permutation(N)), ("seed", MODEL * 9)],
)
def test_row_numbers_are_left_out_unless_declared(name, values):
    write(**{name: values}, pi=STATISTICS["pi"])
    assert abcrf_local.import_table("t.csv", parameters="none").left_out == {name: "row numbers"}
    run(f"import t.csv --statistics {name},pi --replicates none --force")
    assert roles() == ((), (name, "pi"))


def replicated(**columns):
    means = RNG.normal(size=(3, N // 5)).repeat(5, axis=1)
    write(**columns, **dict(zip("xyz", RNG.normal(means, 0.3), strict=True)))


def n_clusters(path="reference.h5"):
    return len(set(read_table(path).clusters))


def test_a_column_names_the_replicates_which_a_fit_and_an_export_keep():
    replicated(draw=np.arange(N) // 5, rep=np.arange(N) % 5)
    naming, without = run("import t.csv --statistics x,y,z --drop draw --force", 2)
    run(without)
    assert n_clusters() == N
    run(naming.replace("COLUMNS", "rep"), 2)  # the replicates' own numbers leave them apart
    run(naming.replace("COLUMNS", "draw"))
    assert (roles(), n_clusters()) == (((), (*"xyz",)), N // 5)
    abcrf_local.fit("reference.h5", n_trees=5, axes="none", jobs=1)
    assert len(set(abcrf_local.read_fit("fit.h5").table.clusters)) == N // 5
    run(*run("export --out e.csv"))
    assert (roles("imported.h5"), n_clusters("imported.h5")) == (roles(), N // 5)


def test_shared_parameters_name_the_replicates_themselves():
    replicated(a=RNG.random(N // 5).repeat(5))
    run("import t.csv --parameters a")
    assert n_clusters() == N // 5
