"""With more statistics than rows, the learners answer alike without a matrix of all their pairs."""

import tracemalloc

import numpy as np
import pytest

from abcrf_local.inference.learners import linear, screening
from abcrf_local.inference.learners.probabilities import one_hot

N = 60


def wide_table(n_statistics, correlation=1.0):
    rng, labels = np.random.default_rng(0), np.arange(N) % 3
    shared = rng.normal(size=(N, 2)) * [2, 1] @ rng.normal(size=(2, n_statistics))
    values = rng.normal(size=shared.shape) + correlation * shared
    values += np.outer(labels, rng.normal(size=n_statistics))
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32), labels


def linear_answers(values, labels):
    onehot, parts = one_hot(labels, 3), np.array_split(np.arange(N), 4)
    fits = [
        *linear.cross_fit_discriminants(values, onehot, parts, 1),
        linear.fit_ridge(values, onehot, np.arange(values.shape[1])),
    ]
    return [fit(values) for fit in fits] + [abs(linear.principal_axes(values, 2)(values))]


@pytest.mark.parametrize("correlation", [0, 0.1, 1])
def test_the_matrix_of_the_rows_gives_what_that_of_the_statistics_does(correlation, monkeypatch):
    table = wide_table(500, correlation)
    found = linear_answers(*table)
    monkeypatch.setattr(linear, "_is_wide", lambda *_: False)
    for ours, expected in zip(found, linear_answers(*table), strict=True):
        assert ours == pytest.approx(expected, abs=1e-4 * float(abs(expected).max()))


def test_interactions_are_found_within_and_between_blocks():
    values = np.random.default_rng(1).choice(np.float32([-1, 1]), (400, 1000))
    residuals = values[:, [5]] * values[:, [990]] + values[:, [410]] * values[:, [420]]
    found = screening.with_interacting(values, residuals, np.array([0]))
    assert found.tolist() == [0, 5, 410, 420, 990]


def test_memory_stays_below_one_matrix_of_pairs():
    linear_answers(*wide_table(500))  # so that SciPy is loaded
    values, labels = wide_table(4000)
    tracemalloc.start()
    try:
        linear_answers(values, labels)
        screening.with_interacting(values, one_hot(labels, 3), np.array([0]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < values.itemsize * values.shape[1] ** 2 / 2
