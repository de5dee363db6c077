"""The options of `fit` and `estimate`, named once for YAML, flags and Python."""

from dataclasses import dataclass
from typing import Any, Self

from abcrf_local.errors import InputError, check_keywords, unknown

DEFAULT_CONFIG, DEFAULT_TABLE, DEFAULT_FIT = "abclocal.yaml", "reference.h5", "fit.h5"
DEFAULT_OBSERVATIONS = "obs.txt"

METHODS = (
    "local-logit",
    "global",
    "local-split",
    "local-split-multi",
    "lazy",
    "local-individuals",
    "nearest-neighbours",
    "local-predictors",
    "dynamic-voting",
    "kernel-voting",
)
ESTIMATORS = ("adjusted", "forest")
AXES = ("learned", "lda", "none")
_COUNTS = (
    "n_trees",
    "n_held_out",
    "rows",
    "n_candidates",
    "min_node",
    "n_neighbours",
    "n_branches",
)
_SHARES = ("alpha", "tree_share")


class _Settings:
    def __new__(cls, *_: Any, **given: Any) -> Self:
        check_keywords(given, cls.__annotations__, cls.__name__.removesuffix("Settings").lower())
        return super().__new__(cls)

    @classmethod
    def layered(cls, *layers: dict[str, Any]) -> Self:
        """Later layers override earlier ones; `None` leaves an option as it was."""
        given = {
            key: value for layer in layers for key, value in layer.items() if value is not None
        }
        cls.__new__(cls, **{key: None for layer in layers for key in layer})
        return cls(**given)


@dataclass(frozen=True)
class FitSettings(_Settings):
    """Everything that decides a fit, apart from the table. docs/methods.md explains each."""

    method: str = "local-logit"
    n_trees: int = 500
    axes: str = "learned"
    seed: int = 1
    groups: str | dict[str, list[str]] | None = None
    model_prior: str | dict[str, float] | None = None
    n_held_out: int | None = None
    # The part of the table to use.
    keep: list[str] | None = None
    drop: list[str] | None = None
    rows: int | None = None
    models: list[str] | None = None
    # Tuning of the forests.
    n_candidates: int | None = None
    alpha: float = 1.0
    min_node: int = 50
    n_neighbours: int | None = None
    n_branches: int = 3
    tree_share: float = 1.0

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("axes", AXES)):
            if getattr(self, name) not in choices:
                raise InputError(unknown(name, getattr(self, name), choices))
        for name in _COUNTS:
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InputError(f"{name} is {getattr(self, name)}; it must be at least 1")
        for name in _SHARES:
            if not 0 < getattr(self, name) <= 1:
                raise InputError(f"{name} is {getattr(self, name)}; it must be in (0, 1]")
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}; it must not be negative")


@dataclass(frozen=True)
class EstimateSettings(_Settings):
    method: str = "adjusted"
    n_trees: int = 500
    seed: int = 1
    quantiles: tuple[float, ...] = ()  # reported beside 5%, 50% and 95%
    n_predictive: int = 0  # simulations per observation for a posterior predictive check

    def __post_init__(self) -> None:
        if self.method not in ESTIMATORS:
            raise InputError(unknown("method", self.method, ESTIMATORS))
        if self.n_trees < 1:
            raise InputError(f"n_trees is {self.n_trees}; it must be at least 1")
        if not all(0 < level < 1 for level in self.quantiles):
            raise InputError(f"quantiles are {self.quantiles}; each must lie between 0 and 1")
        if self.n_predictive and self.n_predictive < 200:
            raise InputError(f"n_predictive is {self.n_predictive}; the check needs at least 200")
