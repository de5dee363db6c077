"""The two sources of joint draws, on the scale of normal scores, and their mix.

One is the mixture density networks. The other is the forest's neighbours, each moved from its own
predicted mean and covariance to the point's (after Blum and François 2010).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from abcrf_local.inference.estimation.forests import Neighbours, resampled
from abcrf_local.inference.estimation.space import ParameterSpace
from abcrf_local.inference.learners.cross_fitting import Fold, cross_predict
from abcrf_local.inference.learners.mixture import DensityNetwork, Mixtures, draw_pooled

_SHARES = np.linspace(1, 0, 5)
_TOLERANCE = 0.002  # of the loss, in favour of the networks: their draws are smoother
_FINEST = 0.01  # of the mean error: draws that are closer count as equal
_LAGS = (1, 2, 3)  # each draw is paired with these neighbours
_BATCH_DRAWS = 20_000
_MAX_TRIES = 20  # to draw within the conditions


def centres(
    networks: Sequence[DensityNetwork], standardized: np.ndarray, ridge_share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's predicted mean, and the triangular root of its predicted covariance."""
    moments = zip(*(network(standardized).moments() for network in networks), strict=True)
    mean, covariance = (np.mean(each, axis=0) for each in moments)
    ridge = np.mean([network.first.linear(standardized) for network in networks], axis=0)
    floor = 1e-9 * covariance.max(axis=(1, 2), keepdims=True) * np.eye(mean.shape[1])
    return mean + ridge_share * (ridge - mean), np.linalg.cholesky(covariance + floor)


class Errors(NamedTuple):
    """Arrays (rows, parameters), by the learners that never saw each row."""

    means: np.ndarray
    log_spreads: np.ndarray
    whitened: np.ndarray  # the error of the mean, divided by the root of its predicted covariance
    ridge_share: float  # of the ridge regression in the mean; it helps in small tables


def standardized_errors(
    networks: Sequence[DensityNetwork],
    standardized: np.ndarray,
    scores: np.ndarray,
    folds: Sequence[Fold],
) -> Errors:
    def describe(network: DensityNetwork, rows: np.ndarray) -> np.ndarray:
        mean, root = centres([network], standardized[rows], 0)
        to_ridge = network.first.linear(standardized[rows]) - mean
        whitened = np.linalg.solve(root, np.stack([scores[rows] - mean, to_ridge], axis=2))
        return np.dstack([mean, to_ridge, np.log(root.diagonal(axis1=1, axis2=2)), whitened])

    described = cross_predict(
        [partial(describe, n) for n in networks], np.arange(len(scores)), folds
    )
    means, to_ridge, log_spreads, errors, steps = described.transpose(2, 0, 1)
    share = float(np.clip((errors * steps).sum() / ((steps**2).sum() + 1e-9), 0, 1))
    return Errors(means + share * to_ridge, log_spreads, errors - share * steps, share)


@dataclass(frozen=True, eq=False)
class Sources:
    """Both sources at some points."""

    mixtures: list[Mixtures]  # by each network that may be asked
    means: np.ndarray  # as `centres` gives them
    roots: np.ndarray
    neighbours: Neighbours
    errors: np.ndarray  # whitened, of each row of the table
    widening: float = 1.0

    def take(self, points: np.ndarray) -> Self:
        mixtures = [each.take(points) for each in self.mixtures]
        means, near = self.means[points], [self.neighbours[i] for i in points]
        return type(self)(mixtures, means, self.roots[points], near, self.errors, self.widening)

    def draw(self, n_draws: int, network_share: float, rng: np.random.Generator) -> np.ndarray:
        """(points, draws, parameters), the networks' draws first."""
        n_network = round(network_share * n_draws)
        errors = self.errors[resampled(self.neighbours, n_draws - n_network, rng)]
        moved = self.means[:, None] + errors @ self.roots.transpose(0, 2, 1)
        draws = np.concatenate([draw_pooled(self.mixtures, n_network, rng), moved], axis=1)
        return draws + (self.widening - 1) * (draws - self.means[:, None])

    def draw_allowed(
        self, space: ParameterSpace, n_draws: int, network_share: float, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Where the conditions reject try after try, a neighbour's own parameters stay."""
        values, n_points = space.rows(resampled(self.neighbours, n_draws, rng)), len(self.means)
        filled, n_batches = np.zeros(n_points, int), -(-n_points * n_draws // _BATCH_DRAWS)
        for points in np.array_split(np.arange(n_points), min(n_batches, n_points)):
            for _ in range(_MAX_TRIES):
                scores = self.take(points).draw(n_draws + n_draws // 4, network_share, rng)
                tried = space.values(scores[:, rng.permutation(scores.shape[1])])
                allowed = space.allows(tried)
                places = filled[points, None] + allowed.cumsum(axis=1) - 1
                taken = allowed & (places < n_draws)
                for name, column in values.items():
                    column[points[taken.nonzero()[0]], places[taken]] = tried[name][taken]
                filled[points] += taken.sum(axis=1)
                if not len(points := points[filled[points] < n_draws]):
                    break
        return values

    def best_share(
        self, space: ParameterSpace, truth: np.ndarray, n: int, rng: np.random.Generator
    ) -> float:
        """The networks' share of `n` draws."""
        draws = self.draw(2 * n, 0.5, rng)
        return first_share(
            draws - truth[:, None], space.logarithms(draws) - space.logarithms(truth)[:, None]
        )


def first_share(gaps: np.ndarray, log_gaps: np.ndarray) -> float:
    """The share of the first of two sources that has the best kernel score.

    The gaps (points, draws, parameters) are from the truth, and half of the draws from each source.
    The score is taken along each parameter, and along the errors' own axes, which see ridges. It
    goes by the logarithms of distances, so that a blurred mode counts however far off the next is.
    """
    errors = log_gaps.mean(axis=1)
    unit = errors.std(axis=0) + 1e-300
    directions = np.linalg.eigh((errors / unit).T @ (errors / unit))[1]
    both = np.concatenate([gaps, log_gaps / unit @ directions], axis=2, dtype=np.float32)
    first, second = np.split(both / (abs(both).mean(axis=(0, 1)) + np.float32(1e-30)), 2, axis=1)

    def size(distances: np.ndarray) -> float:
        return float(np.log(abs(distances) + _FINEST).mean(dtype=float))

    def apart(one: np.ndarray, other: np.ndarray) -> float:
        return sum(size(one - np.roll(other, lag, axis=1)) for lag in _LAGS) / len(_LAGS)

    # A mix's loss is its distance from the truth, less half that between its draws: a parabola.
    between, within_second = apart(first, second), apart(second, second)
    slope = size(first) - size(second) - between + within_second
    curvature = 2 * between - apart(first, first) - within_second
    losses = slope * _SHARES + curvature * _SHARES**2 / 2
    return float(_SHARES[np.argmax(losses <= losses.min() + _TOLERANCE)])
