"""Statistics on a common, light-tailed scale, for the learners that need one."""

from dataclasses import dataclass

import numpy as np

from abcrf_local.forest.binning import some_rows

MAX_SKEWNESS = 3.0
_SAMPLE = 50_000


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Per statistic: a log or asinh where it is skewed, then standardisation. Ignores labels."""

    logged: np.ndarray  # bool
    bent: np.ndarray  # bool: asinh
    origin: np.ndarray
    unit: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    low: np.ndarray  # the table's range, standardized
    high: np.ndarray

    def __call__(self, columns: list[np.ndarray], clamp: bool = True) -> np.ndarray:
        """float32 (points, statistics); by default clamped to the table's range."""
        standardized = np.empty((len(columns), len(columns[0])), np.float32)
        for j, column in enumerate(columns):
            curved = _curve(column, self.logged[j], self.bent[j], self.origin[j], self.unit[j])
            low, high = (self.low[j], self.high[j]) if clamp else (-1e6, 1e6)
            standardized[j] = np.clip((curved - self.mean[j]) / self.sd[j], low, high)
        return np.ascontiguousarray(standardized.T)


def fit_standardizer(columns: list[np.ndarray]) -> Standardizer:
    """Choose each transform. The columns are finite and not constant."""
    return Standardizer(
        *(np.array(field) for field in zip(*map(_fit_column, columns), strict=True))
    )


def _fit_column(column: np.ndarray) -> tuple:
    ends = np.array([column.min(), column.max()])
    sample = np.append(column[some_rows(len(column), _SAMPLE)], ends)
    quartiles = np.sort(sample)[len(sample) * np.arange(1, 4) // 4]
    origin, unit = quartiles[1], ends[1] / 2 - ends[0] / 2
    deviations = (sample - origin) / unit
    deviations -= deviations.mean()
    squares = deviations * deviations
    skewed = abs(squares @ deviations) / len(sample) > MAX_SKEWNESS * squares.mean() ** 1.5
    logged = skewed and ends[0] > 0 and (squares @ deviations) > 0
    bent = skewed and not logged
    if logged:
        unit = ends[0]
    elif bent:
        unit = quartiles[2] - quartiles[0] or unit * squares.mean() ** 0.5
    curved = _curve(sample, logged, bent, origin, unit)
    mean, sd = curved.mean(), curved.std()
    return logged, bent, origin, unit, mean, sd, *((curved[-2:] - mean) / sd)


def _curve(x: np.ndarray, logged: bool, bent: bool, origin: float, unit: float) -> np.ndarray:
    if logged:  # continued by its tangent below the table's minimum, which `unit` is
        return np.log(np.maximum(x, unit)) + np.minimum(x, unit) / unit
    return np.arcsinh((x - origin) / unit) if bent else (x - origin) / unit
