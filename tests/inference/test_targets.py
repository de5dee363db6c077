"""Targets other than the models, against exact posteriors."""

import h5py
import numpy as np
import pytest
from scipy.special import expit, logit

from abcrf_local import fit_file
from abcrf_local.errors import InputError
from abcrf_local.forest.binning import bin_columns
from abcrf_local.inference.learners.classifiers import (
    ALL_LEARNERS,
    DiscriminantLearner,
    LogitLearner,
)
from abcrf_local.inference.learners.interface import Points
from abcrf_local.inference.targets import NO_LABEL, Target, learn_target

N, RATE = 3000, 0.2
RNG = np.random.default_rng(0)
OCCURRED = (RNG.random(N) < RATE).astype(int)
X = RNG.normal(np.outer(OCCURRED, [2, 0, 0])).astype(np.float32)
LABELS = np.where(np.arange(N) % 3, OCCURRED, NO_LABEL)
X[LABELS == NO_LABEL, 0] *= -1  # these rows would mislead any learner that used them
EVENT = Target("bottleneck", ["no", "yes"], LABELS, np.array([0.5, 0.5]))
BINNED = bin_columns(X.T)
TABLE = Points(X, BINNED.codes, BINNED.codes)
NEW = np.outer(np.linspace(-1, 3, 9), [1, 0, 0]).astype(np.float32)
POINTS = Points(NEW, BINNED.encode(NEW.T), BINNED.codes)


def learned(learners, target=EVENT, table=TABLE, clusters=None):
    clusters = np.arange(N) if clusters is None else clusters
    return learn_target(target, table, clusters, np.random.default_rng(1), learners=learners)


@pytest.mark.parametrize("learners", [(DiscriminantLearner, LogitLearner), ALL_LEARNERS])
def test_a_column_with_gaps_is_learned_under_its_own_prior(learners):
    predictor, out_of_fold = learned(learners)
    has_label = LABELS != NO_LABEL
    assert np.isnan(out_of_fold[~has_label]).all()
    exact = expit(2 * X[has_label, 0] - 2 + logit(RATE))
    assert abs(np.exp(out_of_fold[has_label, 1]) - exact).mean() < 0.02
    # With 400 rows of the rarer class, the log odds have a standard error of about 0.1.
    found = predictor.posterior(predictor(POINTS).values)[:, 1]
    assert found == pytest.approx(expit(2 * NEW[:, 0] - 2), abs=3 * 0.1 / 4)


@pytest.mark.parametrize("learner", ALL_LEARNERS)
def test_each_learner_serves_alone_and_can_be_stored(learner, tmp_path):
    predictor, arrays = learned([learner])[0], []
    before = predictor(POINTS).values
    assert np.exp(before[0, 1]) < 0.1 < 0.6 < np.exp(before[-1, 1])
    flat = fit_file._flatten(predictor, arrays)
    with h5py.File(tmp_path / "cache.h5", "w") as cache:
        cache.update({str(number): array for number, array in enumerate(arrays)})
        restored = fit_file._restore(flat, type(predictor), cache)
    np.testing.assert_array_equal(restored(POINTS).values, before)


def test_copies_of_a_row_are_held_out_together():
    clusters = np.arange(N) // 10
    noise, labels = X[clusters, 1:], np.random.default_rng(2).integers(2, size=N)[clusters]
    codes = bin_columns(noise.T).codes
    target = Target("coin", ["heads", "tails"], labels, EVENT.prior)
    _, out_of_fold = learned(ALL_LEARNERS[-1:], target, Points(noise, codes, codes), clusters)
    assert np.mean(out_of_fold.argmax(axis=1) == labels) < 0.5 + 3 * 0.5 / np.sqrt(N / 10)


def test_a_class_without_rows_is_refused():
    never = Target("founder event", ["no", "yes"], np.zeros(N, int), EVENT.prior)
    with pytest.raises(InputError, match="founder event: 'yes' has 0 rows"):
        learned((DiscriminantLearner, LogitLearner), never)
