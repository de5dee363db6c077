"""Rows must not share their noise."""

import sys
from pathlib import Path

import pytest

from abcrf_local import InputError, simulate

PLUGIN = """
import random
import numpy as np
{top}

def model(parameters, rng):
    mu = parameters["mu"]
    {before}
    return dict(x={statistic})
"""
CONFIG = {
    "simulator": "plugin.py:model",
    "n_simulations": 12,
    "priors": {"mu": {"uniform": [0, 1]}},
    "models": {"a": None},
}
HIDDEN = "import functools; own = functools.cache(lambda: getattr(np.random, 'default_' 'rng')(1))"
CACHED = "import functools; sites = functools.cache(lambda: np.random.default_rng(1).random(9))"
TREE = "msprime.sim_ancestry(2, random_seed={}).max_root_time"


def write_plugin(project, top, before, statistic):
    project.write("plugin.py", PLUGIN.format(top=top, before=before, statistic=statistic))


@pytest.mark.parametrize(
    ("top", "before", "statistic"),
    [
        ("", "np.random.seed(42)", "np.random.normal(mu)"),
        ("", "random.seed(42)", "random.gauss(mu, 1), y=rng.normal()"),
        ("", "own = np.random.default_rng(42)", "own.normal(mu)"),
        ("", "own = np.random.RandomState(42)", "own.poisson(20 * mu)"),
        ("own = np.random.default_rng(42)", "", "own.normal(mu)"),
        ("own = random.Random(42)", "", "own.gauss(mu, 1) + rng.normal()"),
        (HIDDEN, "", "own().normal(mu)"),
        ("", "own = np.random.default_rng(42)", "own.normal(mu) + rng.normal()"),
        ("import msprime", "", f"{TREE.format(42)} + rng.normal()"),
        ("SEED = 7; tree = lambda random_seed: 1", "", "tree(random_seed=SEED) + rng.normal()"),
    ],
)
def test_a_fixed_seed_stops_any_shard(project, top, before, statistic):
    write_plugin(project, top, before, statistic)
    with pytest.raises(InputError, match=r"models\.a: .* share their noise"):
        simulate(CONFIG, shard="7/12", jobs=1)
    assert not list(Path().glob("reference*"))


@pytest.mark.parametrize(
    ("top", "statistic", "repeatable"),
    [
        ("# needs no seed", "2 * mu", True),
        ("", "round(3 * mu)", True),
        ("np.random.seed(42)", "np.random.binomial(1, mu / 100)", True),
        ("sites = np.random.default_rng(1).random(9)", "rng.normal(sites.sum())", True),
        ("def demo(): return model({}, np.random.default_rng(1))", "rng.normal(mu)", True),
        ("import msprime", TREE.format("int(rng.integers(1, 2**32))"), True),
        (CACHED, "rng.normal(sites().sum())", True),
        ("own = np.random.default_rng()", "own.normal(mu)", False),
    ],
)
def test_honest_simulators_run(project, warnings, top, statistic, repeatable):
    write_plugin(project, top, "", statistic)
    assert simulate(CONFIG, jobs=1).n_rows == 12
    assert ["cannot be repeated" in warning for warning in warnings] == [True] * (not repeatable)


def test_a_seed_that_is_a_parameter_can_be_declared(project):
    write_plugin(project, "", "np.random.seed(int(1e9 * mu))", "np.random.normal()")
    assert simulate(CONFIG | {"check_noise": False}, jobs=1).n_rows == 12


@pytest.mark.parametrize(
    ("code", "arguments", "stops"),
    [
        ("random.seed(1); x += random.gauss(0, 1)", [], True),
        ("random.seed(1); x += random.gauss(0, 1)", ["{seed}"], True),
        ("random.seed(sys.argv[2]); x = int(random.random() < x)", ["{seed}"], False),
        ("x *= 2", [], False),
    ],
)
def test_external_programs(project, code, arguments, stops):
    project.write("p.py", f"import random, sys; x = float(sys.argv[1]); {code}; print('x', x)")
    command = [sys.executable, "-S", "p.py", "{mu}", *arguments]
    config = CONFIG | {"simulator": "external", "options": {"command": command}}
    if stops:
        with pytest.raises(InputError, match="whatever the seed"):
            simulate(config, jobs=1)
    else:
        assert simulate(config, jobs=1).n_rows == 12
