"""Lines and parabolas with Gaussian priors and noise, whose posteriors are known exactly."""

import json

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_normal

from tests.cli.study import run

FOCUS = "focus obs.txt -n 2400 -j 1"
CONFIG = """
n_simulations: 1500
simulator: model.py:Curve
priors: {a: {normal: [0, 3]}, b: {normal: [0, 3]}}
models:
  line: {priors: {c: 0, step: 0}}
  bent: {weight: 2, priors: {c: {normal: [0, 0.3]}, step: 0}}
  broken: {priors: {c: 0, step: {uniform: [2, 4]}}}
fit: {n_trees: 30}
"""
PLUGIN = """
import os
import json

import numpy as np
from abcrf_local import Simulator

class Curve(Simulator):
    instant, statistic_names, calls = True, ["y1", "y2", "y3", "y4", "y5"], 0

    def simulate(self, p, rng):
        Curve.calls += 1
        assert Curve.calls < int(os.environ.get("CURVE_FAILS_AT", 10**9))
        x = np.linspace(-1, 1, 5)
        means = p["a"] + p["b"] * x + p["c"] * x**2 + p["step"] * (x == 0.5)
        return rng.normal(means, float(os.environ.get("CURVE_NOISE", 0.1)))
"""
OBSERVED = np.array([-0.85, 0.02, 0.98, 2.08, 3.15])
DESIGN = np.linspace(-1, 1, 5)[:, None] ** np.arange(3)
PRIOR_SD = {"line": np.array([3, 3, 1e-9]), "bent": np.array([3, 3, 0.3])}


def result_of(line):
    return json.loads(run(f"{line} --json -q").stdout)


def write_study(folder, observed=OBSERVED):
    (folder / "abclocal.yaml").write_text(CONFIG)
    (folder / "model.py").write_text(PLUGIN)
    (folder / "obs.txt").write_text("y1 y2 y3 y4 y5\n" + " ".join(map(str, observed)) + "\n")
    return folder


def exact_bent(weight=2):
    """`broken` is twenty SD away."""
    evidences = [
        multivariate_normal.logpdf(OBSERVED, cov=DESIGN * sd**2 @ DESIGN.T + 0.01 * np.eye(5))
        for sd in PRIOR_SD.values()
    ]
    return softmax(evidences + np.log([1, weight]))[1]


def exact_parameters(model):
    """The posterior means and SD of a, b and c."""
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / 0.01 + np.diag(PRIOR_SD[model] ** -2.0))
    return covariance @ DESIGN.T @ OBSERVED / 0.01, np.sqrt(np.diag(covariance))
