"""Questions whose answer is one of several classes, and the one way in which they are learned.

Everything is cross-fitted: a row's probabilities come from learners that never saw it, selection
of statistics included. A new point gets the mean over the folds' learners.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from abcrf_local.errors import InputError
from abcrf_local.inference.learners.classifiers import ALL_LEARNERS, AnyLearner
from abcrf_local.inference.learners.cross_fitting import N_FOLDS, in_row_order, stratified_folds
from abcrf_local.inference.learners.forest import ForestLearner
from abcrf_local.inference.learners.interface import INFLATION, Points, Task, ratios_of_densities
from abcrf_local.inference.learners.probabilities import log_softmax
from abcrf_local.inference.learners.stacking import Stacking, cross_stack
from abcrf_local.parallel.threads import ordered_map

MIN_ROWS = 10  # per class
NO_LABEL = -1

#: By name, further cross-fitted log densities of the classes: (rows, classes) for the table, and
#: (folds, points, classes) for new points.
Likelihoods = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Target:
    """The models, their groups, or any other discrete property of the rows."""

    name: str
    classes: list[str]
    labels: np.ndarray  # per row, an index into `classes`, or `NO_LABEL`
    prior: np.ndarray  # over the classes; the counts of rows never act as one

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels[self.labels != NO_LABEL], minlength=len(self.classes))


class Predicted(NamedTuple):
    """What learners say of new points."""

    values: np.ndarray  # (points, classes): log probabilities, at the rows' frequencies
    errors: np.ndarray  # (folds, points, classes): as large as those vary over tables


@dataclass(frozen=True, eq=False)
class Predictor:
    """A target's stacked learners. A fit can store it."""

    name: str
    classes: list[str]
    prior: np.ndarray
    learners: list[AnyLearner]
    stacking: Stacking
    lowest: np.ndarray  # per class, the least log probability among the rows

    @property
    def selected(self) -> np.ndarray:
        """The features that every fold's forest favours, and so chosen without any one row."""
        (forest,) = (each for each in self.learners if isinstance(each, ForestLearner))
        return reduce(np.intersect1d, forest.selected)

    def __call__(
        self, points: Points, jobs: int = 1, likelihoods: Likelihoods | None = None
    ) -> Predicted:
        base, weights = self.stacking.log_frequencies, self.stacking.weights
        everywhere = [np.arange(len(points.standardized))] * N_FOLDS
        ratios = {name: ratios_of_densities(x, base) for name, x in (likelihoods or {}).items()}
        inflations = dict.fromkeys(ratios, INFLATION)
        for learner in self.learners:
            ratios[learner.name] = np.array(_by_fold(learner, points, everywhere, base, jobs))
            inflations[learner.name] = learner.inflation
        by_fold = np.maximum(self.stacking(ratios), self.lowest)
        inflation = np.average([*inflations.values()], weights=[weights[n] + 1e-9 for n in ratios])
        mean = by_fold.mean(axis=0)
        return Predicted(log_softmax(mean), (by_fold - mean) * np.sqrt(inflation))

    def posterior(self, log_probabilities: np.ndarray) -> np.ndarray:
        """From log probabilities at the rows' frequencies to probabilities under the prior."""
        evidences = log_probabilities - self.stacking.log_frequencies
        return np.exp(log_softmax(evidences + np.log(self.prior)))


def learn_target(
    target: Target,
    table: Points,
    clusters: np.ndarray,
    rng: np.random.Generator,
    jobs: int = 1,
    learners: Sequence[type[AnyLearner]] = ALL_LEARNERS,
    parameters: np.ndarray | None = None,
    likelihoods: Likelihoods | None = None,
) -> tuple[Predictor, np.ndarray]:
    """A predictor, and each row's out-of-fold log probabilities, which are NaN without a label.

    Rows with the same number in `clusters` are held out together.
    """
    if (counts := target.counts).min() < MIN_ROWS:
        raise InputError(
            f"{target.name}: {target.classes[counts.argmin()]!r} has {counts.min()} rows, and "
            f"learning it needs {MIN_ROWS}; simulate more"
        )
    rows = np.flatnonzero(target.labels != NO_LABEL)
    points = table if len(rows) == len(target.labels) else table.take(rows)
    labels, frequencies = target.labels[rows].astype(np.int32), counts / counts.sum()
    _, firsts, cluster_of = np.unique(clusters[rows], return_index=True, return_inverse=True)
    clusters = firsts[cluster_of]
    folds = stratified_folds(labels, clusters, rng)
    taught = np.empty((len(rows), 0)) if parameters is None else parameters[rows]
    task = Task(rows, points.standardized, labels, taught, folds, rng, jobs)

    base, held_out = np.log(frequencies).astype(np.float32), [fold.held_out for fold in folds]
    ratios = {name: ratios_of_densities(x[rows], base) for name, x in (likelihoods or {}).items()}
    guess = {kind.name: kind.first_guess for kind in learners}
    fitted = untried = [kind.fit(task) for kind in learners]
    while untried:
        for each in untried:
            ratios[each.name] = in_row_order(_by_fold(each, points, held_out, base, jobs), folds)
        stacking, found = cross_stack(ratios, labels, clusters, frequencies, guess, folds)
        tried, fitted = fitted, [each.given_weight(stacking.weights[each.name]) for each in fitted]
        untried = [each for each in fitted if each not in tried]

    out_of_fold = np.full((len(target.labels), len(counts)), np.nan, np.float32)
    out_of_fold[rows] = found
    lowest = found.min(axis=0)
    predictor = Predictor(target.name, target.classes, target.prior, fitted, stacking, lowest)
    return predictor, out_of_fold


def _by_fold(
    learner: AnyLearner, points: Points, which: list[np.ndarray], base: np.ndarray, jobs: int
) -> list[np.ndarray]:
    """Each fold's log ratios at its own choice of the points."""

    def ask(fold: int) -> np.ndarray:
        return learner.log_ratios(fold, points, which[fold], base)

    return list(ordered_map(ask, range(len(which)), jobs))
