"""Rows of the tables that set observed statistics beside simulated ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

N_SHOWN = 10


class Row(NamedTuple):
    statistic: str
    observed: float
    low: float  # 2.5% of the simulations
    median: float
    high: float
    below: float  # their share below the observation

    @property
    def is_outside(self) -> bool:
        return self.observed < self.low or self.observed > self.high


class Beside(NamedTuple):
    rows: list[Row]  # in the table's order
    extremes: list[Row]  # the farthest out first
    n_outside: int

    @classmethod
    def of(cls, values: Iterable[tuple]) -> "Beside":
        rows = [Row(*each) for each in values]
        observed, low, median, high, below = np.transpose([row[1:] for row in rows])
        with np.errstate(all="ignore"):  # among those beyond every simulation, by how far
            distances = np.nan_to_num(abs(observed - median) / (high - low))
        order = np.lexsort((-distances, -np.nan_to_num(abs(below - 0.5))))
        extremes = [rows[j] for j in order[:N_SHOWN]]
        return cls(rows, extremes, sum(row.is_outside for row in rows))
