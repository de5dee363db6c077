"""Observed statistics."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Observations:
    """One or more observed data sets, summarised."""

    names: tuple[str, ...]
    statistic_names: tuple[str, ...]
    values: np.ndarray  # float64 (observations, statistics)
    design: dict[str, Any] | None = None  # how the data were sampled, where that is known

    def __len__(self) -> int:
        return len(self.names)


def default_names(count: int) -> tuple[str, ...]:
    """What observations without names are called."""
    return tuple(f"obs{number + 1}" for number in range(count))
