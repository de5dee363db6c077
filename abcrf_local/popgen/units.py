"""The units of a model's parameters, and whether anything fixes their absolute scale."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from abcrf_local.popgen.formulas import Formulas, Quantity

_SIZES = {"size", "start_size", "end_size"}
_DATES = {"time", "start_time", "end_time", "since", "until"}
_RATES = {"growth", "mutation_rate", "recombination_rate", "indel_rate"}
_NOT_A_SUM = re.compile(r"[*/]|\w\s*\(")


def parameter_units(written: Mapping[str, Any], formulas: Formulas, time: str) -> dict[str, str]:
    """Of the parameters that stand for a size, time or rate, alone or in a sum."""
    units = dict.fromkeys(_SIZES, "individuals") | dict.fromkeys([*_DATES, "duration"], time)
    units |= dict.fromkeys([*_RATES, "migration_rate"], "per generation")
    return {
        name: units[key]
        for key, quantity in _quantities(written)
        if key in units and isinstance(quantity, str) and not _NOT_A_SUM.search(quantity)
        for name in formulas.names_in(quantity)
    }


def fixed_values(written: Mapping[str, Any], time: str) -> list[tuple[float, str]]:
    """The sizes and dates that are given as numbers, with their units."""
    found = (
        (quantity, "individuals" if key in _SIZES else time)
        for key, quantity in _quantities(written)
        if key in _SIZES | _DATES and not isinstance(quantity, str) and 0 < quantity < 1e300
    )
    return list(dict.fromkeys(found))


def has_mutation_rate(written: Mapping[str, Any]) -> bool:
    return any(key == "mutation_rate" for key, _ in _quantities(written))


def _quantities(node: Any, key: str = "", section: str = "") -> Iterator[tuple[str, Quantity]]:
    """Each number or formula with its key. `section` is the outermost key."""
    if isinstance(node, Mapping):
        for inner, item in node.items():
            founders = inner == "size" and node.get("bottleneck") and not isinstance(item, str)
            if not founders:  # only their ratio to the duration shows
                yield from _quantities(item, key if inner == "mean" else inner, section or inner)
    elif isinstance(node, list):
        for item in node:
            yield from _quantities(item, key, section)
    elif isinstance(node, str | int | float):
        yield "migration_rate" if key == "rate" and "migration" in section else key, node
