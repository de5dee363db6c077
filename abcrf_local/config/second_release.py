"""The options with which the coalescent simulates what its second release did."""

from collections.abc import Mapping
from typing import Any

BATCHES = 2  # the coalescent's stream version, where it draws SNPs in batches


def draws_batches(model: Mapping[str, Any]) -> bool:
    """Of a model's part of a table's definition."""
    return _is_coalescent(model) and model.get("stream version") == BATCHES


def without_batches(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's entries, but for those that leave the distribution of its rows as it is."""
    if not _is_coalescent(model):
        return dict(model)
    options = {key: value for key, value in model["options"].items() if key != "batches"}
    return {**model, "options": options, "stream version": None}


def _is_coalescent(model: Mapping[str, Any]) -> bool:
    return str(model["simulator"]).lower() == "coalescent"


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
