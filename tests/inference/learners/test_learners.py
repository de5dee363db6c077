"""Each learner alone against an outside oracle, since stacking would hide a broken one."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from scipy.stats import norm
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

from abcrf_local.forest.binning import bin_columns
from abcrf_local.inference import goodness_of_fit
from abcrf_local.inference.learners import linear, screening
from abcrf_local.inference.learners.classifiers import LogitLearner, NetworkLearner
from abcrf_local.inference.learners.cross_fitting import cross_predict, stratified_folds
from abcrf_local.inference.learners.forest import ForestLearner
from abcrf_local.inference.learners.interface import Points, Task
from abcrf_local.inference.learners.logit import fit_sparse_logit
from abcrf_local.inference.learners.probabilities import one_hot
from abcrf_local.inference.learners.stacking import cross_stack
from abcrf_local.inference.standardizer import fit_standardizer

N = 3000
X = np.random.default_rng(0).normal(size=(N, 8)).astype(np.float32)
SCORES = np.column_stack([2 * X[:, 0], X[:, 1] ** 2 - 1, X[:, 2] - X[:, 0]])


def drawn(scores):
    return (scores + np.random.default_rng(1).gumbel(size=scores.shape)).argmax(1).astype(np.int32)


LABELS = drawn(SCORES)
FOLDS = stratified_folds(LABELS, np.arange(N), np.random.default_rng(2))


def test_standardizer():
    raw = np.column_stack([5 + 3 * X[:, 0], np.exp(2 * X[:, 1])]).astype(float)
    expected = StandardScaler().fit_transform(X[:, :2])
    np.testing.assert_allclose(fit_standardizer([*raw.T])([*raw.T]), expected, atol=0.03)


def test_discriminant():
    oracle = LinearDiscriminantAnalysis(priors=[1 / 3] * 3).fit(X, LABELS).predict_proba(X)
    found = softmax(linear.fit_discriminant(X, one_hot(LABELS, 3))(X), axis=1)
    assert abs(found - oracle).mean() < 0.005


def test_ridge_and_principal_axes():
    oracle = LinearRegression().fit(X[:, :2], SCORES).predict(X[:, :2])
    np.testing.assert_allclose(linear.fit_ridge(X, SCORES, np.arange(2))(X), oracle, atol=1e-3)
    found = linear.principal_axes(SCORES, 2)(SCORES)
    np.testing.assert_allclose(abs(found), abs(PCA(2).fit_transform(SCORES)), atol=1e-3)


def test_the_logit_finds_the_true_terms_and_their_weights():
    logit = fit_sparse_logit(X, one_hot(LABELS, 3), np.arange(8))
    terms = np.column_stack([X[:, 0], X[:, 1] ** 2, X[:, 2]])
    oracle = LogisticRegression(C=1e6).fit(terms, LABELS).predict_proba(terms)
    assert abs(np.exp(logit(X)) - oracle).mean() < 0.01
    assert len(logit.columns) <= 8  # of 16


def test_screening_keeps_means_spreads_and_products_but_not_noise():
    found = screening.informative(X, one_hot(LABELS, 3), 400)
    assert sorted(found) == [0, 1, 2]
    residuals = (X[:, 5] * X[:, 6] + np.random.default_rng(3).normal(size=N))[:, None]
    assert screening.with_interacting(X, residuals, found).tolist() == [0, 1, 2, 5, 6]


def test_the_network_learns_what_the_logit_cannot_and_keeps_what_it_can():
    scores = SCORES + np.outer(X[:, 3] * X[:, 4], [2, 0, -2])
    task = Task(np.arange(N), X, drawn(scores), X[:, :0], FOLDS, np.random.default_rng(4), 1)

    def gap(learners):
        return abs(np.exp(cross_predict(learners, X, FOLDS)) - softmax(scores, axis=1)).mean()

    assert gap(NetworkLearner.fit(task).folds) < 0.06 < 0.1 < gap(LogitLearner.fit(task).folds)


def test_the_forest():
    (training, held_out), codes = FOLDS[0], bin_columns(X.T).codes
    forest = ForestLearner(np.arange(N), LABELS, [training], [np.empty(0, int)], [1], 200)
    ratios = forest.log_ratios(0, Points(X, codes, codes), held_out, np.zeros(3))
    shares = (np.exp(ratios) - 0.03) * np.bincount(LABELS) / N
    oracle = RandomForestClassifier(200, min_samples_split=6, random_state=1)
    oracle.fit(X[training], LABELS[training])
    assert abs(shares - oracle.predict_proba(X[held_out])).mean() < 0.035


def test_stacking_finds_the_weights_of_least_log_loss():
    parts = {"half": SCORES / 2, "noise": X[:, 5:], "backwards": -SCORES * (X[:, 4:5] > 0)}
    frequencies = np.bincount(LABELS) / N
    parts["half"] = parts["half"] - np.log(frequencies) / 2

    def loss(weights):
        scores = np.log(frequencies) + np.tensordot(weights, [*parts.values()], 1)
        return -log_softmax(scores, axis=1)[np.arange(N), LABELS].sum()

    oracle = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    stacking, held_out = cross_stack(parts, LABELS, np.arange(N), frequencies, {"half": 1}, FOLDS)
    assert stacking.weights == pytest.approx(dict(zip(parts, oracle, strict=True)), abs=0.05)
    assert abs(np.exp(held_out) - softmax(SCORES, axis=1)).mean() < 0.02


@pytest.mark.parametrize("seed", range(8))
def test_the_screening_of_products_agrees_with_testing_every_pair(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(N, 30)) + rng.normal(size=(N, 1)) * (seed % 2)
    values[:, 20:] = values[:, 20:] > 1.5  # rare flags
    values = StandardScaler().fit_transform(values).astype(np.float32)
    effects = np.linspace(0.03, 0.15, 10) * values[:, :10] * values[:, 15:25]
    residuals = effects.sum(axis=1) + rng.normal(size=N)
    factors = np.column_stack([values.clip(-4, 4), np.ones(N)])
    terms = np.einsum("r,ri,rj->ijr", residuals - residuals.mean(), factors[:, 3:30], factors)
    z_scores = abs(terms.sum(axis=2)) / np.linalg.norm(terms, axis=2)
    expected = 3 + np.flatnonzero(z_scores.max(axis=1) > norm.isf(0.025 / z_scores.size))
    assert len(expected)
    found = screening.with_interacting(values, residuals[:, None], np.arange(3))
    assert found.tolist() == [0, 1, 2, *expected]


def test_a_full_screening_tests_only_the_statistics_that_say_something_new():
    rng = np.random.default_rng(6)
    known, lone = rng.normal(size=(N, 30)), rng.normal(size=(N, 2))
    echoes = known[:, :2] + rng.normal(0, 0.1, (N, 2))
    values = np.hstack([known, echoes, lone], dtype=np.float32)
    residuals = (known[:, 0] * known[:, 1] + lone[:, 0] * lone[:, 1])[:, None]
    for is_full, expected in ((False, [30, 31, 32, 33]), (True, [32, 33])):
        found = screening.with_interacting(values, residuals, np.arange(30), is_full)
        assert found[30:].tolist() == expected


def correlated(n_rows, n_statistics):
    rng = np.random.default_rng(5)
    shared = rng.normal(size=(n_rows, 3)) * [3, 2, 1] @ rng.normal(0, 0.3, (3, n_statistics))
    return (shared + rng.normal(0, 0.2, shared.shape)).astype(np.float32)


@pytest.mark.parametrize("n_statistics", [8, 450])
def test_pooled_sums_give_each_fold_the_discriminant_of_its_own_rows(n_statistics):
    values, onehot = correlated(N, n_statistics), one_hot(LABELS, 3)
    values[:, :3] += 0.2 * onehot
    found = linear.cross_fit_discriminants(values, onehot, [each.held_out for each in FOLDS], 2)
    for learner, fold in zip(found, FOLDS, strict=True):
        alone = linear.fit_discriminant(values[fold.training], onehot[fold.training])
        np.testing.assert_allclose(learner(values), alone(values), atol=0.01)


def test_the_first_principal_axes_of_a_wide_table():
    values = correlated(600, 500)
    expected = PCA(2, svd_solver="full").fit_transform(values)
    found = linear.principal_axes(values, 2)(values)
    np.testing.assert_allclose(abs(found), abs(expected), atol=0.01)


@pytest.mark.parametrize("shape", [(60, 6), (30, 30), (20, 70)])
def test_a_cloud_measures_mahalanobis_distances(shape):
    n_rows, n_statistics = shape
    rows, points = np.split(correlated(n_rows + 9, n_statistics), [n_rows])
    ridge = 1e-4 + 0.1 * min(n_statistics / n_rows, 2) ** 2
    precision = np.linalg.inv(np.cov(rows.T, bias=True) + ridge * np.eye(n_statistics))
    nearest = cdist(points, rows, "mahalanobis", VI=precision).min(axis=1)
    cloud = goodness_of_fit._fit_cloud(rows)
    np.testing.assert_allclose(cloud.scores(points)[:, 0], np.log(0.25 + nearest), atol=1e-3)
    deviation = points[0] - rows.mean(axis=0)
    given_others = precision @ deviation / np.sqrt(np.diag(precision))
    np.testing.assert_allclose(cloud.precision.given_others(deviation), given_others, atol=1e-3)
