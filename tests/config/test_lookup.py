import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from abcrf_local import InputError, simulate
from abcrf_local.tables.store import read_table

INSTALLED = """
from abcrf_local import Prior, Simulator

class Two(Prior):
    def draw(self, rng, size):
        return [2] * size

class Echo(Simulator):
    statistic_names = ["echo"]

    def simulate(self, parameters, rng):
        print("chatter")
        return [parameters["x"] * self.options["times"]]
"""


def test_the_example_plugins_draw_from_their_laws(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples/plugin", tmp_path / "example")
    table = read_table(
        simulate(folder / "abclocal.yaml", n_simulations=3000, out=tmp_path / "t.h5")
    )
    rates, sums = table.parameters[table.labels == 0, 0], table.statistics[table.labels == 0, 0]
    assert stats.kstest(rates, "expon").pvalue > 1e-3
    assert stats.kstest(sums * rates, stats.gamma(20).cdf).pvalue > 1e-3


def test_entry_points(tmp_path, monkeypatch, capfd):
    (tmp_path / "echo_plugin.py").write_text(INSTALLED)
    (record := tmp_path / "echo_plugin-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: echo-plugin\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[abclocal.simulators]\necho = echo_plugin:Echo\n[abclocal.priors]\ntwo = echo_plugin:Two\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = {"simulator": "echo", "options": {"times": 3}, "priors": {"x": {"two": None}}}
    outcome = simulate({"models": {"a": model}}, n_simulations=4, out=tmp_path / "t.h5", jobs=1)
    np.testing.assert_array_equal(read_table(outcome).statistics, np.full((4, 1), 6))
    assert capfd.readouterr().out == ""


def test_a_broken_file_is_reported_with_its_line(tmp_path):
    (tmp_path / "broken.py").write_text("\nimport no_such_module\n")
    with pytest.raises(InputError, match=r"no_such_module.*broken.py, line 2"):
        simulate({"models": {"a": {"simulator": f"{tmp_path}/broken.py:f"}}}, out=tmp_path / "t.h5")
