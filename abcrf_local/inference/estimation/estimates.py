"""What `estimate` answers: which quantities, their posteriors, and the checks on them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from abcrf_local.config.expressions import parse_expression
from abcrf_local.errors import InputError, listing, unknown
from abcrf_local.inference import diagnostics
from abcrf_local.inference.dependence import find_clusters, require_independent_rows
from abcrf_local.inference.estimation.forests import Estimator, Marginal
from abcrf_local.inference.estimation.samples import WeightedSample
from abcrf_local.inference.features import find_features
from abcrf_local.inference.goodness_of_fit import fit_test
from abcrf_local.inference.standardizer import fit_standardizer
from abcrf_local.settings import EstimateSettings
from abcrf_local.tables.observations.observations import Observations
from abcrf_local.tables.table import Table, TableMetadata

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MIN_ROWS = 50
_LEAST_GAIN = 0.02

#: Simulates statistics (rows, statistics) at parameter values {name: one value per row}.
Replay = Callable[[dict[str, np.ndarray]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Predictive:
    """An observation beside data simulated from its own posterior."""

    goodness: diagnostics.GoodnessOfFit
    quantiles: np.ndarray  # (3, statistics): 2.5%, 50% and 97.5% of the simulations
    below: np.ndarray  # per statistic, the share of simulations below the observation

    @classmethod
    def of(
        cls, goodness: diagnostics.GoodnessOfFit, simulated: np.ndarray, values: np.ndarray
    ) -> "Predictive":
        ranks = (np.array([0.025, 0.5, 0.975]) * len(simulated)).astype(int)
        below = (simulated < values).mean(axis=0) + (simulated == values).mean(axis=0) / 2
        return cls(goodness, np.sort(simulated, axis=0)[ranks], below)


@dataclass(frozen=True, eq=False)
class Estimates:
    model: str
    settings: EstimateSettings
    n_rows: int
    n_effective_rows: int
    observations: Observations
    marginals: dict[str, Marginal]
    goodness: list[diagnostics.GoodnessOfFit]
    warnings: list[list[diagnostics.Diagnostic]]  # per observation
    predictive: list[Predictive]  # per observation, if asked for
    metadata: TableMetadata
    provenance: dict[str, Any] = field(default_factory=dict)  # further keys of `result.json`

    def summary(self, sample: WeightedSample) -> dict[str, float]:
        levels = sorted({0.05, 0.95, *self.settings.quantiles})
        median, *quantiles = sample.quantiles(np.array([0.5, *levels])).tolist()
        named = {
            _quantile_name(level): value for level, value in zip(levels, quantiles, strict=True)
        }
        return {"mean": sample.mean, "median": median, "sd": sample.sd, **named}

    def to_json(self) -> dict[str, Any]:
        """The content of `result.json`."""
        observations = [
            {
                "name": name,
                "parameters": {
                    key: self.summary(m.posteriors[i]) for key, m in self.marginals.items()
                },
                "goodness_of_fit": asdict(self.goodness[i]),
                **(
                    {"predictive_check": asdict(self.predictive[i].goodness)}
                    if self.predictive
                    else {}
                ),
                "warnings": [asdict(diagnostic) for diagnostic in self.warnings[i]],
            }
            for i, name in enumerate(self.observations.names)
        ]
        return {
            "format_version": FORMAT_VERSION,
            "model": self.model,
            "method": self.settings.method,
            "n_trees": self.settings.n_trees,
            "seed": self.settings.seed,
            "n_rows": self.n_rows,
            "n_effective_rows": self.n_effective_rows,
            "held_out": {
                key: asdict(m.accuracy) for key, m in self.marginals.items() if m.accuracy
            },
            "warnings": [asdict(diagnostic) for diagnostic in self._general_warnings()],
            **self.provenance,
            "observations": observations,
        }

    def predictive_rows(self) -> list[list[tuple]]:
        """Per observation and statistic: name, value, three quantiles and the share below."""
        names = self.observations.statistic_names
        return [
            list(zip(names, values, *check.quantiles.tolist(), check.below.tolist(), strict=True))
            for values, check in zip(
                self.observations.values.tolist(), self.predictive, strict=False
            )
        ]

    @cached_property
    def uninformative(self) -> list[str]:
        """Parameters that are hardly ever learned, and were not learned from some observation."""
        return [
            name
            for name, marginal in self.marginals.items()
            if marginal.accuracy
            and marginal.accuracy.gain < _LEAST_GAIN
            and any(_spans_the_prior(sample, marginal.prior) for sample in marginal.posteriors)
        ]

    def _general_warnings(self) -> list[diagnostics.Diagnostic]:
        names = self.uninformative
        message = (
            f"The statistics say next to nothing about {listing(names)}: the posterior is the "
            "prior. "
            "Do not report it as an estimate; a ratio such as t/N may be better determined."
        )
        return [diagnostics.Diagnostic("uninformative", message)] if names else []


def _spans_the_prior(sample: WeightedSample, prior: np.ndarray) -> bool:
    low, high = sample.quantiles(np.array([0.05, 0.95]))
    return bool(np.mean((low <= prior) & (prior <= high)) > 0.7)


def _quantile_name(level: float) -> str:
    """0.05 -> q05; 0.025 -> q02.5"""
    return f"q{'0' * (level < 0.1)}{100 * level:.10g}"


def estimate_parameters(
    table: Table,
    observations: Observations,
    wanted: Sequence[str],
    settings: EstimateSettings,
    replay: Replay | None,
    jobs: int,
) -> Estimates:
    """`table` holds one model. Without `wanted`, all its parameters are estimated."""
    (model,) = table.models
    if len(table) < MIN_ROWS:
        raise InputError(
            f"model {model!r} has {len(table)} rows and an estimate needs {MIN_ROWS}; simulate more"
        )
    parameters = {
        name: column
        for name, column in zip(table.parameter_names, table.parameters.T, strict=True)
        if not np.isnan(column).all()
    }
    if not parameters:
        raise InputError(
            f"model {model!r} has no parameters in this table; `import` takes them with "
            "--parameters"
        )
    targets = {text: _target(text, parameters, model) for text in wanted or parameters}

    leaders = find_clusters(table)
    (independent,) = require_independent_rows(table, leaders, MIN_ROWS, "an estimate")
    features = find_features(table.statistic_names, table.statistics)
    features.check(observations)
    columns, observed = features.columns(table.statistics), features.columns(observations.values)
    standardizer = fit_standardizer(columns)
    log.info("estimating %s from %s rows of model %s", listing(targets), f"{len(table):,}", model)
    learned_from = (
        (standardizer(columns), standardizer(observed)) if settings.method == "adjusted" else None
    )
    # Every parameter informs the axes, whichever are asked for.
    everything = {name: v for name, v in parameters.items() if np.isfinite(v).all()} | targets
    estimator = Estimator(
        everything, leaders, columns, observed, learned_from, settings.seed, settings.n_trees, jobs
    )
    marginals = {name: estimator.marginal(name) for name in targets}

    rng = np.random.default_rng(settings.seed)

    def judge(simulated: np.ndarray, values: np.ndarray, fault: str) -> list[diagnostics.Judgement]:
        cloud, points = (
            standardizer(features.columns(x), clamp=False) for x in (simulated, values)
        )
        goodness_of_fit = fit_test(cloud, [np.arange(len(cloud))], np.ones(1), rng)
        placement = goodness_of_fit.place(points)
        return diagnostics.goodness(
            goodness_of_fit, placement, points, values, features, [model], fault
        )

    fault = f"the simulations of model {model}, so these estimates are not supported"
    goodness, warnings = zip(
        *judge(table.statistics[independent], observations.values, fault), strict=True
    )
    predictive = []
    if replay:
        draws = estimator.joint_rows(settings.n_predictive)
        for rows, values, own_warnings in zip(draws, observations.values, warnings, strict=True):
            simulated = replay({name: column[rows] for name, column in parameters.items()})
            ((fit, misfits),) = judge(
                simulated, values[None], "data simulated from its own posterior"
            )
            own_warnings.extend(
                diagnostics.Diagnostic("predictive-misfit", each.message) for each in misfits
            )
            predictive.append(Predictive.of(fit, simulated, values))
    return Estimates(
        model,
        settings,
        len(table),
        len(independent),
        observations,
        marginals,
        list(goodness),
        list(warnings),
        predictive,
        table.metadata,
    )


def _target(text: str, parameters: dict[str, np.ndarray], model: str) -> np.ndarray:
    """A parameter's values, or an expression's."""
    if text in parameters:
        values = parameters[text]
    else:
        expression = parse_expression(text, "--parameter")
        for name in sorted(set(expression.names) - parameters.keys()):
            raise InputError(
                f"--parameter {text}: model {model!r} has an "
                f"{unknown('parameter', name, parameters)}"
            )
        with np.errstate(all="ignore"):
            values = expression(parameters) + np.zeros(len(next(iter(parameters.values()))))
    if n_bad := np.count_nonzero(~np.isfinite(values)):
        raise InputError(
            f"{text} is undefined or infinite in {n_bad} rows of model {model!r}; "
            "choose quantities that are always finite with --parameter"
        )
    return values
