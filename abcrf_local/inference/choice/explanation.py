"""What the report shows beyond the answer: views of the table, importances and further fits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abcrf_local.forest.binning import bin_columns, some_rows
from abcrf_local.forest.tally import importance, path_uses
from abcrf_local.forest.trees import ForestSpec, Queries
from abcrf_local.inference.choice.comparison import MIN_ROWS
from abcrf_local.inference.choice.fitting import Fit, learn, rows_by_prior
from abcrf_local.inference.choice.verdicts import Choice, choose_models
from abcrf_local.inference.learners.cross_fitting import Learner
from abcrf_local.inference.learners.linear import fit_discriminant, principal_axes
from abcrf_local.inference.learners.probabilities import centred, one_hot
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.selection import take_rows

N_DETAILED = 4  # observations that get an importance of their own
_N_NOISE = 5
_IMPORTANCE_TREES, _PATH_TREES = 60, 200
_SAMPLE_ROWS, _FOREST_ROWS, _SHOWN_ROWS = 30_000, 20_000, 2000


@dataclass(frozen=True, eq=False)
class View:
    """Simulations and observations in a plane, or on a line."""

    simulations: np.ndarray  # (rows, axes)
    groups: np.ndarray  # of each row
    observations: np.ndarray  # (observations, axes)


@dataclass(frozen=True, eq=False)
class Explanation:
    views: dict[str, View]
    importance: np.ndarray  # per feature
    noise_importance: np.ndarray  # per added noise statistic
    local_importance: np.ndarray  # (first observations, features): the gain along their paths
    median_parameters: dict[str, dict[str, float]]  # by model
    learning_curve: list[tuple[int, float, float]]  # rows, prior error, its standard error
    standard: Choice | None  # what ABC-RF as published says of the same observations


def explain(choice: Choice, full: bool, jobs: int) -> Explanation:
    """Only `full` adds noise statistics and makes further fits."""
    fit, n_features = choice.fit, len(choice.fit.features.names)
    rng = np.random.default_rng(fit.settings.seed)
    sample = rows_by_prior(fit.table.labels, fit.comparison, _SAMPLE_ROWS, rng)
    noisy = _plain_forest(fit, _N_NOISE * full)
    reached = noisy.codes.take(some_rows(noisy.codes.shape[1], 5000), axis=1)
    shares = importance(noisy, Queries.new(reached), _IMPORTANCE_TREES, jobs)
    queries = Queries.new(choice.prediction.queries.codes[:n_features, :N_DETAILED])
    gains = path_uses(_plain_forest(fit, 0), queries, _PATH_TREES, by_gain=True, jobs=jobs)
    return Explanation(
        views=_views(choice, sample),
        importance=shares[:n_features],
        noise_importance=shares[n_features:],
        local_importance=gains / gains.sum(axis=1, keepdims=True).clip(1e-30),
        median_parameters=fit.provenance.get("median_parameters") or _medians(fit, sample),
        learning_curve=_learning_curve(fit, sample, jobs) if full else [],
        standard=_standard_answer(choice, sample, jobs) if full else None,
    )


def _views(choice: Choice, sample: np.ndarray) -> dict[str, View]:
    """By LDA and by PCA. The rows shown are not those that set the axes, which would flatter."""
    fit, observed = choice.fit, choice.prediction.standardized
    groups, n_groups = fit.comparison.group_of[fit.table.labels[sample]], len(fit.comparison.names)
    n_shown = min(_SHOWN_ROWS, len(sample) // 3)
    shown, rest = np.split(
        fit.standardizer(fit.features.columns(fit.table.statistics[sample])), [n_shown]
    )
    discriminant = fit_discriminant(rest, one_hot(groups[n_shown:], n_groups))
    canonical = principal_axes(centred(discriminant(rest)), min(2, n_groups - 1, rest.shape[1]))
    projections: dict[str, Learner] = {
        "LDA": lambda points: canonical(centred(discriminant(points))),
        "PCA": principal_axes(rest, 2),
    }
    return {
        name: View(on(shown), groups[:n_shown], on(observed)) for name, on in projections.items()
    }


def _plain_forest(fit: Fit, n_noise: int) -> ForestSpec:
    """On the statistics alone: added axes would take all the credit."""
    rows, seed = some_rows(len(fit.table), _FOREST_ROWS), fit.settings.seed
    codes = fit.training.binned.codes[: len(fit.features.names)].take(rows, axis=1)
    if n_noise:
        noise = np.random.default_rng(seed).random((n_noise, len(rows)))
        codes = np.vstack([codes, bin_columns(list(noise)).codes])
    groups = fit.comparison.group_of[fit.table.labels[rows]].astype(np.int32)
    return ForestSpec(codes, seed, groups, len(fit.comparison.names), min_split=10)


def _medians(fit: Fit, sample: np.ndarray) -> dict[str, dict[str, float]]:
    table, medians = fit.table, {}
    for label, model in enumerate(table.models):
        values = np.median(table.parameters[sample[table.labels[sample] == label]], axis=0)
        medians[model] = dict(zip(table.parameter_names, values.tolist(), strict=True))
    return medians


def _refit(fit: Fit, rows: np.ndarray, jobs: int, **changes: Any) -> Fit:
    table = take_rows(fit.table, np.sort(rows))
    comparison = replace(fit.comparison, counts=np.bincount(table.labels))
    return learn(table, comparison, replace(fit.settings, **changes), {}, jobs)


def _learning_curve(fit: Fit, sample: np.ndarray, jobs: int) -> list[tuple[int, float, float]]:
    labels, k = fit.table.labels, len(fit.table.models)
    largest = min(len(labels) // 2, len(sample))
    parts = [sample[: largest // divisor] for divisor in (4, 2, 1)]
    enough = [rows for rows in parts if np.bincount(labels[rows], minlength=k).min() >= MIN_ROWS]
    fits = [*(_refit(fit, rows, jobs) for rows in enough), fit]
    return [(len(each.table), each.prior_error, each.held_out.scores.error_se) for each in fits]


def _standard_answer(choice: Choice, sample: np.ndarray, jobs: int) -> Choice:
    fit, names = choice.fit, tuple(verdict.name for verdict in choice.observations)
    standard = _refit(
        fit, sample, jobs, method="global", axes="lda", n_held_out=None, n_candidates=None
    )
    observed = Observations(names, fit.table.statistic_names, choice.prediction.statistics)
    return choose_models(standard, observed, jobs)
