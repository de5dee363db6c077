"""Weights against plain loops over rows and trees."""

import numpy as np
import pytest

from abcrf_local.forest import proximity
from abcrf_local.forest.binning import bin_columns
from abcrf_local.forest.discretising import discretise
from abcrf_local.forest.grower import END, LEFT, START, STATISTIC, THRESHOLD
from abcrf_local.forest.tally import path_uses
from abcrf_local.forest.trees import ForestSpec, Queries
from abcrf_local.inference.choice.methods import accuracy_weights, dynamic_weights

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3)) * [1, 100, 1e-6]
LABELS = (X[:, 0] + rng.normal(size=120) > 0).astype(np.int32)
BINNED = bin_columns(X.T)
SPEC = ForestSpec(BINNED.codes, 3, LABELS, 2, min_split=10)
TREES = [SPEC.tree(number, Queries.new(BINNED.codes)) for number in range(12)]
QUERY = Queries.new(BINNED.codes[:, [5]])


def path(tree, row):
    nodes = [0]
    while (node := tree.nodes[nodes[-1]])[LEFT] >= 0:
        nodes.append(node[LEFT] + (BINNED.codes[node[STATISTIC], row] > node[THRESHOLD]))
    return nodes


@pytest.mark.parametrize("alpha", [1, 0.3])
def test_kernel_weights(alpha):
    gaps = abs(X - X[5])
    expected = np.exp(-((gaps / np.quantile(gaps, alpha, axis=0)) ** 2) / 2).prod(axis=1)
    found = proximity.kernel_weights(BINNED, QUERY.codes[:, 0], alpha, [])
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-60)


def test_kernel_weights_never_all_vanish():
    found = proximity.kernel_weights(BINNED, QUERY.codes[:, 0], 1e-9, [5])
    assert found.max() == 1
    assert found.argmax() != 5
    assert found.min() > 0


def test_distances():
    scales = np.median(abs(X - np.median(X, axis=0)), axis=0)
    found = proximity.squared_distances(
        BINNED, QUERY.codes[:, 0], proximity.deviation_scales(BINNED)
    )
    np.testing.assert_allclose(found, (((X - X[5]) / scales) ** 2).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize("judged", [False, True])
def test_leaf_mates(judged):
    expected = [
        sum(path(tree, row)[-1] == path(tree, 5)[-1] for tree in TREES) for row in range(120)
    ]
    assert (
        proximity.LeafMates(SPEC, QUERY, np.arange(120), 12, judged, 2).counts(0).tolist()
        == expected
    )


def test_path_uses():
    used = [tree.nodes[node, STATISTIC] for tree in TREES for node in path(tree, 5)[:-1]]
    assert path_uses(SPEC, QUERY, 12)[0].tolist() == np.bincount(used, minlength=3).tolist()


def test_margins_and_tree_weights():
    mates = proximity.LeafMates(SPEC, QUERY, np.arange(120), 12, True, 1)
    counts, kernel = mates.counts(0), rng.random(120)
    nearest = sorted(range(120), key=lambda row: -counts[row])[:25]
    dynamic, accuracy = [], []
    for tree, margins in zip(TREES, mates.margins, strict=True):
        out = [row for row in range(120) if tree.weights[row] == 0]
        assert np.flatnonzero(margins).tolist() == out
        for row in out:
            leaf = tree.nodes[path(tree, row)[-1]]
            rows = tree.rows[leaf[START] : leaf[END]]
            lead = tree.weights[rows] @ np.where(LABELS[rows] == LABELS[row], 1, -1)
            assert lead * margins[row] >= 0
        near = [row for row in out if row in nearest]
        dynamic.append(np.average(margins[near], weights=(counts[near] / 12) ** 3))
        accuracy.append(np.average(margins[out] > 0, weights=kernel[out]))
    np.testing.assert_allclose(
        dynamic_weights(mates.margins, counts, 25), np.add(dynamic, abs(min(dynamic))), atol=1e-5
    )
    np.testing.assert_allclose(accuracy_weights(mates.margins, kernel), accuracy, atol=1e-5)


def test_discretisation_cuts_signal_and_not_noise():
    codes = np.arange(600, dtype=np.uint16)
    assert discretise(codes, ((codes >= 200) & (codes < 450)).astype(np.int32), 2).tolist() == [
        200,
        450,
    ]
    assert len(discretise(codes, np.random.default_rng(1).integers(2, size=600), 2)) == 0
