"""One class of a Gaussian mixture: a test problem whose exact posterior is known."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import Field

from abcrf_local.config.expressions import parse_expression
from abcrf_local.config.simulator import Context, Parameters, Simulator
from abcrf_local.config.validation import Options, parse_options
from abcrf_local.errors import OptionError, UndefinedNameError, unknown
from abcrf_local.tables.limits import MAX_COLUMNS


class Noise(Options):
    """Uniform statistics that carry no information."""

    count: int = Field(default=0, ge=0, le=MAX_COLUMNS)
    low: float = 0.0
    high: float = 1.0


class GaussianOptions(Options):
    means: list[float | str] = Field(min_length=1, max_length=MAX_COLUMNS)
    """A number, parameter or formula for each coordinate."""
    variances: list[float | str] | None = None
    """Likewise; 1 by default."""
    noise: Noise = Field(default_factory=Noise)


@lru_cache(maxsize=1)  # all models share them
def _names(size: int, n_noise: int) -> tuple[str, ...]:
    return (*(f"x{i + 1}" for i in range(size)), *(f"noise{i + 1}" for i in range(n_noise)))


class Gaussian(Simulator):
    """Independent normal coordinates `x1, x2, …`, then uniform `noise1, noise2, …`."""

    options_model = GaussianOptions
    instant = True

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        super().__init__(options, context)
        self.place = context.place_of_options
        parsed = parse_options(GaussianOptions, options, self.place)
        self.noise = parsed.noise
        self.size = len(parsed.means)
        variances = parsed.variances or [1.0] * self.size
        if len(variances) != self.size:
            raise OptionError(
                self.place, f"{self.size} means but {len(variances)} variances; give one of each"
            )
        if self.noise.low >= self.noise.high:
            raise OptionError(f"{self.place}.noise", "low must be below high")
        entries = [*parsed.means, *variances]
        self.numbers = np.array([1.0 if isinstance(each, str) else each for each in entries])
        self.formulas = {
            index: parse_expression(each, self.place)
            for index, each in enumerate(entries)
            if isinstance(each, str)
        }
        for name in sorted(self.used_parameters() - set(context.parameter_names)):
            raise UndefinedNameError(
                self.place, unknown("parameter", name, context.parameter_names)
            )
        self.fixed = None if self.formulas else self._means_and_sds({})
        self.statistic_names = _names(self.size, self.noise.count)

    def used_parameters(self) -> set[str]:
        return {name for formula in self.formulas.values() for name in formula.names}

    def check(self, parameters: Parameters) -> None:
        self._means_and_sds(parameters)

    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> np.ndarray:
        means, sds = self.fixed or self._means_and_sds(parameters)
        signal = means + sds * rng.standard_normal(self.size)
        if not self.noise.count:
            return signal
        noise = rng.uniform(self.noise.low, self.noise.high, self.noise.count)
        return np.concatenate((signal, noise))

    def log_evidence(self, statistics: np.ndarray) -> np.ndarray | None:
        if self.fixed is None:
            return None
        means, sds = self.fixed
        scores = (statistics[:, : self.size] - means) / sds
        signal = -0.5 * (scores**2).sum(axis=1) - np.log(sds * np.sqrt(2 * np.pi)).sum()
        noise = statistics[:, self.size :]
        inside = ((noise >= self.noise.low) & (noise <= self.noise.high)).all(axis=1)
        log_density = signal - self.noise.count * np.log(self.noise.high - self.noise.low)
        return np.where(inside, log_density, -np.inf)

    def _means_and_sds(self, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
        values = self.numbers.copy()
        for index, formula in self.formulas.items():
            values[index] = formula(parameters)
        variances = values[self.size :]
        if not variances.min() > 0:
            raise OptionError(f"{self.place}.variances", f"{variances.min():g} must be above 0")
        return values[: self.size], np.sqrt(variances)
