"""A standard forest as one of the global learners: the best at sharp, axis-parallel boundaries."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.tally import tally
from abcrf_local.forest.trees import Plan, Queries, favouring
from abcrf_local.inference.learners.stacking import N_FOLDS

_TREES_PER_FOLD = 20
_SMOOTHING = 0.03  # of a model's frequency


@dataclass(frozen=True, eq=False)
class ForestLearner:
    selected: np.ndarray  # the statistics that every fold chose, and so chosen without any one row
    seed: int

    def held_out(self, codes: np.ndarray, labels: np.ndarray, jobs: int) -> np.ndarray:
        """(models, rows): out-of-bag log ratios of share to frequency."""
        queries = Queries(codes, np.arange(len(labels)))
        return self._evidence(codes, labels, queries, 1, jobs)[0]

    def by_fold(
        self, codes: np.ndarray, labels: np.ndarray, new: np.ndarray, jobs: int
    ) -> np.ndarray:
        """(folds, models, points): the same for new codes, from a share of the trees per fold."""
        return self._evidence(codes, labels, Queries.new(new), N_FOLDS, jobs)

    def _evidence(
        self, codes: np.ndarray, labels: np.ndarray, queries: Queries, n_parts: int, jobs: int
    ) -> np.ndarray:
        frequencies = np.bincount(labels) / len(labels)
        onehot = np.eye(len(frequencies), dtype=np.float32)[labels]
        tickets = favouring(len(codes), self.selected)
        plan = Plan(codes, self.seed, labels, len(frequencies), tickets=tickets, min_split=6)
        stages = [N_FOLDS * _TREES_PER_FOLD * (part + 1) // n_parts for part in range(n_parts)]
        sums = np.diff(
            tally(plan, queries, stages, onehot, jobs=jobs).sums[:, :, 0], axis=0, prepend=0
        )
        shares = sums / sums.sum(axis=2, keepdims=True).clip(1)
        return np.log(shares / frequencies + _SMOOTHING, dtype=np.float32).transpose(0, 2, 1)
