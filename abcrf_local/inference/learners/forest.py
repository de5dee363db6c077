"""A standard forest as one of the global learners: the best at sharp, axis-parallel boundaries."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.tally import tally
from abcrf_local.forest.trees import ForestSpec, Queries, favouring
from abcrf_local.inference.learners.cross_fitting import N_FOLDS
from abcrf_local.inference.learners.probabilities import one_hot

_TREES_PER_FOLD = 20
_SMOOTHING = 0.03  # of a model's frequency


@dataclass(frozen=True, eq=False)
class ForestLearner:
    selected: np.ndarray  # the statistics that every fold chose, and so chosen without any one row
    leaders: np.ndarray  # of each row's cluster
    seed: int

    def held_out(self, codes: np.ndarray, labels: np.ndarray, jobs: int) -> np.ndarray:
        """(rows, models): out-of-bag log ratios of share to frequency."""
        queries = Queries(codes, np.arange(len(labels)))
        return self._log_ratios(codes, labels, queries, 1, jobs)[0]

    def by_fold(
        self, codes: np.ndarray, labels: np.ndarray, new: np.ndarray, jobs: int
    ) -> np.ndarray:
        """(folds, points, models): the same for new codes, from a share of the trees per fold."""
        return self._log_ratios(codes, labels, Queries.new(new), N_FOLDS, jobs)

    def _log_ratios(
        self, codes: np.ndarray, labels: np.ndarray, queries: Queries, n_parts: int, jobs: int
    ) -> np.ndarray:
        frequencies = np.bincount(labels) / len(labels)
        onehot = one_hot(labels, len(frequencies))
        feature_pool = favouring(len(codes), self.selected)
        spec = ForestSpec(
            codes,
            self.seed,
            labels,
            len(frequencies),
            feature_pool=feature_pool,
            leaders=self.leaders,
            min_split=6,
        )
        stages = [N_FOLDS * _TREES_PER_FOLD * (part + 1) // n_parts for part in range(n_parts)]
        sums = np.diff(
            tally(spec, queries, stages, onehot, jobs=jobs).sums[:, :, 0], axis=0, prepend=0
        )
        shares = sums / sums.sum(axis=2, keepdims=True).clip(1)
        return np.log(shares / frequencies + _SMOOTHING, dtype=np.float32)
