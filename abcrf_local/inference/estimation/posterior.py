"""One model's joint posterior, as equally weighted draws."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from abcrf_local.forest.binning import some_rows
from abcrf_local.inference.estimation.forests import ParameterForests, resampled
from abcrf_local.inference.estimation.sources import Sources, centres, standardized_errors
from abcrf_local.inference.estimation.space import ParameterSpace, Values
from abcrf_local.inference.learners.cross_fitting import stratified_folds
from abcrf_local.inference.learners.mixture import Mixtures, fit_density_networks
from abcrf_local.settings import EstimateSettings

N_HELD_OUT = 1000
_HELD_OUT_DRAWS = 200
_WIDENINGS, _LEAST_COVERAGE = (1.0, 1.1, 1.25, 1.5, 2.0), 0.86


class Rows(NamedTuple):
    """The features of the table's rows, or of the observations."""

    columns: list[np.ndarray]
    standardized: np.ndarray


@dataclass(frozen=True, eq=False)
class Posterior:
    draws: Values  # (observations, draws)
    held_out_rows: np.ndarray
    held_out_draws: Values  # (those rows, draws), by learners that never saw them
    network_share: float
    forests: ParameterForests
    likelihood_share: float = 0.0


def fit_posterior(
    space: ParameterSpace,
    table: Rows,
    observed: Rows,
    clusters: np.ndarray,
    n_draws: int,
    settings: EstimateSettings,
    jobs: int,
) -> Posterior:
    """With the method `forest`, the draws are the neighbours as they are."""
    rng, n_rows = np.random.default_rng(settings.seed), len(clusters)
    held_out = some_rows(n_rows, N_HELD_OUT)  # the same for any seed
    scores = space.scores(rng) if space.scales else np.zeros((n_rows, 1))
    if settings.method == "forest" or not space.scales:
        forests = ParameterForests(
            table.columns, observed.columns, held_out, clusters, settings, jobs
        )
        near, near_held_out = forests.joint(scores, 0)
        draws = space.rows(resampled(near, n_draws, rng))
        held_out_draws = space.rows(resampled(near_held_out, _HELD_OUT_DRAWS, rng))
        return Posterior(draws, held_out, held_out_draws, 0.0, forests)

    folds = stratified_folds(np.zeros(n_rows, int), clusters, rng)
    networks = fit_density_networks(table.standardized, scores, folds, rng, jobs)
    errors = standardized_errors(networks, table.standardized, scores, folds)
    mixtures = [network(observed.standardized) for network in networks]
    mean, root = centres(networks, observed.standardized, errors.ridge_share)

    by_fold = [np.intersect1d(held_out, fold.held_out) for fold in folds]
    held_out = np.concatenate(by_fold)
    own = [(each, table.standardized[rows]) for each, rows in zip(networks, by_fold, strict=True)]
    own_mixtures = Mixtures(*map(np.concatenate, zip(*(each(x) for each, x in own), strict=True)))
    own_roots = np.concatenate([centres([each], x, errors.ridge_share)[1] for each, x in own])

    columns = [*table.columns, *errors.means.T], [*observed.columns, *mean.T]
    forests = ParameterForests(*columns, held_out, clusters, settings, jobs)
    near, near_held_out = forests.joint(np.hstack([scores, errors.log_spreads]), scores.shape[1])
    sources = Sources(mixtures, mean, root, near, errors.whitened)
    tested = Sources(
        [own_mixtures], errors.means[held_out], own_roots, near_held_out, errors.whitened
    )
    share = tested.best_share(space, scores[held_out], _HELD_OUT_DRAWS, rng)
    for widening in _WIDENINGS:  # with few rows for many parameters, the draws come out too narrow
        widened = replace(tested, widening=widening)
        held_out_draws = widened.draw_allowed(space, _HELD_OUT_DRAWS, share, rng)
        if _covers(held_out_draws, space.rows(held_out)):
            break
    draws = replace(sources, widening=widening).draw_allowed(space, n_draws, share, rng)
    return Posterior(draws, held_out, held_out_draws, share, forests)


def _covers(draws: Values, truth: Values) -> bool:
    """Whether the 90% intervals hold the true values nearly as often as they should."""
    covered = []
    for name, values in truth.items():
        low, high = np.quantile(draws[name], [0.05, 0.95], axis=1)
        covered += [(low <= values) & (values <= high)] * bool(np.ptp(values))
    return not covered or bool(np.mean(covered) >= _LEAST_COVERAGE)
