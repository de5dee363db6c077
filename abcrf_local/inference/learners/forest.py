"""A standard forest as one of the global learners: the best at sharp, axis-parallel boundaries.

It is cross-fitted like the others. An out-of-bag share would differ from its neighbours' by the
row's own label, which a later forest could read off.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from abcrf_local.forest.tally import tally
from abcrf_local.forest.trees import ForestSpec, Queries, favouring
from abcrf_local.inference.learners.interface import NOISY_INFLATION, Learner, Points, Task
from abcrf_local.inference.learners.probabilities import one_hot

_MAX_DRAWS = 50_000
_SMOOTHING = 0.03  # of a class's frequency
_FEW_TREES, _MANY_TREES, _MATTERS = 12, 100, 0.25  # per fold; the many from this stacking weight on


@dataclass(frozen=True, eq=False)
class ForestLearner(Learner):
    """Its trees are regrown whenever it is asked."""

    name, inflation = "forest", NOISY_INFLATION
    rows: np.ndarray  # of the table, that have a label
    labels: np.ndarray  # of those
    training: list[np.ndarray]  # per fold, rows of the table
    selected: list[np.ndarray]  # per fold, the statistics that screening chose
    seeds: list[int]
    n_trees: int

    @classmethod
    def fit(cls, task: Task) -> Self:
        training = [task.rows[fold.training].astype(np.int32) for fold in task.folds]
        selected = [stage.columns for stage in task.first_stages]
        seeds = task.rng.integers(2**31, size=len(task.folds)).tolist()
        return cls(task.rows.astype(np.int32), task.labels, training, selected, seeds, _FEW_TREES)

    def given_weight(self, weight: float) -> Self:
        is_enough = weight < _MATTERS or self.n_trees >= _MANY_TREES
        return self if is_enough else replace(self, n_trees=_MANY_TREES)

    def log_ratios(
        self, fold: int, points: Points, which: np.ndarray, log_frequencies: np.ndarray
    ) -> np.ndarray:
        assert points.codes is not None and points.table_codes is not None
        frequencies = np.bincount(self.labels) / len(self.labels)
        labels = np.zeros(points.table_codes.shape[1], np.int32)  # no tree draws the other rows
        labels[self.rows] = self.labels
        spec = ForestSpec(
            points.table_codes,
            self.seeds[fold],
            labels,
            len(frequencies),
            row_pool=self.training[fold],
            n_draws=min(len(self.training[fold]), _MAX_DRAWS),
            feature_pool=favouring(len(points.codes), self.selected[fold]),
            min_split=6,
        )
        queries = Queries.new(points.codes.take(which, axis=1))
        found = tally(spec, queries, [self.n_trees], one_hot(labels, len(frequencies)))
        return np.log(found.means()[0, :, 0] / frequencies + _SMOOTHING, dtype=np.float32)
