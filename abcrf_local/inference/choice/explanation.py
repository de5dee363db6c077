"""What the report shows beyond the answer: views of the table, importances and further fits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from abcrf_local.forest.binning import bin_columns, some_rows
from abcrf_local.forest.tally import importance, path_uses
from abcrf_local.forest.trees import Plan, Queries
from abcrf_local.inference.choice.fitting import MIN_ROWS, Fit, fit_table
from abcrf_local.inference.choice.verdicts import Choice, choose_models
from abcrf_local.inference.learners.linear import fit_discriminant, principal_axes
from abcrf_local.settings import FitSettings
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.table import Table

N_NOISE = 5
_IMPORTANCE_TREES, _PATH_TREES = 60, 200
_FOREST_ROWS, _SHOWN_ROWS = 20_000, 2000


@dataclass(frozen=True, eq=False)
class View:
    """Simulations and observations in a plane, or on a line."""

    simulations: np.ndarray  # (axes, rows)
    answers: np.ndarray  # each row's model or group
    observations: np.ndarray  # (axes, observations)


def views(choice: Choice) -> dict[str, View]:
    """By LDA and by PCA. The rows shown are not those that set the axes, which would flatter."""
    fit, question = choice.fit, choice.fit.basis.question
    answers = question.group_of[fit.sample_labels]
    n_shown = min(_SHOWN_ROWS, len(answers) // 3)
    shown, rest = fit.sample[:n_shown], fit.sample[n_shown:]
    onehot = (answers[n_shown:] == np.arange(len(question.names))[:, None]).astype(np.float32)
    discriminant = fit_discriminant(rest, onehot)

    def contrasts(tamed: np.ndarray) -> np.ndarray:
        scores = discriminant(tamed)
        return (scores - scores.mean(axis=0)).T

    canonical = principal_axes(contrasts(rest), min(2, len(onehot) - 1, rest.shape[1]))
    components, observed = principal_axes(rest, 2), choice.prediction.tamed
    return {
        "LDA": View(canonical(contrasts(shown)), answers[:n_shown], canonical(contrasts(observed))),
        "PCA": View(components(shown), answers[:n_shown], components(observed)),
    }


def _plain_forest(fit: Fit, n_noise: int = 0) -> Plan:
    """On the statistics alone: added axes would take all the credit."""
    basis, question = fit.basis, fit.basis.question
    rows = some_rows(len(basis.labels), _FOREST_ROWS)
    codes = basis.binned.codes[: len(basis.features.names)].take(rows, axis=1)
    if n_noise:
        noise = np.random.default_rng(basis.settings.seed).random((n_noise, codes.shape[1]))
        codes = np.vstack([codes, bin_columns(list(noise)).codes])
    answers = question.group_of[basis.labels[rows]].astype(np.int32)
    return Plan(codes, basis.settings.seed, answers, len(question.names), min_split=10)


def global_importance(fit: Fit, n_noise: int, jobs: int) -> np.ndarray:
    """Per feature, then per added noise statistic."""
    plan = _plain_forest(fit, n_noise)
    reached = plan.codes.take(some_rows(plan.codes.shape[1], 5000), axis=1)
    return importance(plan, Queries.new(reached), _IMPORTANCE_TREES, jobs)


def local_importance(choice: Choice, n_observations: int, jobs: int) -> np.ndarray:
    """(observations, features): each one's share of the gain along the observation's paths."""
    plan = _plain_forest(choice.fit)
    queries = Queries.new(choice.prediction.queries.codes[: len(plan.codes), :n_observations])
    gains = path_uses(plan, queries, _PATH_TREES, by_gain=True, jobs=jobs)
    return gains / gains.sum(axis=1, keepdims=True).clip(1e-30)


def _refit(fit: Fit, n_rows: int, jobs: int, **changes: Any) -> Fit:
    """A fit to the first rows of the sample that a fit keeps of its table."""
    question, labels = fit.basis.question, fit.sample_labels[:n_rows]
    table = Table(
        models=tuple(question.models),
        labels=labels,
        statistic_names=tuple(fit.basis.features.names),
        statistics=fit.sample[:n_rows].astype(float),
        parameter_names=(),
        parameters=np.empty((len(labels), 0)),
        model_prior=tuple(question.model_prior),
    )
    whole: dict[str, Any] = dict.fromkeys(["keep", "drop", "rows", "models", "model_prior"])
    return fit_table(table, FitSettings(**vars(fit.basis.settings) | whole | changes), jobs)


def learning_curve(fit: Fit, jobs: int) -> list[tuple[int, float, float]]:
    """Rows, prior error and its standard error, for parts of the table and for all of it."""
    n_rows, k = len(fit.basis.labels), len(fit.basis.question.models)
    largest = min(n_rows // 2, len(fit.sample))
    sizes = [largest // 4, largest // 2, largest]
    enough = [n for n in sizes if np.bincount(fit.sample_labels[:n], minlength=k).min() >= MIN_ROWS]
    fits = [*(_refit(fit, size, jobs) for size in enough), fit]
    return [
        (len(each.basis.labels), each.prior_error, each.held_out.scores.error_se) for each in fits
    ]


def standard_answer(choice: Choice, jobs: int) -> Choice:
    """What ABC-RF as published says of the same observations."""
    fit = choice.fit
    standard = _refit(
        fit, len(fit.sample), jobs, method="global", axes="lda", n_held_out=None, n_candidates=None
    )
    names = tuple(verdict.name for verdict in choice.observations)
    tamed = choice.prediction.tamed.astype(float)
    return choose_models(
        standard, Observations(names, tuple(fit.basis.features.names), tamed), jobs
    )
