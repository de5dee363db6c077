"""Probabilities against exact posteriors, and their honesty."""

import numpy as np
import pytest
from scipy.special import softmax

from abcrf_local import InputError, choose
from abcrf_local.inference.choice import training_set
from abcrf_local.inference.scores import score
from abcrf_local.settings import METHODS
from tests.truth.problems import as_observations, identical, interactions, thresholds

MEANS = np.array([[0, 0], [1.5, 0], [0, 1.5]])


def blobs(seed, counts):
    rng = np.random.default_rng(seed)
    labels = np.repeat(range(3), counts)
    return labels, np.hstack([rng.normal(MEANS[labels]), rng.random((len(labels), 2))])


def exact(points, prior=(1, 1, 1)):
    return softmax(np.log(prior) - ((points[:, None, :2] - MEANS) ** 2).sum(2) / 2, axis=1)


TRUTH, POINTS = blobs(99, [50] * 3)


def test_the_default_is_near_the_exact_posterior(answer):
    choice = answer(*blobs(0, [700] * 3), POINTS)
    found = choice.prediction
    assert abs(found.posterior - exact(POINTS)).mean() < 0.02
    assert np.mean((found.low <= exact(POINTS)) & (exact(POINTS) <= found.high)) > 0.85
    assert np.mean(found.high - found.low) < 5 * abs(found.posterior - exact(POINTS)).mean() + 0.02
    many = blobs(5, [20_000] * 3)
    assert choice.fit.prior_error == pytest.approx(
        np.mean(exact(many[1]).argmax(1) != many[0]), abs=0.03
    )


@pytest.mark.parametrize("method", METHODS)
def test_each_neighbourhood_alone_gives_a_posterior(answer, method):
    options = {
        "method": method,
        "axes": "none",
        "n_trees": 20,
        "n_held_out": 240,
        "n_neighbours": 200,
    }
    found = answer(*blobs(1, [400] * 3), POINTS, **options).prediction
    np.testing.assert_allclose(found.posterior.sum(1), 1)
    np.testing.assert_allclose(found.votes.sum(1), 20, rtol=1e-4)
    assert abs(found.posterior - exact(POINTS)).mean() < 0.1  # the prior alone is 0.24 away


def test_no_method_is_the_global_one_in_disguise(answer):
    options = {"axes": "none", "n_trees": 20, "n_held_out": 30, "n_neighbours": 50, "alpha": 0.5}
    table = blobs(2, [100] * 3)
    votes = {
        answer(*table, POINTS[::10], method=m, **options).prediction.votes.tobytes()
        for m in METHODS
    }
    assert len(votes) == len(METHODS) - 1  # local-logit's votes are the global forest's


@pytest.mark.parametrize("method", METHODS)
def test_held_out_rows_never_see_their_labels(answer, method):
    labels, statistics, _ = identical(np.random.default_rng(3), 300, False)
    fit = answer(
        labels, statistics[:, :6], statistics[:1, :6], method=method, axes="lda", n_trees=10
    ).fit
    assert fit.prior_error > 0.4


@pytest.mark.parametrize("options", [{}, {"method": "global", "axes": "lda"}])
def test_identical_models_among_much_noise(answer, options):
    labels, statistics, _ = identical(np.random.default_rng(4), 1100, False)
    result = answer(labels[:1000], statistics[:1000], statistics[1000:], **options)
    assert result.fit.prior_error == pytest.approx(0.5, abs=0.05)
    assert abs(result.prediction.posterior - 0.5).mean() < 0.05
    assert [warning["code"] for warning in result.to_json()["warnings"]] == ["indistinguishable"]


@pytest.mark.parametrize("options", [{}, {"method": "global", "axes": "none"}])
def test_row_counts_are_not_a_prior(answer, options):
    prior = np.array([0.2, 0.3, 0.5])
    choice = answer(*blobs(5, [2100, 700, 700]), POINTS, model_prior="0.2,0.3,0.5", **options)
    assert abs((choice.prediction.posterior - exact(POINTS, prior)).mean(0)).max() < 0.03
    labels, points = blobs(6, (prior * 50_000).astype(int))
    assert choice.fit.prior_error == pytest.approx(
        np.mean(exact(points, prior).argmax(1) != labels), abs=0.04
    )
    verdict = choice.observations[0]
    odds = verdict.posterior[verdict.model] / verdict.posterior["3"]
    assert verdict.bayes_factors["3"] == pytest.approx(odds * 0.5 / prior[int(verdict.model) - 1])


def test_groups_sum_their_models_under_the_prior(answer):
    table = blobs(7, [1500, 500, 500])
    choice = answer(*table, POINTS, groups="west=1,3;2", model_prior="1=1,2=1,3=1")
    assert choice.to_json()["model_prior"] == pytest.approx({"west": 2 / 3, "2": 1 / 3})
    assert abs(choice.prediction.posterior[:, 1] - exact(POINTS)[:, 1]).mean() < 0.03
    assert answer(*table, POINTS[:1], groups="1;3", axes="none").to_json()["n_rows"] == 2000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "1,2"}, "at least two"),
        ({"groups": "1;4"}, "unknown model '4'"),
        ({"groups": "1,2;2,3"}, "listed twice"),
        ({"model_prior": "1,2"}, "has 2 weights"),
        ({"model_prior": "1=1,2=1"}, "it names 1, 2"),
        ({"model_prior": "1,0,1"}, "weight of '2'"),
        ({"model_prior": "1,nan,1"}, "weight of '2'"),
        ({"method": "local"}, "unknown method"),
        ({"trees": 3}, "did you mean 'n_trees'"),
        ({"rows": 12}, "a fit needs 10"),
    ],
)
def test_bad_options_are_explained(answer, options, message):
    with pytest.raises(InputError, match=message):
        answer(*blobs(8, [30] * 3), POINTS, **options)


@pytest.mark.parametrize(("problem", "most"), [(interactions, 0.1), (thresholds, 0.06)])
def test_what_a_logit_cannot_see_is_still_found(answer, problem, most):
    labels, statistics, _ = problem(np.random.default_rng(9), 3000, False)
    found = answer(labels[:2500], statistics[:2500], statistics[2500:]).prediction
    assert np.mean(found.posterior.argmax(1) != labels[2500:]) < most


def test_far_beyond_the_simulations_nothing_is_certain(answer):
    verdicts = answer(
        *blobs(10, [300] * 3), np.array([[60, 0, 0.5, 0.5], [1e30, -1e30, 9, 9]])
    ).observations
    for verdict in verdicts:
        assert not verdict.supported
        assert max(verdict.posterior.values()) < 0.6


@pytest.mark.parametrize("method", ["local-logit", "local-split", "dynamic-voting"])
def test_results_depend_on_neither_jobs_nor_company(answer, method):
    table, options = blobs(11, [100] * 3), {"method": method, "n_trees": 25, "n_held_out": 60}
    one, three = (answer(*table, POINTS[:4], jobs=jobs, **options) for jobs in (1, 3))
    assert one.to_json() == three.to_json()
    alone = answer(*table, POINTS[2:3], jobs=2, **options)
    np.testing.assert_allclose(
        alone.prediction.posterior[0], one.prediction.posterior[2], atol=1e-4
    )


def test_many_observations_get_the_same_answers_in_any_number_of_threads(answer):
    table, (_, points) = blobs(11, [100] * 3), blobs(12, [700] * 3)
    one, three = (answer(*table, points, jobs=jobs, n_trees=10) for jobs in (1, 3))
    assert one.to_json() == three.to_json()
    last = answer(*table, points[-1:], n_trees=10).prediction
    for part in ("posterior", "low", "high", "votes"):
        found = getattr(three.prediction, part)[-1:]
        np.testing.assert_allclose(found, getattr(last, part), atol=1e-4)


def test_scores_by_hand():
    found = score(
        np.array([[0.8, 0.2], [0.8, 0.2], [0.4, 0.6]]),
        np.array([0, 1, 1]),
        np.array([0.5, 0.25, 0.25]),
    )
    assert found.error == 0.25
    assert found.log_loss == pytest.approx(-np.log([0.8, 0.8, 0.2, 0.6]).mean())
    assert found.calibration_error == pytest.approx(0.75 * (0.8 - 2 / 3) + 0.25 * 0.4)
    assert found.confusion.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize("prior", ["uniform", "10000,1"])
def test_separable_models_give_a_steady_answer_and_a_bound(answer, prior):
    labels = np.arange(2020) % 2
    x = np.random.default_rng(12).normal(10 * labels[:, None], size=(2020, 2))
    for verdict in answer(labels[:2000], x[:2000], x[2001::2], model_prior=prior).observations:
        assert verdict.model == "2"  # the least probability must not overturn the evidence
        if prior == "uniform":
            assert (verdict.warnings, verdict.lower_bounds) == ([], ["1"])
            assert verdict.interval["2"][0] > 0.99


@pytest.mark.parametrize("models", [["1,3"], ["[13]"], ["3", "1"]])
def test_models_are_chosen_by_list_or_pattern(answer, models):
    result = answer(*blobs(13, [40] * 3), POINTS[:1], models=models, axes="none").to_json()
    assert result["model_prior"] == {"1": 0.5, "3": 0.5}


def test_the_local_step_adds_no_noise_to_an_exact_fit(answer):
    """With one statistic, an out-of-bag axis would give a row's label away to the local forest."""
    rng, labels, points = np.random.default_rng(4), np.arange(4500) % 3, np.linspace(-2, 2, 40)
    statistics = rng.normal(rng.normal(np.array([-1, 1, 9])[labels]))
    found = answer(labels, statistics[:, None], points[:, None], n_trees=200).prediction
    assert abs(found.posterior[:, 1] - 1 / (1 + np.exp(-points))).max() < 0.04


def test_part_of_a_huge_table_votes_as_the_whole_would(answer, monkeypatch):
    whole = answer(*blobs(0, [1500, 1000, 500]), POINTS)
    monkeypatch.setattr(training_set, "MAX_DRAWS", 1000)
    part = choose(as_observations(POINTS), whole.fit, out=None, jobs=1).prediction
    assert not np.array_equal(part.votes, whole.prediction.votes)
    np.testing.assert_array_equal(part.posterior, whole.prediction.posterior)
    expected = exact(POINTS, (3, 2, 1))
    assert abs(part.votes / 50 - expected).mean() < 0.12
