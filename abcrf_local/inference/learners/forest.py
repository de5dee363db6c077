"""A standard forest as one of the global learners: the best at sharp, axis-parallel boundaries.

It is cross-fitted like the others. An out-of-bag share would differ from its neighbours' by the
row's own label, which a later forest could read off.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.tally import tally
from abcrf_local.forest.trees import ForestSpec, Queries, favouring
from abcrf_local.inference.learners.probabilities import one_hot
from abcrf_local.parallel.threads import ordered_map

_MAX_DRAWS = 50_000
_SMOOTHING = 0.03  # of a model's frequency


@dataclass(frozen=True, eq=False)
class ForestLearner:
    """One fold's forest. Its trees are regrown whenever it is asked."""

    training: np.ndarray
    selected: np.ndarray  # the statistics that screening chose
    seed: int
    n_trees: int

    def __call__(self, codes: np.ndarray, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(points, models): log ratios of share to frequency, at codes (statistics, points)."""
        frequencies = np.bincount(labels) / len(labels)
        spec = ForestSpec(
            codes,
            self.seed,
            labels,
            len(frequencies),
            row_pool=self.training,
            n_draws=min(len(self.training), _MAX_DRAWS),
            feature_pool=favouring(len(codes), self.selected),
            min_split=6,
        )
        found = tally(spec, Queries.new(points), [self.n_trees], one_hot(labels, len(frequencies)))
        return np.log(found.means()[0, :, 0] / frequencies + _SMOOTHING, dtype=np.float32)


def ask_forests(
    forests: Sequence[ForestLearner],
    codes: np.ndarray,
    labels: np.ndarray,
    points: Sequence[np.ndarray],
    jobs: int,
) -> list[np.ndarray]:
    """Each forest at its own points."""
    tasks = list(zip(forests, points, strict=True))
    return list(ordered_map(lambda task: task[0](codes, labels, task[1]), tasks, jobs))
