"""A simulator's options resolved into settings, and the records that files keep of them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from abcrf_local.config.roles import Setting, Shapes, settings_within
from abcrf_local.config.validation import parse_options
from abcrf_local.json_values import plain_key

BUILT_IN_SIMULATORS = {
    "gaussian": "abcrf_local.simulators.gaussian:Gaussian",
    "coalescent": "abcrf_local.popgen.simulator:Coalescent",
    "external": "abcrf_local.simulators.external:External",
}


def plain_name(simulator: str) -> str:
    """Letter case is free in the names of built-in simulators."""
    return plain_key(simulator) if plain_key(simulator) in BUILT_IN_SIMULATORS else simulator


def resolve(simulator: str, options: Mapping[str, Any], place: str = "options") -> list[Setting]:
    """With proper keys and defaults. A plugin is not loaded, so its options stay as written."""
    if home := BUILT_IN_SIMULATORS.get(simulator):
        return [*settings_within(parse_options(resolve_name(home).options_model, options, place))]
    return [*settings_within(options)]


def file_names(settings: Iterable[Setting], shapes: Shapes = Shapes.FILE) -> list[str]:
    """As the config writes them, perhaps with a `*`."""
    names = (each.value for each in settings if shapes in each.shapes)
    return [*dict.fromkeys(name for name in names if name and isinstance(name, str))]


def values_of(settings: Iterable[Setting], shapes: Shapes) -> dict[str, Any]:
    """Those that shape any of these things. A file's folder shapes nothing."""
    return {
        place: Path(value).name if Shapes.FILE in own and isinstance(value, str) else value
        for place, value, own, _ in settings
        if own & shapes
    }


def how_read(settings: Iterable[Setting]) -> dict[str, Any]:
    """What the config says of reading the data. To write a default out may change the reading."""
    return values_of((each for each in settings if each.is_written), Shapes.OBSERVATION)
