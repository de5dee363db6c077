"""A reference table in memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from abcrf_local.stamps import Stamp


class Run(TypedDict):
    seed: int
    n_simulations: int


#: JSON values; docs/formats.md explains them. Imported tables have `import`, `inputs`, `priors`.
TableMetadata = TypedDict(
    "TableMetadata",
    {
        "config": dict[str, Any],
        "config_path": str,
        "config_location": str,
        "inputs": list[Stamp],
        "versions": dict[str, str],
        "seed": int | list[int],
        "design": dict[str, Any] | None,
        "simulators": dict[str, dict[str, Any]],
        "priors": dict[str, dict[str, dict[str, Any]]],
        "definition": dict[str, Any],
        "runs": list[Run],
        "shard": list[int],
        "import": dict[str, Any],
        "focus": dict[str, Any],
        "focus_round": str,  # the name of a round's plan, on that plan and on its rows
    },
    total=False,
)


@dataclass(frozen=True, eq=False)
class Table:
    """Simulations: for each row a model, its parameters and the resulting statistics."""

    models: tuple[str, ...]
    labels: np.ndarray  # int32 (rows,), indices into `models`
    statistic_names: tuple[str, ...]
    statistics: np.ndarray  # float64 (rows, statistics); NaN where undefined
    parameter_names: tuple[str, ...]
    parameters: np.ndarray  # float64 (rows, parameters); NaN where a model lacks one
    model_prior: tuple[float, ...] | None = None  # None: the rows' frequencies
    metadata: TableMetadata = field(default_factory=TableMetadata)
    indices: np.ndarray | None = None  # int64 (rows,): which simulation of its run each row is
    path: Path | None = None  # the file that it was read from, absolute
    focus: "Focus | None" = None  # kept apart: the rows above always follow the user's priors
    clusters: np.ndarray | None = None  # int64 (rows,): equal among replicates; `import` sets it

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Round:
    """One round of `focus`. Each mapping is by model."""

    log_evidence: dict[str, float]  # of those in doubt, from the rows before this round
    log_evidence_sd: dict[str, float]
    n_simulations: dict[str, int]  # of those still in doubt after that
    regions: dict[str, dict[str, Any]]  # of those that were narrowed
    log_masses: dict[str, float]  # the share of the prior within all regions so far
    mass_variances: dict[str, float]  # of those logarithms

    @property
    def size(self) -> int:
        return sum(self.n_simulations.values())


@dataclass(frozen=True, eq=False)
class Focus:
    """Simulations near one observation, under priors that are truncated to regions."""

    observation: str  # its name
    observed: dict[str, float]  # the statistics from which the regions were learned
    seed: int
    n_wanted: int  # simulations, by the call that planned the last round
    coordinates: dict[str, dict[str, Any]]  # per model that is focused on, as its regions use them
    rounds: list[Round]
    near: Table  # the rows within their model's regions; prior rows have the index −1
    outside: Table  # focused rows that a later region left out
    draws: Table  # further parameters within the regions, without statistics

    @property
    def models(self) -> list[str]:
        return list(self.coordinates)

    @property
    def values(self) -> np.ndarray:
        return np.array([*self.observed.values()])

    @property
    def in_doubt(self) -> list[str]:
        """The models that the last round gave rows to."""
        return list(self.rounds[-1].n_simulations) if self.rounds else self.models

    @property
    def n_simulations(self) -> int:
        return sum(each.size for each in self.rounds)

    def summary(self) -> dict[str, Any]:
        return {
            "observation": self.observation,
            "observed": self.observed,
            "seed": self.seed,
            "n_simulations": self.n_simulations,
            "n_rounds": len(self.rounds),
        }

    def log_mass(self, model: str) -> float:
        return self.rounds[-1].log_masses[model] if self.rounds else 0.0

    def mass_variance(self, model: str) -> float:
        return self.rounds[-1].mass_variances[model] if self.rounds else 0.0
