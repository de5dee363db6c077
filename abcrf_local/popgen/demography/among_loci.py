"""How selection makes loci differ: in effective size, and in the gene flow that they let through.

docs/speciation.md explains the options.
"""

from typing import NamedTuple, Self

from numpy.random import Generator
from pydantic import Field, model_validator

from abcrf_local.config.validation import Options
from abcrf_local.errors import InputError
from abcrf_local.popgen.formulas import Evaluate, Quantity

_SHAPES = 0.01, 1_000_000
LEAST_SIZE = 1e-9  # of a factor, since a population must keep some size


class Factor(NamedTuple):
    """What multiplies a value at one locus: 0 at barriers, a draw at a share of the others, or 1.

    The draw is beta(a, b) or, if `b` is 0, a gamma of shape `a` and mean 1.
    """

    barriers: float = 0.0
    share: float = 0.0
    a: float = 0.0
    b: float = 0.0

    @property
    def varies(self) -> bool:
        return self.barriers > 0 or self.share > 0

    def draw(self, rng: Generator) -> float:
        if rng.random() < self.barriers:
            return 0.0
        if rng.random() >= self.share:
            return 1.0
        return rng.beta(self.a, self.b) if self.b else rng.gamma(self.a) / self.a


UNIFORM = Factor()


class Variation(Options):
    beta: list[Quantity] | None = Field(default=None, min_length=2, max_length=2)
    """The two shapes of a factor between 0 and 1."""
    gamma: Quantity | None = None
    """The shape of a factor whose mean is 1."""
    share: Quantity = 1.0
    """Of the loci that take such a factor."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.beta is None) == (self.gamma is None):
            raise ValueError("give one distribution: `beta: [a, b]` or `gamma: shape`")
        return self


class AmongLoci(Options):
    size: Variation | None = None
    """A factor on the sizes of all populations, at all times."""
    migration: Variation | None = None
    """A factor on all rates of migration and all pulses."""
    barrier_share: Quantity = 0.0
    """Of the loci that no migration or pulse reaches."""

    def factors(self, value: Evaluate) -> tuple[Factor, Factor]:
        """Those of size and of migration, at one draw of the parameters."""
        barriers = _share("barrier_share", value(self.barrier_share))
        migration = _factor("migration", self.migration, value)._replace(barriers=barriers)
        return _factor("size", self.size, value), migration


def _shape(key: str, shape: float) -> float:
    if not _SHAPES[0] <= shape <= _SHAPES[1]:
        limits = f"{_SHAPES[0]:g} to {_SHAPES[1]:,}"
        raise InputError(f"among_loci.{key} has {shape:g}, outside {limits}; narrow its prior")
    return shape


def _share(key: str, share: float) -> float:
    if not 0 <= share <= 1:
        raise InputError(f"among_loci.{key} is {share:g}, outside 0 to 1; narrow its prior")
    return share


def _factor(key: str, variation: Variation | None, value: Evaluate) -> Factor:
    if variation is None:
        return UNIFORM
    name = "beta" if variation.gamma is None else "gamma"
    written = variation.beta if variation.gamma is None else [variation.gamma]
    shapes = [_shape(f"{key}.{name}", value(each)) for each in written or ()]
    return Factor(0.0, _share(f"{key}.share", value(variation.share)), *shapes)
