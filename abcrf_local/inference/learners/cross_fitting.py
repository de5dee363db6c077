"""Predicting each row of a table with learners that never saw it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from abcrf_local.parallel.threads import ordered_map

N_FOLDS = 5
_BLOCK = 1000  # rows, so that they stay in the cache from one step to the next

#: A fitted function: standardized features (points, features) to predictions (points, …).
Mapper = Callable[[np.ndarray], np.ndarray]


class Fold(NamedTuple):
    training: np.ndarray  # rows, in random order
    held_out: np.ndarray


def stratified_folds(
    labels: np.ndarray, clusters: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Folds over which each class is spread evenly. A row goes with its cluster's first."""
    shuffled = rng.permutation(len(labels))
    dealt = shuffled[clusters[shuffled] == shuffled]
    fold = np.empty(len(labels), int)
    fold[dealt[np.argsort(labels[dealt], kind="stable")]] = np.arange(len(dealt)) % N_FOLDS
    fold = fold[clusters[shuffled]]
    return [Fold(shuffled[fold != f], shuffled[fold == f]) for f in range(N_FOLDS)]


def in_blocks(
    learner: Mapper, features: np.ndarray, rows: np.ndarray | None = None, jobs: int = 1
) -> np.ndarray:
    """Apply a learner to `rows`, by default all, a few at a time."""
    rows = np.arange(len(features)) if rows is None else rows
    blocks = [rows[i : i + _BLOCK] for i in range(0, len(rows), _BLOCK)]
    return np.concatenate([*ordered_map(lambda block: learner(features[block]), blocks, jobs)])


def cross_predict(
    learners: Sequence[Mapper], features: np.ndarray, folds: Sequence[Fold]
) -> np.ndarray:
    """Each row's prediction by the learner of the fold that held it out."""
    parts = [
        in_blocks(learner, features, fold.held_out)
        for learner, fold in zip(learners, folds, strict=True)
    ]
    return in_row_order(parts, folds)


def in_row_order(parts: Sequence[np.ndarray], folds: Sequence[Fold]) -> np.ndarray:
    """Join what was found for each fold's held-out rows."""
    return np.concatenate(parts)[np.argsort(np.concatenate([fold.held_out for fold in folds]))]
