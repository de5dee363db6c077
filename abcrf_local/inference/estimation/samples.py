"""Weighted samples of one parameter, and the scale on which they are adjusted."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np


@dataclass(frozen=True, eq=False)
class WeightedSample:
    values: np.ndarray  # ascending
    weights: np.ndarray  # they sum to one

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "WeightedSample":
        order = np.argsort(values)
        return cls(values[order], weights[order] / weights.sum(dtype=float))

    @property
    def mean(self) -> float:
        return float(np.clip(self.weights @ self.values, self.values[0], self.values[-1]))

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.weights @ (self.values - self.mean) ** 2))

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.weights.cumsum()[:-1], levels)]


class PriorScale:
    """A smooth map from a parameter's prior onto a standard normal, and back.

    It is read off the simulations, so it suits any prior, logarithmic or conditioned, and any
    expression. What is mapped back lies within the simulated range, hence within the bounds.
    """

    def __init__(self, values: np.ndarray) -> None:
        normal = NormalDist()
        reach = normal.inv_cdf(1 - 0.5 / len(values))
        scores = np.linspace(-reach, reach, 25)
        ranks = np.array([normal.cdf(score) for score in scores]) * len(values)
        self.knots, tied = np.unique(np.sort(values)[ranks.astype(int)], return_inverse=True)
        self.scores = np.bincount(tied, scores) / np.bincount(tied)
        self.whole = bool((values % 1 == 0).all())

    def forward(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.knots, self.scores)

    def back(self, scores: np.ndarray) -> np.ndarray:
        values = np.interp(scores, self.scores, self.knots)
        return values.round() if self.whole else values
