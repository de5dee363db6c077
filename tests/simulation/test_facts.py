"""What a row drew besides its parameters stays with that row."""

import numpy as np
import pytest

import abcrf_local
from abcrf_local.errors import AbclocalError
from abcrf_local.tables.selection import joined, select, take_rows

PLUGIN = """
import os
from abcrf_local import Simulator

class Model(Simulator):
    def meet(self, others):
        self.n_others = len(others)
        self.fact_names = ["others", f"twice_{self.context.model}"]

    def simulate(self, parameters, rng):
        assert parameters["mu"] < 0.9 or not os.path.exists("broken" + "_now")
        return {"x": rng.normal(parameters["mu"])}

    def simulate_row(self, parameters, rng):
        statistics = self.simulate(parameters, rng)
        return statistics, [self.n_others, 2 * statistics["x"]]
"""
CONFIG = {
    "simulator": "plugin.py:Model",
    "n_simulations": 200,
    "priors": {"mu": {"uniform": [0, 1]}},
    "models": {"a": None, "b": None},
}


def assert_facts_fit(table):
    assert table.fact_names == ("others", "twice_a", "twice_b")
    x = table.statistics[:, 0]
    own = [np.where(table.labels == label, 2 * x, np.nan) for label in (0, 1)]
    np.testing.assert_array_equal(table.facts, np.float32([1 + 0 * x, *own]).T)


def test_facts_follow_their_rows(project):
    project.write("plugin.py", PLUGIN)
    abcrf_local.simulate(CONFIG, n_simulations=3, jobs=1)
    project.write("broken_now", "")
    with pytest.raises(AbclocalError, match="rows are kept"):
        abcrf_local.simulate(CONFIG, jobs=1)
    abcrf_local.simulate(CONFIG, jobs=1, on_failure="missing")
    assert_facts_fit(table := abcrf_local.read_table("reference.h5"))
    assert np.isnan(table.statistics).any()

    shards = [
        abcrf_local.simulate(CONFIG, jobs=1, shard=(i, 2), on_failure="missing") for i in (1, 2)
    ]
    abcrf_local.merge([each.path for each in shards], out="merged.h5")
    np.testing.assert_array_equal(abcrf_local.read_table("merged.h5").facts, table.facts)

    abcrf_local.fit(axes="none", n_trees=10, rows=150)
    assert_facts_fit(abcrf_local.read_fit("fit.h5").table)
    assert_facts_fit(joined([select(table, rows=7), take_rows(table, slice(50, 60))]))

    at = abcrf_local.simulate_at(CONFIG, "a", {"mu": [0.1]}, jobs=1)
    assert at.facts.shape == (1, 0) and np.isnan(joined([at, table]).facts[0]).all()
