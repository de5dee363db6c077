"""The forest methods. Each picks weights and a split rule, and tallies the neighbourhoods.

docs/methods.md defines them. A query that is a row of the table never meets its own cluster.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from abcrf_local.forest import grower, proximity
from abcrf_local.forest.discretising import discretise
from abcrf_local.forest.tally import Tally, path_uses, tally
from abcrf_local.forest.trees import MAX_DRAWS, ForestSpec, Queries, favouring
from abcrf_local.inference.choice.training_set import Forests
from abcrf_local.inference.learners.probabilities import one_hot
from abcrf_local.parallel.threads import ordered_map

FIRST_TREES = 100  # at most, in the forest that only prepares another's weights
_DYNAMIC_NEIGHBOURS = 3000
_LOGIT_DRAWS = 40_000  # per tree at most: on large tables the axes do nearly all the work
_RESIDUAL_LEAF = 5
_FAVOURED_TRIES = 20  # statistics per split at most, where most of those drawn are known to matter
_RESIDUAL_DRAWS = 0.7  # per row; about half the rows are then drawn


def standard(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    return forests.tally(forests.spec(), queries, tree_counts)


def local_logit(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    """A regression forest on what the global learners left unexplained."""
    n_statistics = len(forests.binned.codes)
    pool, n_tries = favouring(n_statistics, forests.favoured), isqrt(n_statistics)
    if len(pool) > 2 * n_statistics:
        n_tries = min(n_tries, _FAVOURED_TRIES)
    spec = forests.spec(
        1,
        n_classes=0,
        targets=np.ascontiguousarray(forests.residuals()),
        n_draws=min(round(_RESIDUAL_DRAWS * len(forests.labels)), _LOGIT_DRAWS),
        feature_pool=pool,
        n_candidates=forests.settings.n_candidates or n_tries,
        min_split=2 * _RESIDUAL_LEAF,
        min_leaf=_RESIDUAL_LEAF,
    )
    return forests.tally(spec, queries, tree_counts)


def standard_votes(forests: Forests, queries: Queries, n_trees: int) -> np.ndarray:
    """(queries, models): the votes on observations for `local_logit`, whose trees cannot vote."""
    voters = forests.for_votes()
    spec = voters.spec(n_draws=min(len(voters.labels), _LOGIT_DRAWS))
    onehot = one_hot(voters.labels, voters.n_models)
    return tally(spec, queries, [n_trees], onehot, jobs=forests.jobs).votes[0]


def local_split(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    def spec_for(query: int) -> ForestSpec:
        logs = proximity.log_kernel(forests.binned, queries.codes[:, query], forests.settings.alpha)
        return forests.spec(
            row_pool=forests.others(queries.rows[query]),
            rule=grower.KERNEL,
            closeness=np.exp(np.maximum(logs, -80)),
        )

    return forests.tally_each(queries, tree_counts, spec_for)


def _kernel_weights(forests: Forests, queries: Queries, query: int) -> np.ndarray:
    point, row = queries.codes[:, query], queries.rows[query]
    return proximity.kernel_weights(
        forests.binned, point, forests.settings.alpha, ~forests.is_other(row)
    )


def local_split_multi(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    def spec_for(query: int) -> ForestSpec:
        weights = _kernel_weights(forests, queries, query)
        return forests.spec(row_pool=forests.others(queries.rows[query]), row_weights=weights)

    return forests.tally_each(queries, tree_counts, spec_for)


def lazy(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    def tally_part(part: Queries) -> Tally:
        # The cuts depend on labels, so they are found without the rows about to be tested.
        rows = forests.proximity_rows()
        rows = rows[~np.isin(forests.clusters[rows], forests.clusters[part.rows[part.rows >= 0]])]
        labels, codes = forests.labels[rows], forests.binned.codes

        def find_cuts(column: np.ndarray) -> np.ndarray:
            return discretise(column[rows], labels, forests.n_models)

        cuts = list(ordered_map(find_cuts, list(codes), forests.jobs))

        def coarsen(fine: np.ndarray) -> np.ndarray:
            return np.array([*map(np.searchsorted, cuts, fine + 1)], np.uint16)

        spec = forests.spec(
            codes=coarsen(codes),
            feature_pool=np.flatnonzero([len(found) for found in cuts]),
            rule=grower.LAZY,
            n_branches=forests.settings.n_branches,
        )
        return forests.tally_each(
            Queries(coarsen(part.codes), part.rows),
            tree_counts,
            lambda query: replace(spec, row_pool=forests.others(part.rows[query])),
        )

    n_parts = min(4, len(queries.rows)) if queries.rows[0] >= 0 else 1
    order = np.argsort(forests.clusters[queries.rows], kind="stable")  # keeps clusters together
    found = Tally.joined(
        [tally_part(queries.take(part)) for part in np.array_split(order, n_parts)]
    )
    return Tally(*(array[:, np.argsort(order)] for array in found))


def local_individuals(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    settings, rows = forests.settings, forests.proximity_rows()
    first = forests.spec(1, n_candidates=len(forests.binned.codes), min_split=settings.min_node)
    n_trees = min(settings.n_trees, FIRST_TREES)
    mates = proximity.LeafMates(first, queries, rows, n_trees, False, forests.jobs)

    def spec_for(query: int) -> ForestSpec:
        row = queries.rows[query]
        row_pool = np.repeat(rows, mates.counts(query) * forests.is_other(row)[rows])
        row_pool = row_pool if len(row_pool) else forests.others(row)
        return forests.spec(row_pool=row_pool, n_draws=len(forests.labels))

    return forests.tally_each(queries, tree_counts, spec_for)


def nearest_neighbours(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    scales = proximity.deviation_scales(forests.binned)
    most = len(forests.labels) - np.bincount(forests.clusters).max()
    count = min(forests.settings.n_neighbours or 1000, most)
    # Ties fall at random: tables sorted by model would otherwise favour the first.
    shuffled = np.random.default_rng(forests.settings.seed).permutation(len(forests.labels))

    def spec_for(query: int) -> ForestSpec:
        distances = proximity.squared_distances(forests.binned, queries.codes[:, query], scales)
        rows = shuffled[forests.is_other(queries.rows[query])[shuffled]]
        return forests.spec(row_pool=rows[np.argpartition(distances[rows], count - 1)[:count]])

    return forests.tally_each(queries, tree_counts, spec_for)


def local_predictors(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    n_trees = min(forests.settings.n_trees, FIRST_TREES)
    uses = path_uses(forests.spec(1), queries, n_trees, jobs=forests.jobs).astype(int)

    def spec_for(query: int) -> ForestSpec:
        feature_pool = (
            np.repeat(np.arange(uses.shape[1]), uses[query]) if uses[query].any() else None
        )
        return forests.spec(row_pool=forests.others(queries.rows[query]), feature_pool=feature_pool)

    return forests.tally_each(queries, tree_counts, spec_for)


def _weighted_vote(
    forests: Forests,
    queries: Queries,
    tree_counts: Sequence[int],
    weigh: Callable[[proximity.LeafMates, int], np.ndarray],
) -> Tally:
    """The standard forest, with a weight per tree and query; the weights average one."""
    spec = forests.spec()
    mates = proximity.LeafMates(
        spec, queries, forests.proximity_rows(), tree_counts[-1], True, forests.jobs
    )

    def weights_for(query: int) -> np.ndarray:
        voting = mates.query_leaves[:, query] >= 0
        weights = weigh(mates, query) * voting
        best_first = np.argsort(-weights, kind="stable")
        weights[best_first[int(np.ceil(forests.settings.tree_share * voting.sum())) :]] = 0
        return weights * (voting.sum() / weights.sum()) if weights.any() else voting

    weights = list(ordered_map(weights_for, range(len(queries.rows)), forests.jobs))
    return forests.tally(spec, queries, tree_counts, np.array(weights, np.float32).T.copy())


def dynamic_weights(margins: np.ndarray, counts: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Each tree's mean margin on the rows most often in the query's leaf, made non-negative."""
    nearest = np.argsort(-counts, kind="stable")[: min(n_neighbours, np.count_nonzero(counts))]
    similarity, margins = counts[nearest].astype(np.float32) ** 3, margins.take(nearest, axis=1)
    weights = margins @ similarity / np.maximum(abs(margins) @ similarity, 1)
    return weights + abs(weights.min())


def dynamic_voting(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    rows, count = forests.proximity_rows(), forests.settings.n_neighbours or _DYNAMIC_NEIGHBOURS

    def weigh(mates: proximity.LeafMates, query: int) -> np.ndarray:
        counts = mates.counts(query) * forests.is_other(queries.rows[query])[rows]
        return dynamic_weights(mates.margins, counts, count)

    return _weighted_vote(forests, queries, tree_counts, weigh)


def accuracy_weights(margins: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Each tree's weighted out-of-bag accuracy."""
    scaled = np.maximum(row_weights / row_weights.max(), 1e-30).astype(np.float32)
    return (1 + margins @ scaled / np.maximum(abs(margins) @ scaled, 1e-30)).clip(0) / 2


def kernel_voting(forests: Forests, queries: Queries, tree_counts: Sequence[int]) -> Tally:
    rows = forests.proximity_rows()

    def weigh(mates: proximity.LeafMates, query: int) -> np.ndarray:
        return accuracy_weights(mates.margins, _kernel_weights(forests, queries, query)[rows])

    return _weighted_vote(forests, queries, tree_counts, weigh)


class Method(NamedTuple):
    """A method, and how much of the table `fit` can afford to test it on."""

    tally: Callable[[Forests, Queries, Sequence[int]], Tally]
    n_held_out: int = 800
    held_out_trees: int | None = 50  # None: as many as for an observation


METHODS = {
    "local-logit": Method(local_logit, 20_000, 200),
    "global": Method(standard, MAX_DRAWS, None),
    "local-split": Method(local_split),
    "local-split-multi": Method(local_split_multi),
    "lazy": Method(lazy),
    "local-individuals": Method(local_individuals),
    "nearest-neighbours": Method(nearest_neighbours),
    "local-predictors": Method(local_predictors),
    "dynamic-voting": Method(dynamic_voting, 1500, None),
    "kernel-voting": Method(kernel_voting, 1500, None),
}
