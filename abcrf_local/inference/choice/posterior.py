"""The one estimator that turns any method's neighbourhoods into probabilities.

Around a point, each model has an observed share of the rows and a share expected from the offset:
the learned axes, or else the table's frequencies. The log of their ratio is the intercept of a
local logit. Held-out rows decide how much the offset and each neighbourhood size count.
"""

import numpy as np

from abcrf_local.inference.choice.comparison import Question
from abcrf_local.inference.learners.logit import log_softmax
from abcrf_local.inference.learners.stacking import Blend

N_SIGNS = 16  # columns of random signs, whose means measure how few rows a neighbourhood holds
N_DRAWS = 400
_MAX_CONSTANTS = 25  # with more models they cost more memory and noise than they are worth
_SHARPNESS = 3.0
_SMOOTHING = 0.1  # of a model's frequency, added to both shares
_SPLIT_INFLUENCE = 2.1  # a label also moves the splits, doubling its effect; set by simulation


def evidence(
    offsets: np.ndarray, means: np.ndarray, frequencies: np.ndarray, learned: bool
) -> np.ndarray:
    """A blend's sources, from offsets (models, points) and means (points, sizes, values).

    Without learned axes, each model also gets a constant: some split rules favour some models.
    """
    k, padding = len(frequencies), _SMOOTHING * frequencies
    local = np.log((means[..., :k] + padding) / (means[..., k : 2 * k] + padding))
    parts = [_offset_evidence(offsets - np.log(frequencies)[:, None]), local.transpose(1, 2, 0)]
    if not learned and k <= _MAX_CONSTANTS:
        parts.append(np.broadcast_to(np.eye(k)[:, :, None], (k, k, len(means))))
    return np.concatenate(parts, dtype=np.float32)


def _offset_evidence(ratios: np.ndarray) -> np.ndarray:
    """The log ratios, and a soft indicator of the largest, with which a posterior can level off."""
    return np.array([ratios, np.exp(log_softmax(_SHARPNESS * ratios))])


def first_guess(n_sources: int, n_sizes: int, learned: bool) -> np.ndarray:
    """The blend's coefficients before any held-out row is seen."""
    guess = np.zeros(n_sources)
    guess[0], guess[2 : 2 + n_sizes] = 1, 0 if learned else 1 / n_sizes
    return guess


def answers(scores: np.ndarray, question: Question, trust: np.ndarray | float = 1.0) -> np.ndarray:
    """From log probabilities (models, …) to a posterior (…, answers) under the prior.

    It claims no more than a finite table can: evidence fades with `trust`, and none reaches zero.
    """
    base = np.log(question.frequencies).reshape(-1, *[1] * (scores.ndim - 1))
    shares = np.moveaxis(np.exp(log_softmax(base + trust * (scores - base))), 0, -1)
    least = floor(question)
    return (1 - least.sum()) * question.posterior(shares) + least


def floor(question: Question) -> np.ndarray:
    """The least probability of each answer: half a row of the table, under a uniform prior."""
    return question.prior * len(question.models) / 2 / question.counts.sum()


def monte_carlo_draws(
    blend: Blend, sources: np.ndarray, fold_errors: np.ndarray, means: np.ndarray, seed: int
) -> np.ndarray:
    """(models, draws, points): log probabilities that other tables and trees might have given.

    `fold_errors` is (folds, models, points), with the variance that the axes have over tables.
    """
    rng = np.random.default_rng(seed)
    scores, (n_folds, k, _) = blend(sources), fold_errors.shape
    p = np.exp(scores)

    # The global learners: Student's t on the folds' spread.
    mixtures = rng.standard_normal((N_DRAWS, n_folds))
    mixtures /= np.sqrt(rng.chisquare(max(n_folds - 1, 1), (N_DRAWS, 1)))
    moved = sources[0] + np.tensordot(mixtures, fold_errors, 1)
    change = _offset_evidence(moved.swapaxes(0, 1)) - sources[:2, :, None]
    noise = np.tensordot(blend.coefficients[:2], change, 1).swapaxes(0, 1)

    # The blend's coefficients.
    errors = rng.multivariate_normal(np.zeros(len(sources)), blend.covariance, N_DRAWS)
    noise += np.tensordot(errors, sources, 1)

    # The labels of the neighbours: multinomial noise, scaled by the root of Σ weight².
    slopes = blend.coefficients[2 : 2 + means.shape[1], None] / (
        means[..., :k] + _SMOOTHING * np.exp(blend.log_frequencies)
    )
    gains = np.sqrt((np.einsum("psk,psr->kpr", slopes, means[..., 2 * k :]) ** 2).mean(axis=2))
    free = np.sqrt(p) * rng.standard_normal((N_DRAWS, k, 1))
    noise += _SPLIT_INFLUENCE * gains * (free - p * free.sum(axis=1, keepdims=True))
    return log_softmax((scores + noise).transpose(1, 0, 2))
