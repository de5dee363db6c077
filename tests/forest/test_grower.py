"""The grower against a naive search over every statistic and cut."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from abcrf_local.forest import grower, reading
from abcrf_local.forest.binning import bin_columns
from abcrf_local.forest.grower import END, LEFT, START, STATISTIC, THRESHOLD
from abcrf_local.forest.tally import leaf_shares, tally
from abcrf_local.forest.trees import ForestSpec, Queries


def small_problem(seed, n=150, d=4, k=3):
    """Few enough distinct codes that buckets lose no cut."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(40, size=(d, n)).astype(np.uint16)
    labels = ((codes[0] // 15 + (rng.random(n) < 0.3)) % k).astype(np.int32)
    return rng, codes, labels


def impurity(responses, weights):
    """Gini's for one-hot responses; the variance for one column."""
    return weights @ ((responses - weights @ responses / weights.sum()) ** 2).sum(1) / weights.sum()


def gain(responses, weights, goes_left):
    children = sum(
        weights[side].sum() * impurity(responses[side], weights[side])
        for side in (goes_left, ~goes_left)
    )
    return impurity(responses, weights) - children / weights.sum()


def assert_every_split_is_best(tree, codes, score):
    splits = tree.nodes[tree.nodes[:, LEFT] >= 0]
    assert len(splits)
    for node in splits:
        rows = tree.rows[node[START] : node[END]]
        best = max(
            score(rows, j, cut) for j in range(len(codes)) for cut in np.unique(codes[j, rows])[:-1]
        )
        assert score(rows, node[STATISTIC], node[THRESHOLD]) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["gini", "weighted", "kernel", "regression"])
def test_splits_are_the_best_ones(kind, seed):
    rng, codes, labels = small_problem(seed)
    spec, responses, closeness = (
        ForestSpec(codes, seed, labels, 3, n_candidates=4),
        np.eye(3)[labels],
        np.ones((4, 40)),
    )
    if kind == "weighted":
        spec = replace(spec, row_weights=rng.exponential(size=150))
    elif kind == "kernel":
        closeness = rng.uniform(0.05, 1, (4, 40)).astype(np.float32)
        spec = replace(spec, rule=grower.KERNEL, closeness=closeness)
    elif kind == "regression":
        responses = (codes[1, :, None] / 20 + rng.normal(size=(150, 1))).astype(np.float32)
        spec = replace(spec, n_classes=0, targets=responses, min_split=8)
    tree = spec.tree(0, Queries.new(codes))

    def score(rows, j, cut):
        weights = tree.weights[rows] * closeness[j, codes[j, rows]]
        return gain(responses[rows], weights, codes[j, rows] <= cut)

    assert_every_split_is_best(tree, codes, score)


@pytest.mark.parametrize("seed", range(3))
def test_lazy_splits_leave_the_query_the_purest_balanced_child(seed):
    _, codes, labels = small_problem(seed)
    point = codes[:, :1]
    tree = ForestSpec(codes, seed, labels, 3, n_candidates=4, rule=grower.LAZY).tree(
        0, Queries.new(point)
    )

    def score(rows, j, cut):
        weights = tree.weights[rows] / np.bincount(labels[rows], tree.weights[rows])[labels[rows]]
        own = (codes[j, rows] <= cut) == (point[j, 0] <= cut)
        return -impurity(np.eye(3)[labels[rows[own]]], weights[own])

    assert_every_split_is_best(tree, codes, score)


def test_more_lazy_branches_find_leaves_with_larger_majorities():
    _, codes, labels = small_problem(0, n=600, d=8)
    queries = Queries.new(codes[:, :1])

    def majorities(n_branches):
        spec = ForestSpec(
            codes, 1, labels, 3, n_candidates=8, rule=grower.LAZY, n_branches=n_branches
        )
        return np.array([spec._majority_count(spec.tree(t, queries)) for t in range(40)])

    assert (majorities(4) >= majorities(1)).all()
    assert majorities(4).sum() > majorities(1).sum()


def test_a_branch_is_part_of_the_whole_tree():
    _, codes, labels = small_problem(3, n=500, d=9)
    spec, onehot = ForestSpec(codes, 5, labels, 3), np.eye(3, dtype=np.float32)[labels]
    whole = tally(spec, Queries.new(codes), [20], onehot, (1, 10))
    for row in (0, 77, 499):
        alone = tally(spec, Queries.new(codes[:, [row]]), [20], onehot, (1, 10))
        np.testing.assert_array_equal(alone.sums[0, 0], whole.sums[0, row])
    assert (
        len(spec.tree(0, Queries.new(codes[:, :1])).nodes)
        < len(spec.tree(0, Queries.new(codes)).nodes) / 4
    )


def test_rows_and_statistics_are_drawn_in_proportion():
    _, codes, labels = small_problem(4)
    row_pool, feature_pool = np.repeat(np.arange(100), [3] * 50 + [1] * 50), np.array([1, 1, 1, 2])
    spec = ForestSpec(
        codes, 1, labels, 3, row_pool=row_pool, feature_pool=feature_pool, n_candidates=1
    )
    trees = [spec.tree(t, Queries.new(codes[:, :1])) for t in range(600)]
    drawn = np.mean([tree.weights for tree in trees], axis=0)
    assert [drawn[:50].mean(), drawn[50:100].mean(), drawn[100:].sum()] == pytest.approx(
        [3, 1, 0], abs=0.04
    )
    roots = np.bincount([tree.nodes[0, STATISTIC] for tree in trees], minlength=4) / 600
    assert roots == pytest.approx([0, 0.75, 0.25, 0], abs=0.06)


def test_held_out_rows_meet_only_trees_that_did_not_draw_them():
    _, codes, labels = small_problem(5)
    tree = ForestSpec(codes, 1, labels, 3).tree(0, Queries.held_out(codes, np.arange(150)))
    np.testing.assert_array_equal(tree.leaves < 0, tree.weights > 0)
    out = np.flatnonzero(tree.leaves >= 0)
    np.testing.assert_array_equal(reading.descend(tree.nodes, codes, out), tree.leaves[out])


def test_tallies_equal_weighted_means_and_ignore_the_thread_count():
    rng, codes, labels = small_problem(6)
    spec, queries = ForestSpec(codes, 1, labels, 3, min_split=12), Queries.new(codes[:, :9])
    values = np.hstack([np.eye(3)[labels], rng.normal(size=(150, 2))]).astype(np.float32)
    one, three = (tally(spec, queries, [15, 47], values, jobs=jobs) for jobs in (1, 3))
    for first, second in zip(one, three, strict=True):
        np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(
        one.sums[1, :, 0], [*leaf_shares(spec, queries, 47)] @ values, atol=1e-4
    )
    assert one.votes.sum(axis=2).tolist() == [[15] * 9, [47] * 9]


def test_identical_rows_with_different_labels_end_in_a_fair_vote():
    codes, labels = np.zeros((2, 2), np.uint16), np.array([0, 1], np.int32)
    found = tally(
        ForestSpec(codes, 1, labels, 2),
        Queries.new(codes[:, :1]),
        [1000],
        np.eye(2, dtype=np.float32),
    )
    assert found.votes[0, 0] == pytest.approx([500, 500], abs=50)


def test_forests_match_scikit_learn():
    rng = np.random.default_rng(7)
    x = rng.normal(size=(3000, 9))
    target = x[:, 0] + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=3000)
    labels = np.digitize(target, [-0.5, 0.5]).astype(np.int32)
    binned = bin_columns(x[:1500].T)
    queries = Queries.new(binned.encode(x[1500:].T))

    onehot = np.eye(3, dtype=np.float32)[labels[:1500]]
    ours = tally(ForestSpec(binned.codes, 1, labels[:1500], 3), queries, [100], onehot).means()[
        0, :, 0
    ]
    theirs = (
        RandomForestClassifier(100, random_state=1)
        .fit(x[:1500], labels[:1500])
        .predict_proba(x[1500:])
    )
    assert abs(ours - theirs).mean() < 0.05  # two seeds of one forest differ by about 0.04
    errors = [np.mean(shares.argmax(1) != labels[1500:]) for shares in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], abs=0.02)

    values = target[:1500, None].astype(np.float32)
    ours = tally(ForestSpec(binned.codes, 1, targets=values), queries, [60], values).means().ravel()
    theirs = (
        RandomForestRegressor(60, max_features=3, random_state=1)
        .fit(x[:1500], target[:1500])
        .predict(x[1500:])
    )
    assert 0.85 < np.std(ours - target[1500:]) / np.std(theirs - target[1500:]) < 1.03


def test_binning_finds_a_thin_boundary_and_ignores_units():
    x = np.random.default_rng(8).random(40_000)
    labels = (abs(x - 0.3) < 0.002).astype(np.int32)
    binned = bin_columns([x[:20_000]])
    np.testing.assert_array_equal(bin_columns([x[:20_000] * 2.0**-40]).codes, binned.codes)
    onehot = np.eye(2, dtype=np.float32)[labels[:20_000]]
    found = tally(
        ForestSpec(binned.codes, 1, labels[:20_000], 2),
        Queries.new(binned.encode([x[20_000:]])),
        [9],
        onehot,
    )
    assert np.sum(found.votes[0].argmax(1) != labels[20_000:]) < 0.1 * labels[20_000:].sum()
