"""Axes added to the statistics, from global learners.

All are cross-fitted: a row's axes come from learners that never saw it, selection of statistics
included. A new point gets the mean over the folds' learners.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from abcrf_local.inference.learners.cross_fitting import Fold, cross_predict, in_row_order
from abcrf_local.inference.learners.forest import ForestLearner, ask_forests
from abcrf_local.inference.learners.linear import Linear, cross_fit_discriminants, principal_axes
from abcrf_local.inference.learners.probabilities import centred, log_softmax
from abcrf_local.inference.learners.stacking import Stacking, cross_stack
from abcrf_local.inference.learners.two_stage import LINEAR_ROWS, Classifier, fit_classifiers

_TREES_PER_FOLD, _FOREST_MATTERS = (12, 100), 0.25  # the more only past this stacking weight
_FLOOR = -15.0  # log probabilities below this all mean "impossible"
# Variance over independent tables ÷ variance over folds. A jackknife would give 3.2, and noise that
# is independent between folds 0.2, as much of a network's or forest's is. Set by simulation.
_INFLATION, NOISY_INFLATION, _NOISY = 2.8, 1.6, ("network", "forest")

#: By name, further cross-fitted log densities of the models: (rows, models) for the table, and
#: (folds, points, models) for new points.
Likelihoods = dict[str, np.ndarray]


class AxisValues(NamedTuple):
    """The axes at new points."""

    values: np.ndarray  # (points, axes)
    errors: np.ndarray  # (folds, points, models): as large as log densities vary over tables


def _discriminants(
    standardized: np.ndarray, onehot: np.ndarray, folds: list[Fold], jobs: int
) -> list[Linear]:
    parts = [fold.held_out[: LINEAR_ROWS // (len(folds) - 1)] for fold in folds]
    return cross_fit_discriminants(standardized, onehot, parts, jobs)


@dataclass(frozen=True, eq=False)
class DiscriminantAxes:
    """The canonical axes of linear discriminant analysis."""

    folds: list[Linear]
    rotation: Linear

    def __call__(self, standardized: np.ndarray) -> AxisValues:
        scores = centred(np.array([fold(standardized) for fold in self.folds]))
        mean = scores.mean(axis=0)
        errors = (scores - mean) * np.sqrt(_INFLATION)
        return AxisValues(self.rotation(mean), errors)


def fit_discriminant_axes(
    standardized: np.ndarray, onehot: np.ndarray, folds: list[Fold], jobs: int
) -> tuple[DiscriminantAxes, np.ndarray]:
    """The axes, and the table's own cross-fitted values on them."""
    learners = _discriminants(standardized, onehot, folds, jobs)
    scores = centred(cross_predict(learners, standardized, folds))
    rotation = principal_axes(scores, min(onehot.shape[1] - 1, standardized.shape[1]))
    return DiscriminantAxes(learners, rotation), rotation(scores)


def _log_ratios(scores: dict[str, np.ndarray], base: np.ndarray) -> dict[str, np.ndarray]:
    """The logit and the network give log probabilities, and the others log densities."""
    densities = scores.keys() - {"logit", "network"}
    scores = scores | {name: log_softmax(scores[name] + base) for name in densities}
    return {name: np.maximum(each, _FLOOR) - base for name, each in scores.items()}


def _by_name(discriminants: list[Linear], classifiers: list[Classifier]) -> dict[str, list]:
    return {
        "discriminant": discriminants,
        "logit": [each.first.linear for each in classifiers],
        "network": classifiers,
    }


@dataclass(frozen=True, eq=False)
class LearnedAxes:
    """Each model's log probability, stacked from discriminant, logit, network and forest."""

    discriminants: list[Linear]  # one per fold
    classifiers: list[Classifier]
    forests: list[ForestLearner]
    stacking: Stacking
    lowest: np.ndarray  # per model, among the table's rows

    @property
    def selected(self) -> np.ndarray:
        """The features that every fold chose, and so chosen without any one row."""
        return reduce(np.intersect1d, [forest.selected for forest in self.forests])

    def __call__(
        self, standardized: np.ndarray, forest: np.ndarray, likelihoods: Likelihoods
    ) -> AxisValues:
        """`forest` (folds, points, models) is what `self.forests` say of the points."""
        scores = likelihoods | {
            name: np.array([learner(standardized) for learner in learners])
            for name, learners in _by_name(self.discriminants, self.classifiers).items()
        }
        ratios = _log_ratios(scores, self.stacking.log_frequencies) | {"forest": forest}
        by_fold = np.maximum(self.stacking(ratios), self.lowest)
        inflation = np.average(
            [NOISY_INFLATION if name in _NOISY else _INFLATION for name in ratios],
            weights=[self.stacking.weights[name] + 1e-9 for name in ratios],
        )
        mean = by_fold.mean(axis=0)
        return AxisValues(log_softmax(mean), (by_fold - mean) * np.sqrt(inflation))


def fit_learned_axes(
    standardized: np.ndarray,
    codes: np.ndarray,
    onehot: np.ndarray,
    parameter_scores: np.ndarray,
    likelihoods: Likelihoods,
    leaders: np.ndarray,
    folds: list[Fold],
    rng: np.random.Generator,
    jobs: int,
) -> tuple[LearnedAxes, np.ndarray]:
    """The axes, and the table's own cross-fitted values on them."""
    labels, frequencies = onehot.argmax(axis=1).astype(np.int32), onehot.mean(axis=0, dtype=float)
    discriminants = _discriminants(standardized, onehot, folds, jobs)
    classifiers = fit_classifiers(standardized, labels, parameter_scores, folds, rng, jobs)
    scores = likelihoods | {
        name: cross_predict(learners, standardized, folds)
        for name, learners in _by_name(discriminants, classifiers).items()
    }
    ratios = _log_ratios(scores, np.log(frequencies).astype(np.float32))
    points, seeds = (
        [codes.take(f.held_out, axis=1) for f in folds],
        rng.integers(2**31, size=len(folds)),
    )
    for n_trees in _TREES_PER_FOLD:
        forests = [
            ForestLearner(fold.training.astype(np.int32), each.first.columns, seed, n_trees)
            for fold, each, seed in zip(folds, classifiers, seeds.tolist(), strict=True)
        ]
        ratios["forest"] = in_row_order(ask_forests(forests, codes, labels, points, jobs), folds)
        guess = {"logit": 0.5, "network": 0.5}
        stacking, axes = cross_stack(ratios, labels, leaders, frequencies, guess, folds)
        if stacking.weights["forest"] < _FOREST_MATTERS:
            break
    return LearnedAxes(discriminants, classifiers, forests, stacking, axes.min(axis=0)), axes
