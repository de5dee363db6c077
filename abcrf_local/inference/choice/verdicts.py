"""The answer for each observation, with the reasons to doubt it."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from abcrf_local.inference import diagnostics
from abcrf_local.inference.choice import doubts
from abcrf_local.inference.choice.fitting import Fit
from abcrf_local.inference.choice.posterior import floor
from abcrf_local.inference.choice.prediction import Prediction, predict
from abcrf_local.tables.observations.observations import Observations

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Verdict:
    """One observation's answer. Keys are the names of the models, or of the groups."""

    name: str
    model: str  # the most probable
    supported: bool  # false if the observation is unlike every model's simulations
    posterior: dict[str, float]
    interval: dict[str, list[float]]  # 95%, for Monte Carlo error
    bayes_factors: dict[str, float]  # of `model` against each other one
    lower_bounds: list[str]  # against these, the table is too small to show how large it is
    votes: dict[str, float]
    goodness_of_fit: diagnostics.GoodnessOfFit
    warnings: list[diagnostics.Diagnostic]
    abcrf_probability: float | None

    def to_json(self) -> dict[str, Any]:
        """`asdict` would take longer than finding the answer."""
        faults = [{**vars(fault)} for fault in self.goodness_of_fit.faults]
        return {key: value for key, value in vars(self).items() if value is not None} | {
            "goodness_of_fit": vars(self.goodness_of_fit) | {"faults": faults},
            "warnings": [{**vars(warning)} for warning in self.warnings],
        }


@dataclass(frozen=True, eq=False)
class Choice:
    fit: Fit
    prediction: Prediction
    observations: list[Verdict]
    provenance: dict[str, Any] = field(default_factory=dict)  # further keys of `result.json`

    def to_json(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return {
            "format_version": FORMAT_VERSION,
            **describe_fit(self.fit),
            **self.provenance,
            "observations": [verdict.to_json() for verdict in self.observations],
        }


def describe_fit(fit: Fit) -> dict[str, Any]:
    """What `fit` prints, and what each result begins with."""
    settings, comparison, held_out = fit.settings, fit.comparison, fit.held_out
    features, scores = fit.features, held_out.scores
    return {
        "method": settings.method,
        "axes": settings.axes,
        "n_trees": settings.n_trees,
        "seed": settings.seed,
        "n_rows": len(fit.table),
        "n_effective_rows": fit.training.n_effective_rows,
        **(
            {"focused_on": fit.table.focus.observation, "n_focused": fit.table.focus.n_simulations}
            if fit.table.focus
            else {}
        ),
        "n_statistics": len(features.statistic_names),
        "dropped_statistics": [*features.constants, *features.duplicates],
        "models": comparison.names,
        **({"groups": comparison.groups} if settings.groups else {}),
        "model_prior": dict(zip(comparison.names, comparison.prior.tolist(), strict=True)),
        "prior_error": scores.error,
        "prior_error_se": scores.error_se,
        **({"vote_error": held_out.vote_errors[-1]} if settings.method == "global" else {}),
        "local_correction": fit.is_local,
        "log_loss": scores.log_loss,
        "calibration_error": scores.calibration_error,
        "n_held_out": scores.n_rows,
        "held_out_trees": held_out.tree_counts[-1],
        "confusion": scores.confusion.tolist(),
        "warnings": [
            asdict(diagnostic)
            for diagnostic in doubts.indistinguishable(comparison, held_out.inseparable)
            + doubts.miscalibrated(fit)
        ],
    }


def choose_models(
    fit: Fit, observations: Observations, jobs: int, remedy: str = doubts.SIMULATE_MORE
) -> Choice:
    """`remedy` is what to do about an unstable choice."""
    fit.features.check(observations)
    prediction = predict(fit, observations.values, jobs)
    return Choice(fit, prediction, verdicts_of(fit, prediction, observations, remedy))


def verdicts_of(
    fit: Fit, prediction: Prediction, observations: Observations, remedy: str
) -> list[Verdict]:
    comparison = fit.comparison
    names, prior, least = (
        comparison.names,
        comparison.prior,
        floor(comparison, fit.training.n_effective_rows),
    )

    def named(values: np.ndarray) -> dict[str, Any]:
        return dict(zip(names, values.tolist(), strict=True))

    verdicts = []
    fits = diagnostics.judge(
        fit.goodness_of_fit, fit.table, observations.values, placement=prediction.placement
    )
    for i, (name, (goodness, outside)) in enumerate(zip(observations.names, fits, strict=True)):
        p, votes = prediction.posterior[i], prediction.votes[i].round(2)
        best = int(p.argmax())
        factors = named(p[best] / prior[best] / (p / prior))
        del factors[names[best]]
        pudlo = prediction.abcrf_probability
        verdicts.append(
            Verdict(
                name=name,
                model=names[best],
                supported=not outside,
                posterior=named(p),
                interval=named(np.column_stack([prediction.low[i], prediction.high[i]])),
                bayes_factors=factors,
                lower_bounds=[names[j] for j in np.flatnonzero(p < 2 * least)],
                votes=named(votes.astype(int) if (votes % 1 == 0).all() else votes),
                goodness_of_fit=goodness,
                warnings=outside or doubts.unstable(prediction, i, names, remedy),
                abcrf_probability=None if pudlo is None else float(pudlo[i]),
            )
        )
    return verdicts
