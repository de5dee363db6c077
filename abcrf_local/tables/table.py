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

    def __len__(self) -> int:
        return len(self.labels)
