"""Warnings, and what the goodness-of-fit test has to say of an observation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from abcrf_local.checks import Check, Outcome
from abcrf_local.errors import listing
from abcrf_local.forest.binning import some_rows
from abcrf_local.inference.features import Features
from abcrf_local.inference.goodness_of_fit import LEVEL, GoodnessOfFitTest, Placement
from abcrf_local.meanings import readings
from abcrf_local.tables.table import Table

_TELLING_Z = 2.5  # if no statistic is extreme, those this far out may still show a pattern
_MAX_NAMED = 30  # in a message; the results hold all


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str


def keep_outcome(
    outcome: Outcome | None, checks: list[Outcome], warnings: Sequence[list[Diagnostic]]
) -> None:
    """Add an outcome to a result's `checks`, and its warnings to each observation's."""
    if outcome:
        checks.append(outcome)
        for i, message in outcome.warnings.items():
            warnings[i].append(Diagnostic(outcome.code, message))


@dataclass(frozen=True)
class Fault:
    """A statistic beside the central 99% of the simulations."""

    statistic: str
    observed: float
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"{self.statistic} = {self.observed:.3g} (simulated {self.low:.3g} to {self.high:.3g})"
        )


@dataclass(frozen=True)
class GoodnessOfFit:
    p_value: float  # the share of simulations at least as far from their nearest model
    by_model: dict[str, float]
    # If the observation is outside the simulations: what is responsible, and what that may mean.
    statistics: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)


Judgement = tuple[GoodnessOfFit, list[Diagnostic]]


@dataclass(frozen=True, eq=False)
class Judged:
    """Observations, with what `judge` said of each."""

    names: Sequence[str]
    goodness: Sequence[GoodnessOfFit]
    misfits: Mapping[int, str]  # the warnings, by observation


class WithinSimulations(Check[Judged]):
    code, question = "outside-simulations", "Do the simulations reach the data?"

    def run(self, judged: Judged) -> Outcome:
        names, misfits = judged.names, judged.misfits
        least = min(each.p_value for each in judged.goodness)
        passed = f"The observation lies among the simulations (goodness of fit: p = {least:.2g})."
        failed = "The simulations are unlike {}."
        if (n := len(names)) > 1:
            passed = f"Each of the {n:,} observations lies among the simulations."
        if n * LEVEL >= 0.5:
            failed += f" By chance alone that would happen to about {max(round(n * LEVEL), 1):,}."
        faulty = [names[i] for i in misfits]
        return self.for_each(names, faulty, passed, failed, warnings=misfits, unsupported=misfits)


def judge(
    test: GoodnessOfFitTest,
    table: Table,
    observed: np.ndarray,
    unlike: str = "every model's simulations, so no model is supported",
    placement: Placement | None = None,
) -> list[Judgement]:
    """For each observation, its fit and the `outside-simulations` warning if that applies.

    `test` was fitted to `table`. A `placement` of the observations saves finding it again.
    """
    placement = placement or test.place(observed)
    features, models, standardized = test.features, table.models, placement.standardized
    names, outside = features.names, placement.outside
    judgements: list[Judgement] = []
    ranges: dict[str, list[float]] = {}
    for i, values in enumerate(observed):
        p_value = float(placement.p_values[i])
        by_model = dict(zip(models, placement.model_p_values[i].tolist(), strict=True))
        blamed, z_scores = features.contradictions(values), {}
        if blamed:
            p_value, by_model, how = 0.0, dict.fromkeys(models, 0.0), "Unlike any simulation"
        elif outside[i]:
            cloud = test.clouds[placement.nearest[i]]
            worst, is_extreme = cloud.outlying_statistics(standardized[i])
            blamed, z = [names[j] for j in worst], cloud.z_scores(standardized[i])
            telling = worst if is_extreme else np.flatnonzero(abs(z) > _TELLING_Z)
            z_scores = {names[j]: float(z[j]) for j in telling}
            how = "Extreme" if is_extreme else "At odds with the other statistics"
        else:
            judgements.append((GoodnessOfFit(p_value, by_model), []))
            continue
        ranges = ranges or _ranges(table.statistics, features)
        own = _by_name(values[None], features)
        faults = [Fault(name, float(own[name][0]), *ranges[name]) for name in blamed]
        meanings = [str(reading) for reading in readings(z_scores)]
        advice = " ".join(f"{each[0].upper()}{each[1:]}." for each in meanings) or (
            "Check that data and simulations were summarised alike, then widen the priors or add "
            "models."
        )
        found = f"(p = {p_value:.2g}). {advice} {how}: {listing(faults, _MAX_NAMED)}."
        warning = Diagnostic(WithinSimulations.code, f"The observation is unlike {unlike} {found}")
        judgements.append((GoodnessOfFit(p_value, by_model, blamed, faults, meanings), [warning]))
    return judgements


def _by_name(statistics: np.ndarray, features: Features) -> dict[str, np.ndarray]:
    """The features, and the statistics that were left out."""
    left_out = zip(features.statistic_names, np.nan_to_num(statistics).T, strict=True)
    return dict(left_out) | dict(zip(features.names, features.columns(statistics), strict=True))


def _ranges(simulated: np.ndarray, features: Features) -> dict[str, list[float]]:
    columns = _by_name(simulated[some_rows(len(simulated), 20_000)], features)
    return {
        name: np.quantile(x, [0.005, 0.995], method="nearest").tolist()
        for name, x in columns.items()
    }
