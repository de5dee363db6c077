"""A reference table in memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

TableMetadata = dict[str, Any]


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
    metadata: dict[str, Any] = field(default_factory=dict)  # JSON values; see docs/formats.md
    indices: np.ndarray | None = None  # int64 (rows,): which simulation of its run each row is
    path: Path | None = None  # the file that it was read from, absolute

    def __len__(self) -> int:
        return len(self.labels)
