"""The public interface of a prior plugin, and the built-in priors."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from abcrf_local.errors import InputError


class Prior(ABC):
    """A distribution, built from the config's arguments.

    A plain `function(rng, size, *arguments)` is enough where the bounds need not be known.
    """

    #: Whether the parameter is best viewed on a logarithmic scale.
    log = False

    @abstractmethod
    def draw(self, rng: Generator, size: int) -> np.ndarray:
        """`size` independent values, drawing on `rng` alone."""

    def bounds(self) -> tuple[float, float]:
        """The least and greatest value. Draws outside are rejected, which truncates."""
        return -math.inf, math.inf


def _require_positive(**arguments: float) -> None:
    for name, value in arguments.items():
        if not value > 0:
            raise InputError(f"{name} is {value:g}; it must be above 0")


@dataclass
class Constant(Prior):
    value: float

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return np.full(size, self.value)

    def bounds(self) -> tuple[float, float]:
        return self.value, self.value


@dataclass
class Uniform(Prior):
    low: float
    high: float

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise InputError(f"low ({self.low:g}) exceeds high ({self.high:g}); swap them")

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return self.low + (self.high - self.low) * rng.random(size)  # faster than rng.uniform

    def bounds(self) -> tuple[float, float]:
        return self.low, self.high


class LogUniform(Uniform):
    log = True

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_positive(low=self.low)

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        logs = rng.uniform(math.log(self.low), math.log(self.high), size)
        return np.exp(logs).clip(self.low, self.high)


class Integer(Uniform):
    """Both ends are included."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise InputError(f"{self.low:g} and {self.high:g} must be whole numbers")

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return rng.integers(int(self.low), int(self.high), size, endpoint=True)


@dataclass
class Normal(Prior):
    mean: float
    sd: float

    def __post_init__(self) -> None:
        _require_positive(sd=self.sd)

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return rng.normal(self.mean, self.sd, size)


@dataclass
class TruncatedNormal(Normal):
    low: float
    high: float

    def bounds(self) -> tuple[float, float]:
        return self.low, self.high


@dataclass
class LogNormal(Prior):
    """The arguments describe the natural logarithm of the value."""

    mean_log: float
    sd_log: float
    log = True

    def __post_init__(self) -> None:
        _require_positive(sd_log=self.sd_log)

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return rng.lognormal(self.mean_log, self.sd_log, size)

    def bounds(self) -> tuple[float, float]:
        return 0, math.inf


@dataclass
class Gamma(Prior):
    shape: float
    scale: float

    def __post_init__(self) -> None:
        _require_positive(shape=self.shape, scale=self.scale)

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return rng.gamma(self.shape, self.scale, size)

    def bounds(self) -> tuple[float, float]:
        return 0, math.inf


@dataclass
class Beta(Prior):
    a: float
    b: float

    def __post_init__(self) -> None:
        _require_positive(a=self.a, b=self.b)

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return rng.beta(self.a, self.b, size)

    def bounds(self) -> tuple[float, float]:
        return 0, 1


BUILT_IN_PRIORS: dict[str, type[Prior]] = {
    "constant": Constant,
    "uniform": Uniform,
    "log_uniform": LogUniform,
    "integer": Integer,
    "normal": Normal,
    "truncated_normal": TruncatedNormal,
    "log_normal": LogNormal,
    "gamma": Gamma,
    "beta": Beta,
}
