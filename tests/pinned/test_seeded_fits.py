"""Seeded fits answer as they did before. A deliberate change to a learner rewrites these."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import abcrf_local
from tests.truth.problems import as_observations, as_table, skewed

ANSWERS = json.loads(Path(__file__).with_name("seeded_fits.json").read_text())
LABELS, STATISTICS, _ = skewed(np.random.default_rng(1), 906, False)
TABLE, OBSERVED = as_table(LABELS[:900], STATISTICS[:900]), as_observations(STATISTICS[900:])


def answers(case):
    command, method, *axes = case.split(":")
    if command == "estimate":
        noise = np.random.default_rng(2).normal(size=(900, 1))
        rate = np.log(TABLE.statistics[:, :1]) + noise
        table = replace(TABLE, parameter_names=("rate",), parameters=rate)
        found = abcrf_local.estimate(OBSERVED, table, model="1", method=method, out=None)
        return [each["parameters"]["rate"]["mean"] for each in found.to_json()["observations"]]
    options = {"method": method, "axes": axes[0], "n_trees": 30, "n_held_out": 300}
    fit = abcrf_local.fit(TABLE, out=None, **options)
    choice = abcrf_local.choose(OBSERVED, fit, out=None)
    return [fit.prior_error, *(each.posterior["1"] for each in choice.observations)]


@pytest.mark.parametrize("case", ANSWERS)
def test_seeded_answers_are_unchanged(case):
    # Another processor's BLAS rounds differently, which training and binning amplify.
    tolerance = 1e-4 if case.endswith(("none", "forest")) else 0.03
    assert answers(case) == pytest.approx(ANSWERS[case], abs=tolerance)
