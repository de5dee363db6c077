"""The public interface of a model plugin."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from abcrf_local.errors import OptionError, UndefinedNameError
from abcrf_local.json_values import plain_key

Parameters = Mapping[str, float]


@dataclass(frozen=True)
class Context:
    """Where in a config a simulator stands."""

    model: str
    place: str  # begins each error message, such as "abclocal.yaml: models.admixed"
    folder: Path  # relative paths in the options start here
    parameter_names: tuple[str, ...]  # every prior and derived value that the options may use
    shared_options: Mapping[str, Any] = field(default_factory=dict)  # as the config has them
    own_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def place_of_options(self) -> str:
        return f"{self.place}.options"

    def located(self, error: OptionError) -> OptionError:
        """Point an error at the config's shared `options`, if its key was written there."""
        within = error.place.removeprefix(self.place_of_options)
        keys = [*re.findall(r"[^.\[\]]+", within), *error.unknown_keys]
        is_shared = _depth(self.shared_options, keys) > _depth(self.own_options, keys)
        if within == error.place or not is_shared:
            return error
        place = self.place.removesuffix(f"models.{self.model}") + f"options{within}"
        # Another model may well define the name.
        model = f" (in model {self.model})" if isinstance(error, UndefinedNameError) else ""
        return OptionError(place, error.cause + model)


def _depth(options: Any, keys: Sequence[str]) -> float:
    """How many of the keys these options spell out. A list or a value holds all the rest."""
    if not isinstance(options, Mapping):
        return math.inf
    inner = (v for k, v in options.items() if keys and plain_key(k) == plain_key(keys[0]))
    return max((1 + _depth(each, keys[1:]) for each in inner), default=0.5 * bool(options))


class Cost(NamedTuple):
    """Of one simulation, roughly."""

    seconds: float  # of a processor
    remedy: str = ""  # a cheaper design


class Simulator(ABC):
    """One model. A plain `function(parameters, rng)` is enough where no hook below is needed.

    It is built once per process, and raises `InputError` if its options are at fault.
    """

    #: Set this to let `simulate` return a bare array in that order.
    statistic_names: Sequence[str] | None = None
    #: Numbers about what a row drew besides its parameters, which `simulate_row` returns.
    fact_names: Sequence[str] = ()
    #: A pydantic model of the options, which `abclocal schema` offers to editors.
    options_model: Any = None
    #: True if a simulation takes microseconds and can neither hang nor crash: no worker is needed.
    instant = False
    #: Raise this when the same seed comes to give other rows, and older tables are not extended.
    stream_version = 1

    def __init__(self, options: Mapping[str, Any], context: Context) -> None:
        self.options = options
        self.context = context

    @abstractmethod
    def simulate(
        self, parameters: Parameters, rng: np.random.Generator
    ) -> Mapping[str, float] | np.ndarray:
        """Simulate one data set and return its statistics, drawing on `rng` alone."""

    def simulate_row(
        self, parameters: Parameters, rng: np.random.Generator
    ) -> tuple[Mapping[str, float] | np.ndarray, Sequence[float] | np.ndarray]:
        """The statistics and the facts of a row from the prior. Other rows have no facts."""
        return self.simulate(parameters, rng), ()

    def meet(self, others: Sequence["Simulator"]) -> None:
        """Learn of the config's other simulators. Called once, before any other hook."""
        return

    def used_parameters(self) -> set[str] | None:
        """The names that this model reads, if known; other shared priors are then left out."""
        return None

    def default_priors(self) -> dict[str, Any]:
        """Priors, written as in a config, for parameters that the config need not define."""
        return {}

    def check(self, parameters: Parameters) -> None:
        """Raise `InputError` if these values cannot be simulated. Tried on many prior draws."""
        return

    def input_files(self) -> list[Path]:
        """Files that the simulations depend on. A table is not extended once they change."""
        return []

    def describe(self) -> dict[str, Any]:
        """Facts to store with the table, as JSON values: the engine that ran, for instance."""
        return {}

    def announce(self) -> None:
        """Log what data files contribute. Called before a table is simulated from the priors."""
        return

    def cost(self, draws: Sequence[Parameters]) -> Cost | None:
        """The mean over these prior draws, where simulating them would take too long to tell."""
        return None

    def design(self) -> dict[str, Any] | None:
        """The sampling design that observed data must share, as JSON values."""
        return None

    def design_digest(self) -> str | None:
        """A fingerprint of all that the rows take from the files that `options_model` marks."""
        return None

    def file_contents(self) -> dict[str, Any]:
        """What the rows take from such files that are no data, as flat JSON values."""
        return {}

    def observed(self) -> Mapping[str, float] | None:
        """The statistics of the data file that the options name, if they name one."""
        return None

    def observed_provenance(self) -> dict[str, Any] | None:
        """What `observed` kept, dropped and assumed, as JSON values; "report" lists lines."""
        return None

    def log_evidence(self, statistics: np.ndarray) -> np.ndarray | None:
        """The exact log density of each row, up to a term that all models share, if known."""
        return None
