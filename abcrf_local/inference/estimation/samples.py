"""Weighted samples of one quantity, and how well they predict held-out simulations."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Self

import numpy as np

_LEVELS = np.linspace(0.05, 0.95, 19)
_CENTRE = np.array([0.02, 0.98])


def is_heavy_tailed(prior: np.ndarray) -> bool:
    """Whether its range is over five times its central 90%, point masses aside."""
    low, high = np.quantile(np.unique(prior), [0.05, 0.95])
    return bool(np.ptp(prior) > 5 * (high - low))


@dataclass(frozen=True, eq=False)
class WeightedSample:
    values: np.ndarray  # ascending
    weights: np.ndarray  # they sum to one
    tamed: bool = False  # under a heavy-tailed prior, a stray value would decide the mean and SD

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None = None, tamed: bool = False) -> Self:
        order = np.argsort(values)
        weights = np.ones(len(values)) if weights is None else weights[order]
        return cls(values[order], weights / weights.sum(dtype=float), tamed)

    @classmethod
    def mixed(cls, parts: Sequence[Self], shares: np.ndarray) -> Self:
        weights = [share * part.weights for part, share in zip(parts, shares, strict=True)]
        values = np.concatenate([part.values for part in parts])
        return cls.of(values, np.concatenate(weights), parts[0].tamed)

    @cached_property
    def _tame(self) -> np.ndarray:
        low, high = self.quantiles(_CENTRE)
        span = high - low if self.tamed and low < high else np.inf
        return self.values.clip(low - span, high + span)

    @cached_property
    def mean(self) -> float:
        return float(np.clip(self.weights @ self._tame, self.values[0], self.values[-1]))

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.weights @ (self._tame - self.mean) ** 2))

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.weights.cumsum()[:-1], levels)]


@dataclass(frozen=True)
class Accuracy:
    """On simulations that had no part in their own estimate."""

    n_rows: int
    rmse: float  # of the posterior mean, in prior SD
    coverage: float  # of 90% intervals
    width: float  # their mean width, in prior SD
    gain: float  # how far the quantile loss falls below the prior's, as a share of it

    @classmethod
    def of(
        cls, samples: Sequence[WeightedSample], truth: np.ndarray, prior: WeightedSample
    ) -> Self:
        quantiles = np.array([sample.quantiles(_LEVELS) for sample in samples])
        low, high = quantiles[:, 0], quantiles[:, -1]
        errors = WeightedSample.of(truth - [sample.mean for sample in samples], tamed=prior.tamed)

        def quantile_loss(predicted: np.ndarray) -> float:
            """In ranks under the prior, which suit any scale."""
            gaps = np.searchsorted(prior.values, truth)[:, None] - np.searchsorted(
                prior.values, predicted
            )
            return float((gaps * (_LEVELS - (gaps < 0))).mean())

        return cls(
            n_rows=len(truth),
            rmse=float(np.hypot(errors.mean, errors.sd) / prior.sd),
            coverage=float(np.mean((low <= truth) & (truth <= high))),
            width=WeightedSample.of(high - low, tamed=prior.tamed).mean / prior.sd,
            gain=1 - quantile_loss(quantiles) / max(quantile_loss(prior.quantiles(_LEVELS)), 1e-12),
        )

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """Over several models, each counting by its held-out rows."""
        counts, *figures = np.transpose([astuple(part) for part in parts])
        return cls(int(counts.sum()), *np.average(figures, axis=1, weights=counts).tolist())
