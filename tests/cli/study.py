"""A small study, and running commands on it."""

from pathlib import Path

from click.testing import CliRunner

from abcrf_local.cli import main

CONFIG = """
n_simulations: 900
simulator: model.py:simulate
priors: {mean: {uniform: [-2, 2]}}
models: {narrow: {priors: {sd: 1}}, wide: {priors: {sd: {log_uniform: [1.5, 3]}}}}
fit: {n_trees: 30}
"""
PLUGIN = """
from lib.sizes import SIZE

def simulate(parameters, rng):
    x = rng.normal(parameters["mean"], parameters["sd"], SIZE)
    return {"average": x.mean(), "spread": x.std(), "top": x.max()}
"""


def run(line, status=0, **options):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))
