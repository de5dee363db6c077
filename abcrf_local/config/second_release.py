"""The option with which the coalescent simulates what its second release did: no imputation."""

from collections.abc import Mapping
from typing import Any


def simulates_imputation(definition: Mapping[str, Any]) -> bool:
    """Whether the rows of a table with this definition have imputed calls."""
    priors = (name for model in definition["models"].values() for name in model["priors"])
    return any(name.startswith("imputed_share") for name in priors)


def without_zero_imputation(options: Mapping[str, Any]) -> dict[str, Any]:
    """So that writing `imputed_share: 0` is no change to a table that has no imputed calls."""
    left: dict[str, Any] = {}
    for key, value in options.items():
        if not isinstance(value, Mapping):
            if (key, value) != ("imputed_share", 0):
                left[key] = value
        elif (inner := without_zero_imputation(value)) or key not in ("markers", "errors"):
            left[key] = inner
    return left
