import shutil
from pathlib import Path

import numpy as np
import pytest

from abcrf_local import InputError, replay, simulate, simulate_at
from abcrf_local.tables.store import read_table


def test_rows_do_not_depend_on_jobs_or_on_extension(project):
    simulate(jobs=1, out="one.h5")
    simulate(jobs=2, n_simulations=37)
    assert simulate(jobs=3).n_simulated == 600 - 37
    project.assert_same("one.h5", "reference.h5")
    assert not list(Path().glob("*.unfinished"))

    table = read_table("one.h5")
    assert table.model_prior == pytest.approx((1 / 3, 2 / 3))
    np.testing.assert_array_equal(np.isnan(table.parameters[:, 1]), table.labels == 0)
    for label in (0, 1):  # the two models return their statistics in opposite orders
        row = np.flatnonzero(table.labels == label)[-1]
        stored = dict(zip(table.statistic_names, table.statistics[row], strict=True))
        assert replay(row=row + 1)["statistics"] == stored


def test_a_smaller_size_removes_nothing(project, instant):
    simulate(instant)
    outcome = simulate(instant, n_simulations=10)
    assert (outcome.n_rows, outcome.n_simulated) == (50, 0)


def test_changes_are_refused_until_forced(project):
    project.write("helper.py", "SHIFT = 0\n")
    project.edit("plugin.py", "import os, time", "import os, time, helper")
    simulate(n_simulations=5, jobs=1)
    before = Path("reference.h5").read_bytes()
    for file, old, new, message in [
        ("abclocal.yaml", "[0, 1]", "[0, 2]", "priors.mu.uniform"),
        ("abclocal.yaml", "weight: 2", "weight: 3", "b.weight"),
        ("abclocal.yaml", "models:", "seed: 2\nmodels:", "seed: 1 against 2"),
        ("plugin.py", "mu, 1, 5", "mu, 2, 5", "content of plugin.py"),
        ("helper.py", "SHIFT = 0", "SHIFT = 1", "content of helper.py"),
    ]:
        project.edit(file, old, new)
        with pytest.raises(InputError, match=message):
            simulate(n_simulations=10)
        project.edit(file, new, old)
    assert Path("reference.h5").read_bytes() == before
    assert simulate(n_simulations=3, seed=2, force=True, jobs=1).n_rows == 3


def test_a_moved_project_with_new_fit_options_carries_on(project, tmp_path_factory):
    simulate(n_simulations=5, jobs=1)
    moved = shutil.copytree(".", tmp_path_factory.mktemp("moved") / "project")
    project.edit(moved / "abclocal.yaml", "models:", "# a comment\nfit: {n_trees: 9}\nmodels:")
    outcome = simulate(moved / "abclocal.yaml", n_simulations=8, out=moved / "reference.h5", jobs=1)
    assert outcome.n_simulated == 3


def test_a_foreign_file_is_left_alone(project, instant):
    project.write("reference.h5", "precious")
    with pytest.raises(InputError, match="--force"):
        simulate(instant)
    assert Path("reference.h5").read_text() == "precious"


@pytest.mark.parametrize("out", ["plugin.py/t.h5", "dangling/t.h5", "."])
def test_an_impossible_output_is_refused(project, instant, out):
    Path("dangling").symlink_to("no/where")
    with pytest.raises(InputError, match=r"cannot write there|not a file"):
        simulate(instant, out=out)


def test_a_table_under_one_model_has_rows_of_its_own(project, instant):
    whole, single = read_table(simulate(instant)), read_table(simulate(instant, model="a"))
    assert (single.models, single.parameter_names, len(single)) == (("a",), ("mu",), 50)
    assert not set(single.parameters[:, 0]) & set(whole.parameters[:, 0])
    assert Path("reference-a.h5").exists()


def test_global_generators_are_made_repeatable(project):
    project.edit("plugin.py", "import os, time", "import os, time, random, numpy as np")
    project.edit(
        "plugin.py", "rng.normal(mu, 1, 5)", "np.random.normal(mu, 1, 5) + random.random()"
    )
    simulate(jobs=1, out="one.h5")
    simulate(jobs=2)
    project.assert_same("one.h5", "reference.h5")
    assert len(np.unique(read_table("one.h5").statistics[:, 0])) == 600


def test_simulating_at_given_parameters(instant):
    means = np.repeat([-50.0, 50.0], 2000)
    table = simulate_at(instant, "b", {"mu": means, "v": np.full(4000, 4.0), "other": means})
    residuals = table.statistics[:, 0] - means
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 2), abs=0.12)
    assert len(simulate_at(instant, "a", [{"mu": 1}, {"mu": 2}])) == 2
    with pytest.raises(InputError, match="no values were given for v"):
        simulate_at(instant, "b", {"mu": means})


def test_a_file_that_the_options_name_is_watched_unless_the_plugin_writes_it(project):
    project.edit("abclocal.yaml", "pause: 0.004", "pause: 0, rates: rates.txt, log: log.txt")
    project.edit(
        "plugin.py", "order=1):", "order=1, *, rates, log):\n    open(log, 'a').write('.')"
    )
    for name in ("rates.txt", "log.txt"):
        project.write(name, "1")
    simulate(n_simulations=5, jobs=1)
    simulate(n_simulations=6, jobs=1)
    project.write("rates.txt", "2")
    with pytest.raises(InputError, match=r"rates\.txt has changed"):
        simulate(n_simulations=7, jobs=1)
