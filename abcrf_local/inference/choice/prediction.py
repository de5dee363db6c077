"""A fit applied to observations, as arrays."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.tally import tally
from abcrf_local.forest.trees import Queries
from abcrf_local.inference.choice import posterior
from abcrf_local.inference.choice.fitting import Basis, Fit
from abcrf_local.inference.choice.methods import METHODS, Ground, second_opinion
from abcrf_local.inference.goodness_of_fit import Placement

_BATCH = 10_000  # observations that share one growing of the forest
_DRAW_BATCH = 250


@dataclass(frozen=True, eq=False)
class Prediction:
    """Arrays (observations, answers), unless said."""

    posterior: np.ndarray
    low: np.ndarray  # the 95% interval for Monte Carlo error
    high: np.ndarray
    steadiness: np.ndarray  # (observations,): how often other tables would make the same choice
    votes: np.ndarray
    reweighted_votes: np.ndarray  # their shares under the prior, to compare with the posterior
    placement: Placement
    tamed: np.ndarray  # (observations, features), not clamped
    queries: Queries
    abcrf_probability: np.ndarray | None  # (observations,), for the global method


def predict(fit: Fit, statistics: np.ndarray, jobs: int) -> Prediction:
    """`statistics` has a row per observation, and the fit's statistics in its order."""
    basis, question, settings = fit.basis, fit.basis.question, fit.basis.settings
    columns = basis.features.columns(statistics)
    tamed = basis.taming(columns, clamp=False)
    placement = fit.support.place(tamed)
    offsets, axes, fold_errors = _global_view(basis, columns, jobs)
    queries = Queries.new(basis.binned.encode([*columns, *axes]))
    ground = basis.ground(jobs, posterior.N_SIGNS)
    batches = [
        _neighbourhoods(ground, queries.take(batch))
        for batch in np.array_split(np.arange(len(statistics)), -(-len(statistics) // _BATCH))
    ]
    means, votes = (np.concatenate(arrays) for arrays in zip(*batches, strict=True))

    sources = posterior.evidence(offsets, means, question.frequencies, bool(basis.learned))
    answers = posterior.answers(fit.blend(sources), question, placement.trust)
    low, high, steadiness = np.empty_like(answers), np.empty_like(answers), np.empty(len(answers))
    for start in range(0, len(answers), _DRAW_BATCH):
        part = slice(start, start + _DRAW_BATCH)
        draws = posterior.monte_carlo_draws(
            fit.blend, sources[..., part], fold_errors[..., part], means[part], settings.seed
        )
        draws = posterior.answers(draws, question, placement.trust[part])
        tail = len(draws) // 40
        low[part], high[part] = np.sort(draws, axis=0)[[tail, -1 - tail]]
        steadiness[part] = (draws.argmax(axis=2) == answers[part].argmax(axis=1)).mean(axis=0)
    return Prediction(
        posterior=answers,
        low=np.minimum(low, answers),
        high=np.maximum(high, answers),
        steadiness=steadiness,
        votes=votes @ question.membership,
        reweighted_votes=question.posterior(votes),
        placement=placement,
        tamed=tamed,
        queries=queries,
        abcrf_probability=_pudlo(fit, ground, queries) if settings.method == "global" else None,
    )


def _global_view(
    basis: Basis, columns: list[np.ndarray], jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The offsets, the axes, and the axes' errors by fold."""
    tamed = basis.taming(columns)
    if basis.learned:
        binned = basis.binned.head(len(columns))
        forest = basis.learned.forest.by_fold(
            binned.codes, basis.labels, binned.encode(columns), jobs
        )
        axes, errors = basis.learned(tamed, forest)
        return axes, axes, errors
    offsets = basis.offsets[:, :1].repeat(len(tamed), axis=1)
    if basis.discriminant:
        return offsets, *basis.discriminant(tamed)
    return offsets, offsets[:0], 0 * offsets[None]


def _neighbourhoods(ground: Ground, queries: Queries) -> tuple[np.ndarray, np.ndarray]:
    stages = [ground.settings.n_trees]
    found = METHODS[ground.settings.method].neighbourhoods(ground, queries, stages).stage(0)
    voters = found if found.votes.size else second_opinion(ground, queries, stages).stage(0)
    return found.means(), voters.votes


def _pudlo(fit: Fit, ground: Ground, queries: Queries) -> np.ndarray:
    """One minus a regression forest's prediction of the votes' out-of-bag errors."""
    missed = np.zeros((len(ground.labels), 1), np.float32)
    missed[fit.held_out.rows, 0] = fit.held_out.vote_missed
    plan = ground.base(2, n_classes=0, targets=missed, population=fit.held_out.rows, min_split=6)
    return (
        1
        - tally(plan, queries, [ground.settings.n_trees], missed, jobs=ground.jobs).means().ravel()
    )
