"""Forests as recipes: settings and a seed, from which any tree is grown when it is needed."""

from dataclasses import dataclass, field
from functools import cached_property
from math import isqrt
from typing import NamedTuple

import numpy as np

from abcrf_local.forest import grower
from abcrf_local.parallel.threads import check_cancelled

MAX_DRAWS = 100_000  # rows drawn per tree, as in abcrf


def favouring(n_statistics: int, favoured: np.ndarray, extra: int = 10) -> np.ndarray:
    """A feature pool that holds each statistic once, and the favoured ones `extra` more times."""
    return np.append(np.arange(n_statistics), np.repeat(favoured, extra))


class Queries(NamedTuple):
    """The points at which a forest is read."""

    codes: np.ndarray  # uint16 (statistics, queries)
    rows: np.ndarray  # int64: a query's row in the table, or −1. Trees that drew it skip it.

    @classmethod
    def new(cls, codes: np.ndarray) -> "Queries":
        return cls(np.ascontiguousarray(codes), np.full(codes.shape[1], -1))

    @classmethod
    def held_out(cls, table_codes: np.ndarray, rows: np.ndarray) -> "Queries":
        return cls(table_codes.take(rows, axis=1), rows.astype(np.int64))

    def take(self, chosen: np.ndarray | list[int]) -> "Queries":
        return Queries(self.codes.take(chosen, axis=1), self.rows[chosen])


class Tree(NamedTuple):
    nodes: np.ndarray  # int32 (nodes, columns named in `grower`)
    gains: np.ndarray  # each split's gain per unit of weight; undefined at leaves
    rows: np.ndarray  # the distinct rows drawn, each node's side by side
    weights: np.ndarray  # per row of the table: times drawn × row weight
    leaves: np.ndarray  # per query: its leaf, or −1 if its row was drawn
    variants_left: int  # lazy rule: positive if the branch had too few forks for this variant


@dataclass(frozen=True, eq=False)
class ForestSpec:
    """How to grow each tree of a forest. The defaults give Breiman's classification forest."""

    codes: np.ndarray  # uint16 (statistics, rows)
    seed: int
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    n_classes: int = 0
    #: Regression: C-ordered float32 (rows, outputs) of about unit scale. With several outputs,
    #: each tree fits one random combination of them.
    targets: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    row_pool: np.ndarray | None = None  # rows to draw from; repeat one to favour it
    #: Without a pool: per row, the first row of its cluster. Clusters are drawn whole.
    clusters: np.ndarray | None = None
    n_draws: int | None = None  # default: as many as the pool holds
    row_weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # in gains and votes
    feature_pool: np.ndarray | None = None  # statistics to draw from; repeat one to favour it
    n_candidates: int | None = None  # default: the square root of the number of statistics
    min_split: int = 2  # nodes with fewer draws are leaves
    min_leaf: float = 0.0  # the least weight of a child
    rule: int = grower.GINI
    #: Kernel rule: a row's weight, by candidate statistic and code.
    closeness: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    n_branches: int = 1  # lazy rule: the most branches followed per tree

    @cached_property
    def _arguments(self) -> tuple:
        n_statistics, n_rows = self.codes.shape
        row_pool = np.arange(n_rows) if self.row_pool is None else self.row_pool
        n_draws = min(self.n_draws or len(row_pool), MAX_DRAWS)
        clusters = np.empty(0, np.uint32)
        if self.row_pool is None and self.clusters is not None and (self.clusters < row_pool).any():
            clusters = self.clusters.astype(np.uint32)
            row_pool = row_pool[self.clusters == row_pool]
            n_draws = max(n_draws * len(row_pool) // n_rows, 1)
        feature_pool = np.arange(n_statistics) if self.feature_pool is None else self.feature_pool
        n_candidates = self.n_candidates or isqrt(n_statistics)
        return (
            self.codes,
            grower.Responses(self.labels, self.n_classes, self.targets),
            grower.Sampling(
                row_pool.astype(np.uint32),
                n_draws,
                self.row_weights,
                clusters,
                feature_pool.astype(np.uint32),
            ),
            grower.Splitting(
                self.rule, n_candidates, self.min_split, float(self.min_leaf), self.closeness
            ),
        )

    def tree(self, number: int, queries: Queries) -> Tree:
        """Grow tree `number` as far as the queries need it."""
        check_cancelled()
        seed = np.uint64((self.seed * 0xD1342543DE82EF95 + number * 0xAF251AF3B0F025B5) % 2**64)
        direction, branches = self._direction(seed), []
        for variant in range(self.n_branches):
            arguments: tuple = (*self._arguments, *queries, direction, variant, seed)
            branch = Tree(*grower.grow(*arguments))
            if branch.variants_left:
                break
            branches.append(branch)
        return max(branches, key=self._majority_count) if len(branches) > 1 else branches[0]

    def _direction(self, seed: np.uint64) -> np.ndarray:
        n_outputs = self.targets.shape[1]
        if n_outputs < 2:
            return np.ones(n_outputs, np.float32)
        direction = np.random.default_rng(seed).standard_normal(n_outputs, np.float32)
        return direction / np.linalg.norm(direction)

    def _majority_count(self, tree: Tree) -> float:
        leaf = tree.nodes[tree.leaves[0]]
        members = tree.rows[leaf[grower.START] : leaf[grower.END]]
        return np.bincount(self.labels[members], tree.weights[members]).max()
