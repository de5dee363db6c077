"""Models, roles of columns, R's files, and the way back through `export`."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from abcrf_local import (
    InputError,
    export_table,
    import_table,
    read_observations,
    read_table,
    write_table,
)
from abcrf_local.cli import main

DATA = Path(__file__).parents[1] / "tables/data"


def simulations(n=600, **columns):
    rng = np.random.default_rng(3)
    model = rng.integers(1, 4, n)
    statistics = {"pi": rng.normal(model), "S": rng.poisson(9 * model), "D": rng.gamma(2, size=n)}
    extra = {name: make(rng, model) for name, make in columns.items()}
    return pd.DataFrame({"model": model, **statistics, **extra})


def test_one_file_per_model_with_its_own_parameters(imported):
    table, _ = imported("N pi\n5 0.5\n7 0.25\n", "r Pi N\n0.1 1.5 9\n", parameters="N,r")
    assert table.models == ("m1", "m2")
    assert table.statistics.tolist() == [[0.5], [0.25], [1.5]]
    assert_array_equal(table.parameters, [[5, np.nan], [7, np.nan], [9, 0.1]])
    assert imported("1.5 2\n", "3.5 4\n", models="z,a")[0].models == ("z", "a")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["model,pi\na,0.5\n", "model,pi\na,0.5\n"], "same simulations"),
        (["model,pi,D\na,0.5,2\n", "model,pi\na,0.7\n"], "m2.txt lacks D"),
        (["model,pi\na,0.5\n", "pi\n0.7\n"], "column of labels"),
        (["1.5 2\n", "1.5 2 3\n"], "no header to match"),
    ],
)
def test_files_that_do_not_belong_together(imported, files, message):
    with pytest.raises(InputError, match=message):
        imported(*files)


@pytest.mark.parametrize(
    "text",
    [
        "2\n1\n2\n",
        "2.0 1.0 2.0",
        "model\r\n2\r\n\r\n1\r\n2",
        '"","x"\n"1","2"\n"2","1"\n"3","2"\n',
        '"x"\n"1" "2"\n"2" "1"\n"3" "2"\n',
        "model,N\n2,50\n1,60\n2,70\n",
    ],
)
def test_labels_in_their_own_file(imported, tmp_path, text):
    (tmp_path / "labels").write_text(text)
    table, _ = imported("pi\n0.5\n0.7\n0.9\n", labels=tmp_path / "labels")
    assert (table.models, table.labels.tolist()) == (("1", "2"), [1, 0, 1])
    for rows in ("pi\n0.5\n0.7\n", "pi\n0.5\n0.7\n0.9\n0.1\n"):
        with pytest.raises(InputError, match="3 labels"):
            imported(rows, labels=tmp_path / "labels")


def test_warnings_come_only_with_cause(imported):
    assert imported(simulations())[1].warnings == []
    assert "mistyped" in imported(simulations().to_csv() + "600,11,0.5,7,1.5\n")[1].warnings[0]


def test_a_mistyped_parameter_is_refused(imported):
    with pytest.raises(InputError, match="did you mean 'theta'"):
        imported("model,theta,pi\na,1,2\n", parameters="thta")


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("frame.rds", {"parameters": "N"}),
        ("list.RData", {}),
        ("workspace.RData", {"parameters": "N"}),
        ("two_frames.RData", {"parameters": "N", "objects": "frame"}),
    ],
)
def test_r_files(imported, file, options):
    table, _ = imported(DATA / file, **options)
    assert (table.models, table.labels.tolist()) == (("admixed", "split"), [1, 0, 1, 0])
    assert_array_equal(table.parameters.ravel(), [100, 250, np.nan, 400])
    assert_array_equal(table.statistics.T, [[0.125, np.nan, 0.5, np.inf], [0.25, 0.75, -0.5, 1e-7]])


def test_64_bit_integers_from_r(imported):
    table, _ = imported(DATA / "integer64.rds", parameters="N")
    assert_array_equal(table.parameters.ravel(), [3000000999, -2, np.nan, 0])


def test_matrices_among_the_columns_of_an_r_frame(imported):
    table, account = imported(DATA / "matrix_columns.rds", parameters="N")
    assert table.statistic_names == ("pi", "sfs.one", "sfs.two")
    assert table.statistics[[0, 2]].tolist() == [[0.125, 0.25, 4], [0.5, -0.5, 2]]
    assert account.left_out == {"notes": "text"}


def test_r_files_that_cannot_be_used(imported, tmp_path):
    with pytest.raises(InputError, match="2 columns are named 'pi'"):
        imported(DATA / "same_names.rds")
    with pytest.raises(InputError, match="pi is given 2 times"):
        read_observations(DATA / "same_names.rds", ["pi"])
    with pytest.raises(InputError, match="--object"):
        imported(DATA / "two_frames.RData")
    (tmp_path / "cut.rds").write_bytes((DATA / "frame.rds").read_bytes()[:60])
    with pytest.raises(InputError, match="cut short"):
        imported(tmp_path / "cut.rds")
    (tmp_path / "text.rds").write_text("model,pi\n")
    with pytest.raises(InputError, match=r"as an R file \(\w"):
        imported(tmp_path / "text.rds")


def test_import_replaces_a_table_only_with_force(tmp_path):
    import_table(simulations(50), tmp_path / "t.h5", parameters="none")
    with pytest.raises(InputError, match="--force"):
        import_table(simulations(60), tmp_path / "t.h5")
    assert len(read_table(tmp_path / "t.h5")) == 50


@pytest.mark.parametrize("name", ["my table.csv", "t.tsv.gz"])
@pytest.mark.parametrize("models", [("1.0", "NA", "01"), ('=cmd("x")', "a,b", "# A")])
def test_the_printed_command_reads_an_export_back_exactly(tmp_path, table, name, models):
    odd = ("@SUM(1)", "index", "model", "f(a,b)", "7")
    table = replace(table, models=models, statistic_names=odd + table.statistic_names[5:])
    table.statistics[:, 1] = np.arange(len(table))
    table.statistics[table.labels == 1, 4] = np.nan
    write_table(tmp_path / "t.h5", table)
    runner = CliRunner()
    printed = runner.invoke(main, ["export", str(tmp_path / "t.h5"), "--out", str(tmp_path / name)])
    result = runner.invoke(main, shlex.split(printed.stdout.splitlines()[-1])[1:])
    assert result.exit_code == 0, result.output
    back = read_table(tmp_path / "imported.h5")
    for field in ("models", "model_prior", "parameter_names", "statistic_names"):
        assert getattr(back, field) == getattr(table, field)
    for field in ("labels", "parameters", "statistics"):
        assert_array_equal(getattr(back, field), getattr(table, field))


def test_statistics_only_is_finite_and_holds_no_formula(tmp_path, table):
    write_table(tmp_path / "t.h5", replace(table, models=("=1+1", "-1", "+x")))
    export_table(tmp_path / "t.h5", tmp_path / "t.csv", statistics_only=True)
    frame = pd.read_csv(tmp_path / "t.csv")
    assert list(frame) == ["model", *table.statistic_names[3:]]
    assert set(frame["model"]) == {"'=1+1", "-1", "'+x"}
    assert_allclose(frame.iloc[:, 1:], table.statistics[:, 3:])


def test_a_parameter_that_later_rows_lack(imported, tmp_path):
    frame = simulations(9000, r=lambda rng, model: np.where(model == 3, np.nan, rng.normal(model)))
    frame = frame.sort_values("model")
    table, _ = imported(frame, parameters="r")
    assert_array_equal(table.parameters, frame[["r"]])
    assert_array_equal(table.statistics, frame[["pi", "S", "D"]])
    assert [path.name for path in tmp_path.iterdir()] == ["imported.h5"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"models": "b,a", "model_prior": "0.9,0.1"}, {"a": 0.1, "b": 0.9}),
        ({"model_prior": "uniform"}, {"a": 0.5, "b": 0.5}),
        ({"model_prior": "b=3,a=1"}, {"a": 0.25, "b": 0.75}),
        ({"model_prior": {"b": 3, "a": 1}}, {"a": 0.25, "b": 0.75}),
    ],
)
def test_the_model_prior(imported, options, expected):
    table, _ = imported("model,pi\na,0.5\nb,0.7\nb,0.2\n", **options)
    assert dict(zip(table.models, table.model_prior, strict=True)) == expected


def test_weights_that_may_follow_the_files_or_the_alphabet_are_refused(imported, tmp_path):
    files = [tmp_path / "split.txt", tmp_path / "admixed.txt"]
    for number, file in enumerate(files):
        file.write_text(f"pi\n{number}.5\n")
    with pytest.raises(InputError, match="name each weight's model"):
        imported(*files, model_prior="0.9,0.1")
    table, _ = imported(*files, models="split,admixed", model_prior="0.9,0.1")
    assert table.model_prior[table.models.index("split")] == 0.9


def test_a_file_of_one_model_is_offered_its_option(imported):
    with pytest.raises(InputError, match="--models NAME"):
        imported("N,pi\n5,0.5\n", parameters="N")


def test_no_input_is_overwritten_even_with_force(tmp_path, table):
    data, labels, link, stored = (tmp_path / name for name in ("t.csv", "m.txt", "link", "t.h5"))
    data.write_text("pi\n0.5\n0.7\n")
    labels.write_text("a\na\n")
    link.hardlink_to(data)
    for out in (data, labels, link):
        with pytest.raises(InputError, match="is an input"):
            import_table(data, out, labels=labels, force=True)
    for path in (stored, tmp_path / "other.h5"):
        write_table(path, table)
        with pytest.raises(InputError, match="another --out"):
            export_table(stored, path, force=True)


@pytest.mark.parametrize("line", ["1,42.5,0.25,7", "split,NA,0.25,7", "0.25,7"])
def test_an_observation_in_the_layout_of_a_table_without_a_header(imported, tmp_path, line):
    table, _ = imported("2,70.5,0.5,3\n1,30.5,0.75,9\n", model_column=1, parameters="2")
    (tmp_path / "obs.csv").write_text(line)
    observed = read_observations(tmp_path / "obs.csv", ["V3", "V4"], metadata=table.metadata)
    assert observed.values.tolist() == [[0.25, 7]]
