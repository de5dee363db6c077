"""A distribution over rooted trees: a tree's log probability is the sum of its clades' scores.

A set of samples is a number with a bit for each, and indexes the arrays. A recursion over the ways
of splitting each set sums over all trees in 3^samples steps.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, islice

import numpy as np

from abcrf_local.facts import members
from abcrf_local.jit import kernel

Tree = frozenset[int]  # its clades of two samples or more, short of all
_STRONGEST = 40.0  # score; products of a tree's weights must stay finite


@cache
def proper_clades(n_samples: int) -> np.ndarray:
    return np.array([s for s in range(1 << n_samples) if 1 < s.bit_count() < n_samples], int)


@cache
def _splits(n_samples: int) -> np.ndarray:
    """Rows of a set and its two parts, with every set after its subsets."""
    sets = range(1, 1 << n_samples)
    return np.array([(s, a, s - a) for s in sets for a in sets if a & s == a and a < s - a])


class Trees:
    """One distribution for each column of `scores`, which has a row for each of `proper_clades`."""

    def __init__(self, scores: np.ndarray, is_possible: np.ndarray, n_samples: int) -> None:
        self.n_samples, clades = n_samples, proper_clades(n_samples)
        self.weights = np.ones((1 << n_samples, scores.shape[1]))
        self.weights[clades] = np.exp(scores.clip(-_STRONGEST, _STRONGEST), dtype=float)
        self.weights[clades[~is_possible]] = 0
        self._sums, outer = np.zeros((2, *self.weights.shape))
        self._sums[1 << np.arange(n_samples)] = outer[-1] = 1
        _sum_trees(_splits(n_samples), self.weights, self._sums, outer)
        #: The probability of each set's being a clade.
        self.clades = (self._sums * outer / self._sums[-1]).clip(max=1)

    def log_probability(self, clades: np.ndarray) -> np.ndarray:
        """Of one tree for each column, given as a column of its clades."""
        own = np.take_along_axis(self.weights, clades, axis=0)
        return np.log(own).sum(axis=0) - np.log(self._sums[-1])

    def roots(self, column: int) -> dict[int, float]:
        """The probability of each root, by the samples on the side that lacks the last one."""
        sums, everyone = self._sums[:, column], len(self._sums) - 1
        sides = range(1, everyone // 2 + 1)
        return {side: float(sums[side] * sums[everyone - side] / sums[-1]) for side in sides}

    def leading(self, column: int, mass: float, most: int) -> list[tuple[Tree, float]]:
        """The most probable trees, until they hold this share of the probability."""
        found = []
        for tree, probability in islice(self._ranked(column), most):
            found.append((tree, probability))
            if (mass := mass - probability) <= 0:
                break
        return found

    def _ranked(self, column: int) -> Iterator[tuple[Tree, float]]:
        weights, best = self.weights[:, column].tolist(), [0.0] * len(self.weights)
        parts: dict[int, list[tuple[int, int]]] = {}
        for sample in range(self.n_samples):
            best[1 << sample] = 1.0
        for whole, a, b in _splits(self.n_samples).tolist():
            if weight := weights[whole] * best[a] * best[b]:
                best[whole] = max(best[whole], weight)
                parts.setdefault(whole, []).append((a, b))
        # Unfinished trees wait in the order of their best completions, and the latest first.
        order, root = count(0, -1), len(weights) - 1
        waiting: list[tuple[float, int, tuple[int, ...], tuple[int, ...]]]
        waiting = [(-best[root], 0, (root,), ())]
        while waiting:
            weight, _, unsplit, found = heapq.heappop(waiting)
            if not unsplit:
                yield frozenset(found), min(-weight / self._sums[-1, column].item(), 1.0)
                continue
            whole, rest = unsplit[0], unsplit[1:]
            for a, b in parts[whole]:
                new = tuple(each for each in (a, b) if each.bit_count() > 1)
                loss = weights[whole] * best[a] * best[b] / best[whole]
                heapq.heappush(waiting, (weight * loss, next(order), new + rest, found + new))


def children(tree: Tree, clade: int) -> list[int]:
    """The largest clades and samples within a clade; over two where the tree is unresolved."""
    within = [*(each for each in tree if each & clade == each != clade)]
    within += [1 << sample for sample in members(clade)]
    largest = [a for a in within if not any(a & b == a != b for b in within)]
    return sorted(largest, key=lambda each: each & -each)


def newick(tree: Tree, names: Sequence[str]) -> str:
    def spelled(clade: int) -> str:
        if clade.bit_count() > 1:
            return f"({','.join(map(spelled, children(tree, clade)))})"
        name = names[clade.bit_length() - 1]
        needs_quotes = not {*name}.isdisjoint("()[]':;, \t")
        return "'{}'".format(name.replace("'", "''")) if needs_quotes else name

    return spelled((1 << len(names)) - 1) + ";"


@kernel
def _sum_trees(
    splits: np.ndarray, weights: np.ndarray, inner: np.ndarray, outer: np.ndarray
) -> None:
    """Sum the weights of all trees of each set, and of all ways to complete a tree around it."""
    for row in range(len(splits)):
        whole, a, b = splits[row, 0], splits[row, 1], splits[row, 2]
        for i in range(weights.shape[1]):
            inner[whole, i] += weights[whole, i] * inner[a, i] * inner[b, i]
    for row in range(len(splits) - 1, -1, -1):
        whole, a, b = splits[row, 0], splits[row, 1], splits[row, 2]
        for i in range(weights.shape[1]):
            around = outer[whole, i] * weights[whole, i]
            outer[a, i] += around * inner[b, i]
            outer[b, i] += around * inner[a, i]
