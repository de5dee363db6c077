"""The forest methods. Each picks weights and a split rule, and tallies the neighbourhoods.

docs/methods.md defines them. A query that is a row of the table never meets its own label.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from abcrf_local.forest import grower, proximity
from abcrf_local.forest.binning import Binned, some_rows
from abcrf_local.forest.discretising import discretise
from abcrf_local.forest.tally import Tally, path_uses, tally
from abcrf_local.forest.threads import ordered_map
from abcrf_local.forest.trees import MAX_DRAWS, Plan, Queries, favouring
from abcrf_local.settings import FitSettings

SIZES = (1, 10, 50)  # a neighbourhood is the last node on the path that holds this many rows
FIRST_TREES = 100  # at most, in the forest that only prepares another's weights
_DYNAMIC_NEIGHBOURS = 3000
_LOGIT_DRAWS = 40_000  # per tree at most: on large tables the axes do nearly all the work
_RESIDUAL_LEAF = 5
_RESIDUAL_DRAWS = 0.7  # per row; about half the rows are then drawn


@dataclass(frozen=True, eq=False)
class Ground:
    """What every method grows on."""

    binned: Binned  # statistics, then axes
    labels: np.ndarray
    n_classes: int
    values: np.ndarray  # float32 per row: one-hot label, expected probabilities, anything more
    favoured: np.ndarray  # the columns known to matter
    settings: FitSettings
    jobs: int

    def base(self, stream: int = 0, **changes: Any) -> Plan:
        """The standard classification forest, with changes. Streams are independent."""
        plan = Plan(
            self.binned.codes,
            self.settings.seed * 16 + stream,
            self.labels,
            self.n_classes,
            n_candidates=self.settings.n_candidates,
        )
        return replace(plan, **changes)

    def tally(
        self, plan: Plan, queries: Queries, stages: Sequence[int], weights: np.ndarray | None = None
    ) -> Tally:
        return tally(plan, queries, stages, self.values, SIZES, weights, self.jobs)

    def others(self, row: int) -> np.ndarray:
        """Every row but `row`, which is −1 for an observation."""
        rows = np.arange(len(self.labels))
        return rows[rows != row]

    def witnesses(self) -> np.ndarray:
        """The rows whose leaves are recorded: all of them, in a table of ordinary size."""
        return some_rows(len(self.labels), MAX_DRAWS)

    def tally_each(
        self, queries: Queries, stages: Sequence[int], plan_for: Callable[[int], Plan]
    ) -> Tally:
        """Grow a forest of its own for each query."""

        def tally_one(query: int) -> Tally:
            return self.tally(plan_for(query), queries.take([query]), stages)

        return _joined(list(ordered_map(tally_one, range(len(queries.rows)), self.jobs)))


def _joined(parts: list[Tally]) -> Tally:
    return Tally(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


def standard(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    return ground.tally(ground.base(), queries, stages)


def local_logit(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    """A regression forest on what the global learners left unexplained."""
    k = ground.n_classes
    plan = ground.base(
        1,
        n_classes=0,
        targets=ground.values[:, :k] - ground.values[:, k : 2 * k],
        n_draws=min(round(_RESIDUAL_DRAWS * len(ground.labels)), _LOGIT_DRAWS),
        tickets=favouring(len(ground.binned.codes), ground.favoured),
        min_split=2 * _RESIDUAL_LEAF,
        min_leaf=_RESIDUAL_LEAF,
    )
    return ground.tally(plan, queries, stages)


def second_opinion(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    """The standard forest that votes for `local_logit`, whose regression trees cannot."""
    return ground.tally(ground.base(n_draws=min(len(ground.labels), _LOGIT_DRAWS)), queries, stages)


def local_split(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    def plan_for(query: int) -> Plan:
        logs = proximity.log_kernel(ground.binned, queries.codes[:, query], ground.settings.alpha)
        return ground.base(
            population=ground.others(queries.rows[query]),
            rule=grower.KERNEL,
            closeness=np.exp(np.maximum(logs, -80)),
        )

    return ground.tally_each(queries, stages, plan_for)


def _kernel_weights(ground: Ground, queries: Queries, query: int) -> np.ndarray:
    point, row = queries.codes[:, query], queries.rows[query]
    return proximity.kernel_weights(ground.binned, point, ground.settings.alpha, row)


def local_split_multi(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    def plan_for(query: int) -> Plan:
        weights = _kernel_weights(ground, queries, query)
        return ground.base(population=ground.others(queries.rows[query]), row_weights=weights)

    return ground.tally_each(queries, stages, plan_for)


def lazy(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    def tally_part(part: Queries) -> Tally:
        # The cuts depend on labels, so they are found without the rows about to be tested.
        rows = np.setdiff1d(ground.witnesses(), part.rows)
        labels, codes = ground.labels[rows], ground.binned.codes

        def find_cuts(column: np.ndarray) -> np.ndarray:
            return discretise(column[rows], labels, ground.n_classes)

        cuts = list(ordered_map(find_cuts, list(codes), ground.jobs))

        def coarsen(fine: np.ndarray) -> np.ndarray:
            return np.array([*map(np.searchsorted, cuts, fine + 1)], np.uint16)

        plan = ground.base(
            codes=coarsen(codes),
            tickets=np.flatnonzero([len(found) for found in cuts]),
            rule=grower.LAZY,
            n_branches=ground.settings.n_branches,
        )
        return ground.tally_each(
            Queries(coarsen(part.codes), part.rows),
            stages,
            lambda query: replace(plan, population=ground.others(part.rows[query])),
        )

    n_parts = min(4, len(queries.rows)) if queries.rows[0] >= 0 else 1
    parts = np.array_split(np.arange(len(queries.rows)), n_parts)
    return _joined([tally_part(queries.take(part)) for part in parts])


def local_individuals(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    settings, rows = ground.settings, ground.witnesses()
    first = ground.base(1, n_candidates=len(ground.binned.codes), min_split=settings.min_node)
    n_trees = min(settings.n_trees, FIRST_TREES)
    mates = proximity.LeafMates(first, queries, rows, n_trees, False, ground.jobs)

    def plan_for(query: int) -> Plan:
        row = queries.rows[query]
        population = np.repeat(rows, mates.counts(query) * (rows != row))
        population = population if len(population) else ground.others(row)
        return ground.base(population=population, n_draws=len(ground.labels))

    return ground.tally_each(queries, stages, plan_for)


def nearest_neighbours(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    scales = proximity.deviation_scales(ground.binned)
    count = min(ground.settings.n_neighbours or 1000, len(ground.labels) - 1)
    # Ties fall at random: tables sorted by model would otherwise favour the first.
    shuffled = np.random.default_rng(ground.settings.seed).permutation(len(ground.labels))

    def plan_for(query: int) -> Plan:
        distances = proximity.squared_distances(ground.binned, queries.codes[:, query], scales)
        rows = shuffled[shuffled != queries.rows[query]]
        return ground.base(population=rows[np.argpartition(distances[rows], count - 1)[:count]])

    return ground.tally_each(queries, stages, plan_for)


def local_predictors(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    n_trees = min(ground.settings.n_trees, FIRST_TREES)
    uses = path_uses(ground.base(1), queries, n_trees, jobs=ground.jobs).astype(int)

    def plan_for(query: int) -> Plan:
        tickets = np.repeat(np.arange(uses.shape[1]), uses[query]) if uses[query].any() else None
        return ground.base(population=ground.others(queries.rows[query]), tickets=tickets)

    return ground.tally_each(queries, stages, plan_for)


def _weighted_vote(
    ground: Ground,
    queries: Queries,
    stages: Sequence[int],
    weigh: Callable[[proximity.LeafMates, int], np.ndarray],
) -> Tally:
    """The standard forest, with a weight per tree and query; the weights average one."""
    plan = ground.base()
    mates = proximity.LeafMates(plan, queries, ground.witnesses(), stages[-1], True, ground.jobs)

    def weights_for(query: int) -> np.ndarray:
        voting = mates.query_leaves[:, query] >= 0
        weights = weigh(mates, query) * voting
        best_first = np.argsort(-weights, kind="stable")
        weights[best_first[int(np.ceil(ground.settings.tree_share * voting.sum())) :]] = 0
        return weights * (voting.sum() / weights.sum()) if weights.any() else voting

    weights = list(ordered_map(weights_for, range(len(queries.rows)), ground.jobs))
    return ground.tally(plan, queries, stages, np.array(weights, np.float32).T.copy())


def dynamic_weights(margins: np.ndarray, counts: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Each tree's mean margin on the rows most often in the query's leaf, made non-negative."""
    nearest = np.argsort(-counts, kind="stable")[: min(n_neighbours, np.count_nonzero(counts))]
    similarity, margins = counts[nearest].astype(np.float32) ** 3, margins.take(nearest, axis=1)
    weights = margins @ similarity / np.maximum(abs(margins) @ similarity, 1)
    return weights + abs(weights.min())


def dynamic_voting(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    rows, count = ground.witnesses(), ground.settings.n_neighbours or _DYNAMIC_NEIGHBOURS

    def weigh(mates: proximity.LeafMates, query: int) -> np.ndarray:
        counts = mates.counts(query) * (rows != queries.rows[query])
        return dynamic_weights(mates.margins, counts, count)

    return _weighted_vote(ground, queries, stages, weigh)


def accuracy_weights(margins: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Each tree's weighted out-of-bag accuracy."""
    scaled = np.maximum(row_weights / row_weights.max(), 1e-30).astype(np.float32)
    return (1 + margins @ scaled / np.maximum(abs(margins) @ scaled, 1e-30)).clip(0) / 2


def kernel_voting(ground: Ground, queries: Queries, stages: Sequence[int]) -> Tally:
    rows = ground.witnesses()

    def weigh(mates: proximity.LeafMates, query: int) -> np.ndarray:
        return accuracy_weights(mates.margins, _kernel_weights(ground, queries, query)[rows])

    return _weighted_vote(ground, queries, stages, weigh)


class Method(NamedTuple):
    """A method, and how much of the table `fit` can afford to test it on."""

    neighbourhoods: Callable[[Ground, Queries, Sequence[int]], Tally]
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
