import logging
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

from abcrf_local.tables.store import read_table

PLUGIN = """
import os, time

def model(parameters, rng, pause=0, order=1):
    mu = parameters["mu"]
    if mu > 0.98:
        exec(os.environ.get("MISBEHAVE", ""))
    if pause:
        time.sleep(pause * float(os.environ.get("SLOW", 0)))
    values = rng.normal(mu, 1, 5)
    return dict([("mean", values.mean()), ("spread", values.std())][::order])
"""
CONFIG = """
simulator: plugin.py:model
n_simulations: 600
options: {pause: 0.004}
priors:
  mu: {uniform: [0, 1]}
models:
  a:
  b:
    weight: 2
    options: {order: -1}
    priors: {extra: {integer: [1, 5]}}
"""


class Project:
    """A working folder with a config and a plugin, which environment variables can spoil."""

    def write(self, name, text):
        Path(name).write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        text = Path(name).read_text()
        assert old in text
        Path(name).write_text(text.replace(old, new))

    def start(self, *arguments, env=None, **options):
        command = [Path(sys.executable).with_name("abclocal"), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)

    def journal_bytes(self):
        return sum(file.stat().st_size for file in Path().glob("*.unfinished/*.rows"))

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    def assert_same(self, path, other_path):
        table, other = read_table(path), read_table(other_path)
        for name in ("models", "statistic_names", "parameter_names", "model_prior", "metadata"):
            assert getattr(table, name) == getattr(other, name)
        for name in ("labels", "parameters", "statistics", "indices"):
            np.testing.assert_array_equal(getattr(table, name), getattr(other, name))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project()
    project.write("plugin.py", PLUGIN)
    project.write("abclocal.yaml", CONFIG)
    return project


@pytest.fixture
def warnings(monkeypatch):
    """The warnings logged, whether or not a command has configured logging."""
    messages = []
    monkeypatch.setattr(logging.Logger, "warning", lambda _, message: messages.append(message))
    return messages


@pytest.fixture
def instant():
    """A config that is simulated without worker processes."""
    return {
        "simulator": "gaussian",
        "n_simulations": 50,
        "priors": {"mu": {"uniform": [0, 1]}, "v": {"log_uniform": [0.1, 10]}},
        "conditions": ["v > mu"],
        "models": {
            "a": {"options": {"means": ["mu", 0]}},
            "b": {"weight": 3, "options": {"means": ["mu", 1], "variances": ["v", 1]}},
        },
    }
