"""Axes added to the statistics, from global learners.

All are cross-fitted: a row's axes come from learners that never saw it, selection of statistics
included. A new point gets the mean over the folds' learners.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from abcrf_local.forest.threads import ordered_map
from abcrf_local.inference.learners.forest import ForestLearner
from abcrf_local.inference.learners.linear import Linear, fit_discriminant, principal_axes
from abcrf_local.inference.learners.logit import SparseLogit, fit_sparse_logit, log_softmax
from abcrf_local.inference.learners.network import Lesson, Network, fit_networks
from abcrf_local.inference.learners.screening import informative, with_interacting
from abcrf_local.inference.learners.stacking import Blend, cross_blend, deal_folds

LINEAR_ROWS = 60_000  # linear learners gain nothing from more
MAX_STATISTICS = 400  # given to the logit
_FLOOR = -15.0  # log probabilities below this all mean "impossible"
_BLOCK = 20_000
# Variance over independent tables ÷ variance over folds. A jackknife would give 3.2, and noise that
# is independent between folds 0.2, as much of a network's or forest's is. Set by simulation.
_LINEAR_INFLATION, _RANDOM_INFLATION = 2.0, 0.9


def in_blocks(
    learner: Callable[[np.ndarray], np.ndarray], tamed: np.ndarray, rows: np.ndarray | None = None
) -> np.ndarray:
    """Apply a learner to `rows`, by default all, a few at a time; join along the last axis."""
    rows = np.arange(len(tamed)) if rows is None else rows
    return np.concatenate(
        [learner(tamed[rows[i : i + _BLOCK]]) for i in range(0, len(rows), _BLOCK)], -1
    )


@dataclass(frozen=True, eq=False)
class DiscriminantAxes:
    """The canonical axes of linear discriminant analysis."""

    folds: list[Linear]
    rotation: Linear

    def __call__(self, tamed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The axes (axes, points), and the errors (folds, models, points) of the log densities."""
        scores = np.array([_centred(fold(tamed)) for fold in self.folds])
        mean = scores.mean(axis=0)
        return self.rotation(mean.T), (scores - mean) * np.sqrt(_LINEAR_INFLATION)


def fit_discriminant_axes(
    tamed: np.ndarray, onehot: np.ndarray, rng: np.random.Generator, jobs: int
) -> tuple[DiscriminantAxes, np.ndarray]:
    """The axes, and the table's own cross-fitted values on them."""
    scores = np.empty(onehot.shape, np.float32)

    def fit_fold(fold: tuple[np.ndarray, np.ndarray]) -> Linear:
        training, held_out = fold[0][:LINEAR_ROWS], fold[1]
        learner = fit_discriminant(tamed[training], onehot[:, training])
        scores[:, held_out] = _centred(in_blocks(learner, tamed, held_out))
        return learner

    learners = list(ordered_map(fit_fold, deal_folds(onehot.argmax(axis=0), rng), jobs))
    rotation = principal_axes(scores.T, min(len(onehot) - 1, tamed.shape[1]))
    return DiscriminantAxes(learners, rotation), rotation(scores.T)


def _centred(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=0)


@dataclass(frozen=True, eq=False)
class _Learners:
    """One fold's learners."""

    discriminant: Linear
    logit: SparseLogit
    columns: np.ndarray  # the statistics that the network sees
    network: Network

    def __call__(self, tamed: np.ndarray, log_frequencies: np.ndarray) -> np.ndarray:
        """(learners, classes, points): log ratios of probability to frequency."""
        base = log_frequencies[:, None]
        logit = self.logit(tamed)
        network = self.network(network_inputs(tamed, self.columns, _scaled(logit)))
        return (
            np.maximum([log_softmax(self.discriminant(tamed) + base), logit, network], _FLOOR)
            - base
        )


def network_inputs(tamed: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Chosen statistics beside a linear learner's scores, which spare the network that work."""
    return np.hstack([tamed.take(columns, axis=1).clip(-6, 6), scores.T])


def _scaled(log_probabilities: np.ndarray) -> np.ndarray:
    return _centred(np.maximum(log_probabilities, -10)) / 3


@dataclass(frozen=True, eq=False)
class LearnedAxes:
    """Each model's log probability under a blend of discriminant, logit, network and forest."""

    folds: list[_Learners]
    forest: ForestLearner
    blend: Blend
    lowest: np.ndarray  # per model, among the table's rows

    def __call__(self, tamed: np.ndarray, forest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The axes (models, points), and their errors (folds, models, points).

        `forest` is what `self.forest.by_fold` says of the points.
        """
        scores = [
            self.blend(np.vstack([fold(tamed, self.blend.log_frequencies), trees[None]]))
            for fold, trees in zip(self.folds, forest, strict=True)
        ]
        by_fold, weights = np.maximum(scores, self.lowest[:, None]), self.blend.coefficients + 1e-9
        inflation = np.average([_LINEAR_INFLATION] * 2 + [_RANDOM_INFLATION] * 2, weights=weights)
        mean = by_fold.mean(axis=0)
        return log_softmax(mean), (by_fold - mean) * np.sqrt(inflation)


def fit_learned_axes(
    tamed: np.ndarray, codes: np.ndarray, onehot: np.ndarray, rng: np.random.Generator, jobs: int
) -> tuple[LearnedAxes, np.ndarray]:
    """The axes, and the table's own cross-fitted values on them; `onehot` is (models, rows)."""
    labels, frequencies = onehot.argmax(axis=0), onehot.mean(axis=1, dtype=float)
    folds = deal_folds(labels, rng)

    def fit_linear(fold: tuple[np.ndarray, np.ndarray]) -> tuple:
        rows = fold[0][:LINEAR_ROWS]
        values, responses = tamed[rows], onehot.take(rows, axis=1)
        columns = informative(values, responses.T, MAX_STATISTICS)
        logit = fit_sparse_logit(values, responses, columns)
        scores = in_blocks(logit, tamed)
        columns = with_interacting(values, (responses - np.exp(scores[:, rows])).T, columns)
        scores = _scaled(scores)
        lesson = Lesson(lambda rows: network_inputs(tamed[rows], columns, scores[:, rows]), *fold)
        return fit_discriminant(values, responses), logit, columns, lesson

    linear = list(ordered_map(fit_linear, folds, jobs))
    networks = fit_networks([parts[-1] for parts in linear], onehot, True, rng, jobs)
    learners = [
        _Learners(discriminant, logit, columns, network)
        for (discriminant, logit, columns, _), network in zip(linear, networks, strict=True)
    ]

    base = np.log(frequencies).astype(np.float32)
    selected = reduce(np.intersect1d, [learner.columns for learner in learners])
    forest = ForestLearner(selected, int(rng.integers(2**31)))
    sources = np.empty((4, *onehot.shape), np.float32)
    sources[3] = forest.held_out(codes, labels.astype(np.int32), jobs)
    for learner, (_, held_out) in zip(learners, folds, strict=True):
        sources[:3, :, held_out] = in_blocks(
            partial(learner, log_frequencies=base), tamed, held_out
        )
    blend, scores = cross_blend(sources, labels, frequencies, np.array([0.0, 0.5, 0.5, 0.0]), folds)
    return LearnedAxes(learners, forest, blend, scores.min(axis=1)), scores
