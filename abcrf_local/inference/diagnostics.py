"""Reasons to doubt an answer, each with what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abcrf_local.errors import listing
from abcrf_local.inference.choice.comparison import ModelComparison
from abcrf_local.inference.choice.prediction import Prediction
from abcrf_local.inference.features import Features
from abcrf_local.inference.goodness_of_fit import GoodnessOfFitTest, Placement

_STABLE = 0.9  # the share of other tables that must make the same choice
_WIDE = 0.4  # an interval wider than this says little
_GAP = 0.35  # between the winner's probability and its share of the votes


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str


@dataclass(frozen=True)
class GoodnessOfFit:
    p_value: float  # the share of simulations at least as far from their nearest model
    by_model: dict[str, float]
    statistics: list[str]  # those responsible, if the observation is outside the simulations


Judgement = tuple[GoodnessOfFit, list[Diagnostic]]


def goodness(
    goodness_of_fit: GoodnessOfFitTest,
    placement: Placement,
    standardized: np.ndarray,
    statistics: np.ndarray,
    features: Features,
    models: Sequence[str],
    fault: str = "every model's simulations, so no model is supported",
) -> list[Judgement]:
    """For each observation, its fit and the `outside-simulations` warning if that applies."""
    names, outside, judgements = features.names, placement.outside, []
    for i, values in enumerate(statistics):
        p_value, by_model = float(placement.p_values[i]), placement.model_p_values[i]
        blamed, reason = features.contradictions(values), ""
        if blamed:
            p_value, by_model = 0.0, 0 * by_model
            reason = f"no simulation has such a value of {listing(blamed, 5)}"
        elif outside[i]:
            cloud = goodness_of_fit.clouds[placement.nearest[i]]
            z_scores, is_extreme = cloud.outlying_statistics(standardized[i])
            blamed = [names[j] for j in z_scores]
            described = listing((f"{names[j]} ({z:+.1f} SD)" for j, z in z_scores.items()), 5)
            reason = (
                f"{'extreme' if is_extreme else 'at odds with the other statistics'}: {described}"
            )
        diagnostic = Diagnostic(
            "outside-simulations",
            f"The observation is unlike {fault} (p = {p_value:.2g}; {reason}). "
            "Check that data and simulations were summarised alike, "
            "then widen the priors or add models.",
        )
        found = GoodnessOfFit(p_value, dict(zip(models, by_model.tolist(), strict=True)), blamed)
        judgements.append((found, [diagnostic] if reason else []))
    return judgements


def indistinguishable(comparison: ModelComparison, pairs: list[list[int]]) -> list[Diagnostic]:
    if not pairs:
        return []
    names = comparison.names
    cluster = np.arange(len(names))
    for a, b in pairs:
        cluster[cluster == cluster[b]] = cluster[a]
    clusters = [[names[i] for i in np.flatnonzero(cluster == c)] for c in dict.fromkeys(cluster)]
    if len(pairs) == len(names) * (len(names) - 1) // 2:
        subject = "The models are"
    else:
        subject = f"Models {listing((f'{names[a]} and {names[b]}' for a, b in pairs), 6)} are"
    advice = "Add statistics or data that tell them apart, or simulate more"
    if len(clusters) > 1:
        groups = ";".join(
            ",".join(model for name in members for model in comparison.groups[name])
            for members in clusters
        )
        advice += f'; or compare groups with --groups "{groups}"'
    return [
        Diagnostic("indistinguishable", f"{subject} separated no better than chance. {advice}.")
    ]


def unstable(prediction: Prediction, i: int, names: Sequence[str]) -> list[Diagnostic]:
    p, shares = prediction.posterior[i], prediction.reweighted_votes[i]
    best = p.argmax()
    low, high = prediction.low[i, best], prediction.high[i, best]
    reasons = []
    if prediction.stability[i] < _STABLE:
        reasons.append(
            f"about {1 - prediction.stability[i]:.0%} of reruns with new simulations and trees "
            "would choose another model"
        )
    if high - low > _WIDE:
        reasons.append(f"its probability could be anywhere from {low:.2f} to {high:.2f}")
    # Head to head with the votes' best other model: among many models, any share of votes is low.
    rival = int(np.where(np.arange(len(p)) == best, -1, shares).argmax())
    odds, duel = (x[best] / (x[best] + x[rival]) for x in (p, shares))
    if odds - duel > _GAP:
        reasons.append(
            f"against {names[rival]} it has probability {odds:.2f} but {duel:.0%} of the votes"
        )
    message = (
        f"The choice of {names[best]} is unstable: {'; '.join(reasons)}. "
        "Simulate more, or use more trees, before relying on it."
    )
    return [Diagnostic("unstable", message)] if reasons else []
