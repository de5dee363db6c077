"""Screening, a linear learner, and a network that starts from that learner's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.threads import ordered_map
from abcrf_local.inference.learners.cross_fitting import Fold, in_blocks
from abcrf_local.inference.learners.linear import Linear, fit_ridge
from abcrf_local.inference.learners.logit import SparseLogit, fit_sparse_logit
from abcrf_local.inference.learners.network import Network, fit_networks
from abcrf_local.inference.learners.probabilities import centred
from abcrf_local.inference.learners.screening import informative, with_interacting

LINEAR_ROWS = 60_000  # linear learners gain nothing from more
MAX_STATISTICS = 400  # given to the linear learner


@dataclass(frozen=True, eq=False)
class TwoStage:
    """One fold's pair. Each predicts log probabilities of classes, or else targets."""

    linear: SparseLogit | Linear
    columns: np.ndarray  # the features that the network sees
    network: Network

    def __call__(self, standardized: np.ndarray) -> np.ndarray:
        first = self.linear(standardized)
        return self.network(_inputs(standardized, self.columns, first, self.network.classifies))


def _inputs(
    standardized: np.ndarray, columns: np.ndarray, first: np.ndarray, classifies: bool
) -> np.ndarray:
    scores = centred(np.maximum(first, -10)) / 3 if classifies else first
    return np.hstack([standardized.take(columns, axis=1).clip(-6, 6), scores])


def fit_two_stage(
    standardized: np.ndarray,
    responses: np.ndarray,
    classifies: bool,
    folds: Sequence[Fold],
    rng: np.random.Generator,
    jobs: int,
) -> list[TwoStage]:
    """A pair per fold. `responses` are one-hot labels, or targets of about unit scale."""

    def fit_linear(fold: Fold) -> tuple:
        rows = fold.training[:LINEAR_ROWS]
        values, wanted = standardized[rows], responses[rows]
        columns = informative(values, wanted, MAX_STATISTICS)
        linear = (fit_sparse_logit if classifies else fit_ridge)(values, wanted, columns)
        first = in_blocks(linear, standardized)
        residuals = wanted - (np.exp(first[rows]) if classifies else first[rows])
        columns = with_interacting(values, residuals, columns)
        return linear, columns, lambda at: _inputs(standardized[at], columns, first[at], classifies)

    linear, columns, inputs = zip(*ordered_map(fit_linear, folds, jobs), strict=True)
    networks = fit_networks(inputs, folds, responses, classifies, rng, jobs)
    return [*map(TwoStage, linear, columns, networks)]
