"""Linear discriminant axes, which standard ABC-RF adds to the statistics. They are cross-fitted."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.inference.learners.classifiers import DiscriminantLearner
from abcrf_local.inference.learners.cross_fitting import cross_predict
from abcrf_local.inference.learners.interface import INFLATION, Task
from abcrf_local.inference.learners.linear import Linear, principal_axes
from abcrf_local.inference.learners.probabilities import centred
from abcrf_local.inference.targets import Predicted


@dataclass(frozen=True, eq=False)
class DiscriminantAxes:
    folds: list[Linear]
    rotation: Linear

    def __call__(self, standardized: np.ndarray) -> Predicted:
        """The values are those of the axes, and the errors those of the log densities."""
        scores = centred(np.array([fold(standardized) for fold in self.folds]))
        mean = scores.mean(axis=0)
        return Predicted(self.rotation(mean), (scores - mean) * np.sqrt(INFLATION))


def fit_discriminant_axes(task: Task) -> tuple[DiscriminantAxes, np.ndarray]:
    """The axes, and the table's own cross-fitted values on them."""
    folds = DiscriminantLearner.fit(task).folds
    scores = centred(cross_predict(folds, task.standardized, task.folds))
    rotation = principal_axes(scores, min(scores.shape[1] - 1, task.standardized.shape[1]))
    return DiscriminantAxes(folds, rotation), rotation(scores)
