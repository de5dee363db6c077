"""The posterior under the user's priors, from a focused table.

The prior rows give a first answer. Each round then shares out anew the probability of the models
that were still in doubt, and the others keep theirs. A model that is out is thus never weighed
against rows that lie a thousand times more densely than its own.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.focusing.checks import Settled, WithinFocus
from abcrf_local.focusing.near import NearFit, fit_near, near_rows, p_value_within
from abcrf_local.forest.binning import some_rows
from abcrf_local.inference.choice import posterior
from abcrf_local.inference.choice.fitting import Fit
from abcrf_local.inference.choice.prediction import Prediction, predict
from abcrf_local.inference.choice.verdicts import Choice, checked_choice
from abcrf_local.inference.goodness_of_fit import Placement
from abcrf_local.inference.learners.probabilities import log_softmax
from abcrf_local.inference.scores import score
from abcrf_local.settings import FitSettings
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.selection import columns_by_name, select, take_rows
from abcrf_local.tables.table import Focus, Table

_LIKE_IT = 400  # held-out rows on which the error near the observation is measured
_SAME = 1e-5  # relative: a file that was saved again may have lost digits


@dataclass(frozen=True, eq=False)
class FocusedFit(Fit):
    """The fit to the prior rows, and one to the focused rows if several models are in doubt."""

    near: NearFit | None

    @property
    def focus(self) -> Focus:
        assert self.table.focus
        return self.table.focus

    def reseeded(self, seed: int) -> "FocusedFit":
        near = self.near and replace(self.near, fit=self.near.fit.reseeded(seed))
        return replace(self, training=super().reseeded(seed).training, near=near)


def focused_fit(fit: Fit, jobs: int) -> FocusedFit:
    focus = fit.table.focus
    assert focus
    models = [model for model in fit.table.models if model in focus.in_doubt]
    near = (
        fit_near(near_rows(focus, models), focus, fit.settings, jobs, thorough=True)
        if models[1:]
        else None
    )
    return FocusedFit(**{each.name: getattr(fit, each.name) for each in fields(Fit)}, near=near)


def focused_statistics(table: Table, settings: FitSettings) -> FitSettings:
    """Held to the statistics that set the regions: for fewer, those would be too small."""
    if table.focus is None:
        return settings
    names = tuple(table.focus.observed)
    if select(take_rows(table, slice(0)), settings.keep, settings.drop).statistic_names == names:
        return settings
    if settings.keep or settings.drop:
        raise InputError(
            f"the table was focused with other statistics ({listing(names)}) than `keep` and "
            "`drop` now leave; give the --keep and --drop that `focus` was given, or focus anew"
        )
    return replace(settings, keep=list(names))


def departures(focus: Focus, observed: Observations) -> list[str]:
    """The statistics, of those that were focused on, in which `observed` differs."""
    some = focus.near.statistics[some_rows(len(focus.near), 1000)]
    near = columns_by_name(some, focus.near.statistic_names, focus.observed)
    spread = np.nan_to_num(near, posinf=0, neginf=0).std(axis=0)
    leeway = np.nan_to_num(
        np.fmin(_SAME * abs(focus.values), np.where(spread, spread / 100, np.inf)), posinf=0
    )
    same = np.isclose(observed.values[0], focus.values, 0, leeway, equal_nan=True)
    return [name for name, kept in zip(focus.observed, same, strict=True) if not kept]


def require_own_observation(focus: Focus, observed: Observations) -> None:
    if len(observed) > 1:
        found = f"{len(observed):,} were given"
    elif differing := departures(focus, observed):
        found = f"the one given differs in {listing(differing, 3)}"
    else:
        return
    raise InputError(
        f"these simulations are focused on one observation, {focus.observation!r}, but {found}; "
        "use the reference table and its fit, or run `abclocal focus` on each observation with "
        "its own --out"
    )


def _shared_out(evidences: np.ndarray, among: list[int], anew: np.ndarray) -> np.ndarray:
    own, evidences = evidences[:, among], evidences.copy()
    evidences[:, among] = log_softmax(anew) + (own - log_softmax(own))
    return evidences


def predict_focused(fit: FocusedFit, observed: Observations, jobs: int) -> Prediction:
    return _predictions(fit, observed, jobs)[0][-1]


def _predictions(
    fit: FocusedFit, observed: Observations, jobs: int
) -> tuple[list[Prediction], Placement | None]:
    """The answer before each round and at the end; and the place among the last fit's rows."""
    require_own_observation(fit.focus, observed)
    first = predict(fit, fit.focus.values[None], jobs)
    stages = [np.vstack([first.log_evidence, first.evidence_draws[:, 0]])]  # (1 + draws, models)
    rng, models = np.random.default_rng([fit.settings.seed, 2]), fit.table.models
    for each in fit.focus.rounds[1:]:
        among = [i for i, model in enumerate(models) if model in each.log_evidence]
        value = [each.log_evidence[models[i]] for i in among]
        sd = [each.log_evidence_sd[models[i]] for i in among]
        anew = np.vstack([value, rng.normal(value, sd, (len(stages[0]) - 1, len(among)))])
        stages.append(_shared_out(stages[-1], among, anew) if among else stages[-1])
    last, placement = stages[-1], None
    if fit.near:
        among = [models.index(model) for model in fit.near.fit.table.models]
        anew, placement = fit.near.evidences(fit.focus, last[:, among], jobs)
        last = _shared_out(last, among, anew)
    return [_with_evidences(fit, first, each) for each in (*stages, last)], placement


def choose_focused(fit: FocusedFit, observed: Observations, jobs: int, remedy: str) -> Choice:
    """Votes, the prior error and the goodness of fit are those of the prior rows."""
    predictions, placement = _predictions(fit, observed, jobs)
    p_value = float(placement.p_values[0]) if placement else None
    if not placement and (alone := [m for m in fit.table.models if m in fit.focus.in_doubt]):
        p_value = p_value_within(fit.focus, alone[0], fit.settings.seed)
    choice = checked_choice(fit, predictions[-1], observed, remedy)
    if choice.observations[0].supported:
        choice.add(WithinFocus().run(p_value))
        if len({*fit.focus.models} & {*fit.table.models}) > 1:
            choice.add(Settled(fit.comparison.names, in_doubt=bool(fit.near)).run(predictions))
    facts = _describe(fit, predictions) | _error_nearby(fit, predictions[-1].log_evidence[0])
    return replace(choice, provenance={"focus": facts | {"p_value": p_value}})


def _with_evidences(fit: Fit, first: Prediction, evidences: np.ndarray) -> Prediction:
    evidences = evidences[:, None]
    p = posterior.from_evidences(evidences, fit.comparison, fit.training.n_effective_rows)
    low, high, stability = posterior.monte_carlo_error(p[0], p[1:])
    return replace(
        first,
        posterior=p[0],
        low=low,
        high=high,
        stability=stability,
        log_evidence=evidences[0],
        evidence_draws=evidences[1:],
        reweighted_votes=p[0],  # the votes know less, so that their dissent means nothing
    )


def _describe(fit: FocusedFit, predictions: list[Prediction]) -> dict[str, Any]:
    focus, names = fit.focus, fit.comparison.names
    assert focus.near.indices is not None
    inside = {
        model: focus.near.indices[focus.near.labels == focus.near.models.index(model)]
        for model in focus.models
    }
    spent = np.cumsum([0, *(each.size for each in focus.rounds)])
    return {
        "n_simulations": focus.n_simulations,
        "regions": {
            model: {
                "mass": float(np.exp(focus.log_mass(model))),
                "relative_se": focus.mass_variance(model) ** 0.5,
                "n_simulations": sum(each.n_simulations.get(model, 0) for each in focus.rounds),
                "n_rows": len(inside[model]),
                "n_prior_rows": int((inside[model] < 0).sum()),
                "in_doubt": model in focus.in_doubt,
            }
            for model in focus.models
        },
        "rounds": [
            {
                "n_simulations": n,
                "posterior": dict(zip(names, each.posterior[0].tolist(), strict=True)),
                "interval": dict(
                    zip(names, np.vstack([each.low, each.high]).T.tolist(), strict=True)
                ),
            }
            for n, each in zip(spent.tolist(), predictions, strict=True)
        ],
    }


def _error_nearby(fit: FocusedFit, evidences: np.ndarray) -> dict[str, Any]:
    """On the held-out rows of the last fit whose answers are most like the observation's."""
    last, comparison = fit.near.fit if fit.near else fit, fit.comparison
    among = [fit.table.models.index(model) for model in last.table.models]
    labels, frequencies = last.table.labels[last.held_out.rows], last.comparison.frequencies
    log_weights = np.log(comparison.model_prior[among])
    observed = np.exp(log_softmax(evidences[among] + log_weights)) @ comparison.membership[among]
    if fit.near:
        log_weights += [*map(fit.focus.log_mass, last.table.models)]
    scores = last.held_out.log_probabilities + log_weights - np.log(frequencies)
    answers = np.exp(log_softmax(scores)) @ comparison.membership[among]
    rows = np.argsort(abs(answers - observed).sum(axis=1))[: min(_LIKE_IT, len(labels) // 5)]
    weights = np.exp(log_weights)[labels[rows]] / np.bincount(labels)[labels[rows]]
    found = score(answers[rows], comparison.group_of[among][labels[rows]], weights / weights.sum())
    return {
        "near_error": found.error,
        "near_error_se": found.error_se,
        "near_error_expected": float(1 - np.average(answers[rows].max(axis=1), weights=weights)),
        "n_near_held_out": len(rows),
    }
