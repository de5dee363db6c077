"""Reasons to doubt a choice between models, each with what to do next."""

from collections.abc import Sequence

import numpy as np

from abcrf_local.errors import listing
from abcrf_local.inference.choice.comparison import ModelComparison
from abcrf_local.inference.choice.fitting import Fit
from abcrf_local.inference.choice.prediction import Prediction
from abcrf_local.inference.diagnostics import Diagnostic

SIMULATE_MORE = "Simulate more, or use more trees, before relying on it."
CALIBRATION = 0.02  # the mean gap that is tolerated, or twice what chance alone would give
_STABLE = 0.9  # the share of other tables that must make the same choice
_WIDE = 0.4  # an interval wider than this says little
_GAP = 0.35  # between the winner's probability and its share of the votes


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


def miscalibrated(fit: Fit) -> list[Diagnostic]:
    scores = fit.held_out.scores
    weight, claimed, _ = scores.calibration.T
    n_rows = scores.n_rows * fit.training.n_effective_rows / len(fit.table)
    by_chance = np.sqrt(2 / np.pi * weight * claimed * (1 - claimed) / n_rows).sum()
    message = (
        "On held-out simulations from the prior, the probabilities differ from the share of right "
        f"choices by {scores.calibration_error:.3f} on average, which is more than chance "
        "explains. If your conclusion turns on a gap of that size, simulate several times more."
    )
    is_off = scores.calibration_error > max(CALIBRATION, 2 * by_chance)
    return [Diagnostic("miscalibrated", message)] if is_off else []


def unstable(
    prediction: Prediction, i: int, names: Sequence[str], remedy: str = SIMULATE_MORE
) -> list[Diagnostic]:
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
    message = f"The choice of {names[best]} is unstable: {'; '.join(reasons)}. {remedy}"
    return [Diagnostic("unstable", message)] if reasons else []
