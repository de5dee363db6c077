"""A fit to the rows near the observation: the usual learners, and models of the simulator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from abcrf_local.focusing.emulator import emulated_evidences
from abcrf_local.focusing.likelihood import SyntheticLikelihood
from abcrf_local.focusing.summaries import N_SUMMARIES
from abcrf_local.inference.choice.comparison import ModelComparison
from abcrf_local.inference.choice.fitting import Fit, learn
from abcrf_local.inference.choice.prediction import axes_at, predict
from abcrf_local.inference.goodness_of_fit import Placement, fit_test
from abcrf_local.inference.learners.interface import NOISY_INFLATION
from abcrf_local.inference.learners.probabilities import log_softmax
from abcrf_local.inference.targets import Likelihoods
from abcrf_local.settings import FitSettings
from abcrf_local.tables.dependence.clusters import find_clusters
from abcrf_local.tables.selection import joined, select
from abcrf_local.tables.table import Focus, Table

_FEW_PARAMETERS = 6  # over which the regions' draws can integrate a likelihood


@dataclass(frozen=True, eq=False)
class NearFit:
    fit: Fit  # under the truncated priors: the masses are not in it
    likelihoods: Likelihoods  # at the observation

    def evidences(
        self, focus: Focus, earlier: np.ndarray, jobs: int
    ) -> tuple[np.ndarray, Placement]:
        """(1 + draws, models): the log evidences under the whole priors, then Monte Carlo draws.

        Where the observation lies beyond these rows they fade into the `earlier` ones. Fading into
        equal probabilities here would reward a model for having a wide region.
        """
        found = predict(self.fit, focus.values[None], jobs, self.likelihoods)
        models, trust = self.fit.table.models, float(found.placement.shrinkage[0])
        own = np.vstack([found.log_evidence, found.evidence_draws[:, 0]]) / trust
        own += [*map(focus.log_mass, models)]
        own[1:] += np.random.default_rng([self.fit.settings.seed, 1]).normal(
            0, np.sqrt([*map(focus.mass_variance, models)]), own[1:].shape
        )
        blend = trust * np.exp(log_softmax(own)) + (1 - trust) * np.exp(log_softmax(earlier))
        return np.log(blend.clip(1e-30)), found.placement


def near_rows(focus: Focus, models: Sequence[str]) -> Table:
    """These models' rows within their regions, with the statistics that were focused on."""
    return select(focus.near, focus.observed, models=models)


def p_value_within(focus: Focus, model: str, seed: int) -> float | None:
    """The observation's goodness of fit among the model's focused rows, if it has a region."""
    if not focus.log_mass(model):
        return None
    test = fit_test(near_rows(focus, [model]), np.random.default_rng(seed))
    return float(test.place(focus.values[None]).p_values[0])


def fit_near(
    rows: Table, focus: Focus, settings: FitSettings, jobs: int, thorough: bool = False
) -> NearFit:
    """`rows` come from `near_rows`. Without being `thorough`, the costly learners are left out."""
    found: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    if settings.axes == "learned" and any(map(focus.log_mass, rows.models)):
        many_statistics = len(rows.statistic_names) > N_SUMMARIES
        many_parameters = max(len(focus.coordinates[m]) for m in rows.models) > _FEW_PARAMETERS
        if thorough or not (many_statistics or many_parameters):
            likelihood = SyntheticLikelihood(rows, focus, find_clusters(rows), settings.seed, jobs)
            found["likelihood"] = likelihood.held_out_evidences(), likelihood.observed_evidences()
        if thorough and (many_statistics or many_parameters):
            wider = joined([rows, select(focus.outside, focus.observed, models=rows.models)])
            clusters = find_clusters(wider)
            found["emulator"] = emulated_evidences(wider, focus, clusters, settings.seed, jobs)
            found["all rounds"] = _from_all_rounds(wider, len(rows), focus, settings, jobs)
    held_out = {name: own[: len(rows)] for name, (own, _) in found.items()}
    observed = {name: own for name, (_, own) in found.items()}
    return NearFit(_learn(rows, settings, jobs, held_out), observed)


def _learn(rows: Table, settings: FitSettings, jobs: int, likelihoods: Likelihoods) -> Fit:
    models = list(rows.models)
    groups, uniform = {model: [model] for model in models}, np.full(len(models), 1 / len(models))
    comparison = ModelComparison(models, groups, np.bincount(rows.labels), uniform)
    return learn(rows, comparison, settings, {}, jobs, likelihoods)


def _from_all_rounds(
    wider: Table, n_inside: int, focus: Focus, settings: FitSettings, jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Log densities, as `Likelihoods` holds them, from learners that also see the rows outside.

    Among many statistics, those rows help to find the contrasts that matter. Near the observation
    all rows come from the regions, so a model's odds there go by its number of rows inside.
    """
    fit = _learn(wider, replace(settings, method="global", n_trees=1, n_held_out=100), jobs, {})
    at = axes_at(fit, fit.features.columns(focus.values[None]), {}, jobs)
    by_fold = at.values + at.errors / NOISY_INFLATION**0.5
    inside = np.log(np.bincount(wider.labels[:n_inside]))
    return fit.training.global_log_probabilities - inside, by_fold - inside
