"""The simulations near a point, by regression forests on their parameters."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from abcrf_local.forest.binning import bin_columns
from abcrf_local.forest.tally import leaf_shares
from abcrf_local.forest.trees import MAX_DRAWS, ForestSpec, Queries, favouring
from abcrf_local.settings import EstimateSettings

HELD_OUT_TREES = 100
_FAVOUR = 5  # the axes are drawn this much more often than a statistic

#: Per point, the rows that share a leaf with it, and their weights.
Neighbours = list[tuple[np.ndarray, np.ndarray]]


class ParameterForests:
    """Forests on the features and then `n_axes` axes, read at observations and held-out rows."""

    def __init__(
        self,
        columns: Sequence[np.ndarray],
        observed: Sequence[np.ndarray],
        held_out: np.ndarray,
        clusters: np.ndarray,
        settings: EstimateSettings,
        jobs: int,
    ) -> None:
        self.clusters, self.settings, self.jobs = clusters, settings, jobs
        binned = bin_columns(columns, jobs)
        self.codes = binned.codes
        self.observed = Queries.new(binned.encode(observed))
        self.held_out = Queries.held_out(self.codes, held_out)

    def raynal(self, values: np.ndarray, stream: int) -> tuple[Neighbours, Neighbours]:
        """The published forest for one quantity."""
        targets = (values - values.mean()) / (values.std() or 1)
        third = max(len(self.codes) // 3, 1)
        return self._read(targets[:, None], stream, n_candidates=third, min_split=6)

    def joint(self, targets: np.ndarray, n_axes: int) -> tuple[Neighbours, Neighbours]:
        """One forest for all targets. Its large leaves give smooth quantiles."""
        leaf = round(0.6 * min(self.codes.shape[1], MAX_DRAWS) ** 0.5)
        pool = favouring(len(self.codes), len(self.codes) - 1 - np.arange(n_axes), _FAVOUR)
        return self._read(targets, 1023, feature_pool=pool, min_split=2 * leaf, min_leaf=leaf)

    def _read(
        self, targets: np.ndarray, stream: int, **rules: Any
    ) -> tuple[Neighbours, Neighbours]:
        targets = np.ascontiguousarray(targets, np.float32)
        seed, n_trees = self.settings.seed * 1024 + stream, self.settings.n_trees
        spec = ForestSpec(self.codes, seed, targets=targets, clusters=self.clusters, **rules)
        return (
            list(self._neighbours(spec, self.observed, n_trees)),
            list(self._neighbours(spec, self.held_out, min(HELD_OUT_TREES, n_trees))),
        )

    def _neighbours(
        self, spec: ForestSpec, queries: Queries, n_trees: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for shares in leaf_shares(spec, queries, n_trees, self.jobs):
            if not shares.any():  # every tree drew this row
                shares += 1
            rows = np.flatnonzero(shares > 0)
            yield rows, shares[rows].astype(float) / shares.sum(dtype=float)


def resampled(neighbours: Neighbours, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """(points, draws): rows in proportion to their weights, in random order."""
    places = (np.arange(n_draws) + rng.random((len(neighbours), 1))) / n_draws
    drawn = [
        rows[np.searchsorted(weights.cumsum()[:-1], own)]
        for (rows, weights), own in zip(neighbours, places, strict=True)
    ]
    return rng.permuted(drawn, axis=1)
