"""A fit to the rows near one observation: the usual learners, and a synthetic likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from abcrf_local.inference.choice.axes import Likelihoods
from abcrf_local.inference.choice.comparison import ModelComparison
from abcrf_local.inference.choice.fitting import Fit, learn
from abcrf_local.inference.choice.prediction import Prediction, predict
from abcrf_local.inference.focus.coordinates import coordinates_of, located
from abcrf_local.inference.focus.likelihood import synthetic_likelihoods
from abcrf_local.settings import FitSettings
from abcrf_local.tables.selection import select
from abcrf_local.tables.table import Focus, Table


@dataclass(frozen=True, eq=False)
class NearFit:
    fit: Fit  # its model prior is uniform, and the masses are not in it
    likelihoods: Likelihoods  # at the observation
    log_masses: np.ndarray
    mass_variances: np.ndarray

    def predict(self, observed: np.ndarray, jobs: int) -> Prediction:
        """Its evidences are those under the whole priors."""
        found = predict(self.fit, observed[None], jobs, self.likelihoods)
        noise = np.random.default_rng(self.fit.settings.seed).normal(size=found.evidence_draws.shape)
        return replace(
            found,
            log_evidence=found.log_evidence + self.log_masses,
            evidence_draws=found.evidence_draws + self.log_masses + noise * self.mass_variances**0.5,
        )


def fit_near(rows: Table, focus: Focus, settings: FitSettings, jobs: int) -> NearFit:
    """`rows` are those of `focus.near` that are to be compared."""
    models, counts = list(rows.models), np.bincount(rows.labels)
    comparison = ModelComparison(
        models, {model: [model] for model in models}, counts, np.ones(len(models)) / len(models)
    )
    held_out: Likelihoods = {}
    at_observation: Likelihoods = {}
    if settings.axes == "learned" and any(map(focus.log_mass, models)):
        points = [
            tuple(
                located(coordinates_of(focus, model), select(each, models=[model]))
                for each in (rows, focus.draws)
            )
            for model in models
        ]
        observed = np.array([focus.observed[name] for name in rows.statistic_names])
        held_out, at_observation = synthetic_likelihoods(rows, points, observed, settings.seed, jobs)
    return NearFit(
        learn(rows, comparison, settings, {}, jobs, held_out),
        at_observation,
        np.array([*map(focus.log_mass, models)]),
        np.array([*map(focus.mass_variance, models)]),
    )
