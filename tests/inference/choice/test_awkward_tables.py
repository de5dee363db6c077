"""Tables on which tools of this kind have failed."""

import json

import numpy as np
import pytest
from scipy.stats import norm

from abcrf_local import InputError
from abcrf_local.settings import AXES, METHODS


def two_models(n=400, d=3, seed=0):
    labels = np.arange(n) % 2
    return labels, np.random.default_rng(seed).normal(labels[:, None], size=(n, d))


@pytest.mark.parametrize("options", [{}, {"method": "global", "axes": "lda"}])
def test_units_do_not_matter(answer, options):
    labels, x = two_models()
    x[:, 2] = np.exp(2 * x[:, 2])
    scaled = x * [2.0**-40, 2.0**30, 2.0**-25]
    plain, rescaled = (
        answer(labels, v[:400], v[:20], **options).prediction.posterior for v in (x, scaled)
    )
    np.testing.assert_allclose(plain, rescaled, atol=0.02)


@pytest.mark.parametrize("axes", AXES)
def test_constant_and_duplicated_columns(answer, axes):
    labels, x = two_models()
    x = np.column_stack([x, np.full(400, 7.0), x[:, 0], x[:, 0] - x[:, 1], labels])
    observed = x[:3].copy()
    observed[2, 3] = 8
    choice = answer(labels, x, observed, axes=axes)
    assert choice.to_json()["dropped_statistics"] == ["s4", "s5"]
    assert [verdict.model for verdict in choice.observations[:2]] == ["1", "2"]
    assert choice.fit.prior_error < 0.02
    assert [verdict.supported for verdict in choice.observations] == [True, True, False]
    assert choice.observations[2].goodness_of_fit.statistics == ["s4"]


@pytest.mark.parametrize("axes", AXES)
@pytest.mark.parametrize(("n", "d"), [(40, 200), (200, 1)])
def test_more_statistics_than_rows_or_just_one(answer, axes, n, d):
    labels, x = two_models(n + 1000, d)
    found = answer(labels[:n], x[:n], x[n:], axes=axes).prediction
    bayes_error = norm.cdf(-np.sqrt(d) / 2)
    assert np.mean(found.posterior.argmax(1) != labels[n:]) < bayes_error + 0.06


@pytest.mark.parametrize("method", METHODS)
def test_one_tree_and_tiny_bandwidths_give_finite_totals(answer, method):
    labels, x = two_models(60)
    result = answer(
        labels, x.round(), x[:2], method=method, axes="none", n_trees=1, alpha=1e-6
    ).to_json()
    json.dumps(result, allow_nan=False)
    assert np.sum(result["confusion"]) == 60
    for observation in result["observations"]:
        assert sum(observation["votes"].values()) == 1
        assert min(observation["posterior"].values()) > 0


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_being_undefined_is_evidence(answer, odd):
    rng = np.random.default_rng(1)
    labels, x = np.arange(4000) % 2, rng.normal(size=(4000, 2))
    x[rng.random(4000) < np.where(labels, 0.6, 0.2), 0] = odd
    found = answer(labels, x, np.array([[odd, 0], [0.1, 0]])).prediction
    assert found.posterior[:, 1] == pytest.approx([0.6 / 0.8, 0.4 / 1.2], abs=0.05)
    assert not found.placement.outside.any()


def test_an_undefined_value_that_no_simulation_has_is_refused(answer):
    with pytest.raises(InputError, match=r"s2 is missing.*--drop"):
        answer(*two_models(), np.array([[0, np.nan, 0]]), axes="none")


def test_a_table_of_constants_is_refused(answer):
    with pytest.raises(InputError, match="every statistic is constant"):
        answer(np.arange(40) % 2, np.ones((40, 2)), np.ones((1, 2)))


def test_a_failed_row_adds_one_flag(answer):
    labels, x = two_models()
    x[7] = np.nan
    assert answer(labels, x, x[:1], axes="none").fit.features.names[3:] == ["s1 is missing"]


def test_weights_follow_the_order_in_which_models_were_listed(answer):
    choice = answer(*two_models(), np.zeros((1, 3)), axes="none", models="2,1", model_prior="9,1")
    assert choice.to_json()["model_prior"] == pytest.approx({"2": 0.9, "1": 0.1})
