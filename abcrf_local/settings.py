"""The options of `fit`, named once for YAML, flags and Python."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitSettings:
    """Everything that decides a fit, apart from the table."""

    method: str = "local-logit"
    n_trees: int = 500
    axes: str = "learned"
    seed: int = 1
    groups: str | dict[str, list[str]] | None = None
    model_prior: str | dict[str, float] | None = None
