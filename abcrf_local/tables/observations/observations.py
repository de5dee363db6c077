"""Observed statistics."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from abcrf_local.stamps import NamedFiles


class Origin(TypedDict, total=False):
    """What observed statistics were made from, so that an outdated file can be refused."""

    example: bool  # simulated by `init`
    options: dict[str, Any]  # of the config's first coalescent model, as written
    settings: dict[str, Any]  # those of them that shape the observation, by their places
    given: dict[str, str]  # the `data` and `population_map` that replaced the config's
    files: NamedFiles  # those, and the config's; absolute


@dataclass(frozen=True, eq=False)
class Observations:
    """One or more observed data sets, summarised."""

    names: tuple[str, ...]
    statistic_names: tuple[str, ...]
    values: np.ndarray  # float64 (observations, statistics)
    design: dict[str, Any] | None = None  # how the data were sampled, where that is known
    #: What was kept, dropped and assumed, as JSON values. Reports show the lines under "report".
    provenance: dict[str, Any] | None = None
    origin: Origin | None = None

    def __len__(self) -> int:
        return len(self.names)


def default_names(count: int) -> tuple[str, ...]:
    """What observations without names are called."""
    return tuple(f"obs{number + 1}" for number in range(count))
