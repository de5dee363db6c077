"""Parameter posteriors against a conjugate model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import gamma

import abcrf_local
from benchmarks.problems import as_observations, as_table


@pytest.fixture(scope="module")
def table():
    """rate ~ Gamma(3), seen through the sum of 20 Poisson counts; idle parameters beside it."""
    rng, n = np.random.default_rng(0), 4000
    rate = rng.gamma(3, size=n)
    statistics = np.column_stack([rng.poisson(20 * rate), rng.normal(size=(n, 3))])
    parameters = np.column_stack(
        [rate, 10 ** rng.uniform(-3, 0, n), np.full(n, 5.0), np.full(n, np.nan)]
    )
    return replace(
        as_table(np.zeros(n, int), statistics),
        parameter_names=("rate", "idle", "fixed", "absent"),
        parameters=parameters,
    )


def estimate(table, sums, **options):
    observed = as_observations(np.array([[total, 0, 0, 0] for total in sums]))
    return abcrf_local.estimate(observed, table, out=None, n_trees=100, jobs=1, **options).to_json()


@pytest.mark.parametrize(
    ("method", "keep", "tolerance"), [("adjusted", None, 0.35), ("forest", ["s1"], 0.6)]
)
def test_the_conjugate_posterior(table, method, keep, tolerance):
    """Raynal's forest is spared the noise, which it does not select away."""
    sums = [15, 50, 110]
    result = estimate(table, sums, parameters=["rate"], method=method, keep=keep)
    for total, observation in zip(sums, result["observations"], strict=True):
        exact, found = gamma(3 + total, scale=1 / 21), observation["parameters"]["rate"]
        expected = {
            "mean": exact.mean(),
            "median": exact.median(),
            "sd": exact.std(),
            "q05": exact.ppf(0.05),
            "q95": exact.ppf(0.95),
        }
        assert found == pytest.approx(expected, abs=tolerance * exact.std())
    # Raynal's leaves hold only the few rows with the very same sum, so they cover a little less.
    assert result["held_out"]["rate"]["coverage"] == pytest.approx(
        0.9, abs=0.04 if keep is None else 0.07
    )


def test_bounds_scale_constants_and_ignorance(table):
    result = estimate(table, [50, 100_000], quantiles=(0.001, 0.975))
    usual, far = result["observations"]
    assert list(usual["parameters"]) == ["rate", "idle", "fixed"]
    idle = usual["parameters"]["idle"]
    assert 1e-3 <= idle["q00.1"] < idle["q97.5"] <= 1
    assert np.log10(idle["median"]) == pytest.approx(-1.5, abs=0.3)
    assert usual["parameters"]["fixed"]["mean"] == 5
    (warning,) = result["warnings"]
    assert "nothing about idle:" in warning["message"]
    assert [warning["code"] for warning in far["warnings"]] == ["outside-simulations"]
    assert far["parameters"]["rate"]["q95"] <= table.parameters[:, 0].max()


def test_expressions(table):
    found = estimate(table, [50], parameters=["fixed / rate"])["observations"][0]["parameters"]
    assert found["fixed / rate"]["median"] == pytest.approx(
        5 / gamma(53, scale=1 / 21).median(), rel=0.04
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": ["absent"]}, "unknown parameter 'absent'"),
        ({"parameters": ["rate / (fixed - 5)"]}, "undefined or infinite"),
        ({"model": "2"}, "unknown model '2'"),
        ({"quantiles": (95,)}, "between 0 and 1"),
        ({"n_predictive": 200}, "need the config"),
    ],
)
def test_bad_requests_are_explained(table, options, message):
    with pytest.raises(abcrf_local.InputError, match=message):
        estimate(table, [50], **options)
