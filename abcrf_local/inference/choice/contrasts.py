"""f3 and f4, from whichever diversities within and between samples a table has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from abcrf_local.meanings import DIVERSITIES

_SAMPLING = 0.05  # of the diversity: about what drawing 20 gene copies adds to a squared difference


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Each is the covariance of two differences in allele frequency, a − b and c − d."""

    columns: np.ndarray  # (samples, samples): the statistic of each pair, or of a sample alone
    members: np.ndarray  # (contrasts, 4); an f3 has the same a and c

    @classmethod
    def among(cls, statistic_names: Sequence[str], samples: Sequence[str]) -> Self:
        """None are found in a table without such diversities."""
        n, places = len(samples), {name: place for place, name in enumerate(statistic_names)}
        for labels in (samples, [str(number + 1) for number in range(n)]):
            for name in statistic_names:
                code, _, group = name.removesuffix(f"{labels[0]}.{labels[1]}").partition("_")
                between, within = (f"{each}_{group}" for each in (code, DIVERSITIES.get(code)))
                wanted = [
                    f"{between}{labels[min(i, j)]}.{labels[max(i, j)]}"
                    if i != j
                    else within + label
                    for i, label in enumerate(labels if code in DIVERSITIES else ())
                    for j in range(n)
                ]
                if wanted and all(each in places for each in wanted):
                    return cls(np.reshape([places[each] for each in wanted], (n, n)), _tuples(n))
        return cls(np.zeros((n, n), int), np.empty((0, 4), int))

    def some(self, which: np.ndarray) -> Self:
        return replace(self, members=self.members[which])

    def values(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, contrasts): the covariances, and the scale that makes correlations of them."""
        pairs, (a, b, c, d) = statistics[:, self.columns], self.members.T

        def variance(i: np.ndarray, j: np.ndarray) -> np.ndarray:
            within = (pairs[:, i, i] + pairs[:, j, j]) / 2
            return np.abs(pairs[:, i, j] - within) + _SAMPLING * within

        covariance = (pairs[:, a, d] + pairs[:, b, c] - pairs[:, a, c] - pairs[:, b, d]) / 2
        return covariance, np.sqrt(variance(a, b) * variance(c, d))

    def correlations(self, statistics: np.ndarray) -> np.ndarray:
        covariance, scale = self.values(statistics)
        return np.divide(covariance, scale, np.zeros_like(scale), where=scale > 0)

    def names(self, samples: Sequence[str]) -> list[str]:
        named = ([samples[each] for each in row] for row in self.members.tolist())
        return [
            f"f3({a}; {b}, {d})" if a == c else f"f4({a}, {b}; {c}, {d})" for a, b, c, d in named
        ]


def _tuples(n: int) -> np.ndarray:
    threes = [(a, b, a, d) for a in range(n) for b, d in combinations({*range(n)} - {a}, 2)]
    quartets = combinations(range(n), 4)
    fours = [each for a, b, c, d in quartets for each in ((a, b, c, d), (a, c, b, d), (a, d, b, c))]
    return np.array(threes + fours)
