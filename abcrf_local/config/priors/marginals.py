"""One parameter's prior, as the config writes it."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.config.lookup import PluginFinder, describe_exception
from abcrf_local.config.priors.distributions import BUILT_IN_PRIORS, Integer, Prior
from abcrf_local.errors import InputError, listing
from abcrf_local.json_values import plain_key

MAX_TRIES = 20_000_000  # failed draws, after which bounds or conditions count as impossible
MAX_CANDIDATES = 2**13  # drawn at once; more would fall out of the processor's cache
_MODIFIERS = ("low", "high", "round")
_BUILT_IN = {name: f"{each.__module__}:{each.__name__}" for name, each in BUILT_IN_PRIORS.items()}


@dataclass(frozen=True)
class Marginal:
    """One parameter's distribution, truncated to `[low, high]` and then perhaps rounded."""

    place: str
    law: str  # as written; equal for parameters with the same distribution
    sample: Callable[[np.random.Generator, int], Any]
    low: float
    high: float
    log: bool
    rounded: bool
    whole: bool  # simulators then receive an int
    files: tuple[Path, ...]

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        kept = [self._within_bounds(rng, size)]
        found, tries = len(kept[0]), size
        while found < size:
            if not found and tries > MAX_TRIES:
                raise InputError(
                    f"{self.place}: none of {MAX_TRIES:,} draws lies between {self.low:g} and "
                    f"{self.high:g}; move the distribution or widen the bounds"
                )
            count = min(2 * tries, MAX_CANDIDATES)
            kept.append(self._within_bounds(rng, count))
            found, tries = found + len(kept[-1]), tries + count
        values = kept[0] if len(kept) == 1 else np.concatenate(kept)[:size]
        return np.rint(values) if self.rounded else values

    def _within_bounds(self, rng: np.random.Generator, size: int) -> np.ndarray:
        try:
            values = np.array(self.sample(rng, size), dtype=float)
        except Exception as error:
            raise InputError(f"{self.place}: {describe_exception(error)}") from error
        extremes = (values.min(), values.max()) if values.shape == (size,) else (math.nan,)
        if not all(map(math.isfinite, extremes)):
            raise InputError(f"{self.place}: the prior must return `size` finite numbers")
        if self.low <= extremes[0] and extremes[-1] <= self.high:
            return values
        return values[(values >= self.low) & (values <= self.high)]

    def describe(self) -> dict[str, Any]:
        bounds = np.rint([self.low, self.high]) if self.rounded else (self.low, self.high)
        low, high = (float(bound) if math.isfinite(bound) else None for bound in bounds)
        return {"low": low, "high": high, "log": self.log}


def parse_marginal(given: Any, place: str, finder: PluginFinder) -> Marginal:
    """Read a number, or `{distribution: arguments, low:, high:, round:}`."""
    entry = given if isinstance(given, dict) else {"constant": given}
    names = [key for key in entry if key not in _MODIFIERS]
    if len(names) != 1 or not (isinstance(given, dict) or _is_number(given)):
        raise InputError(
            f"{place}: found {given!r:.80}; write a number, or one distribution as in "
            "{uniform: [0, 1]} with at most low, high and round beside it "
            f"(distributions: {listing(_BUILT_IN)}; formulas go under `derived`)"
        )
    plugin = finder.find("prior", names[0], _BUILT_IN, place)
    try:
        sample, (low, high), log = _instantiate(plugin.target, names[0], entry[names[0]])
        _require_numbers(entry[key] for key in ("low", "high") if key in entry)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except Exception as error:
        raise InputError(f"{place}: {describe_exception(error)}") from error
    low, high = max(low, entry.get("low", low)), min(high, entry.get("high", high))
    if low > high:
        raise InputError(f"{place}: low ({low:g}) exceeds high ({high:g}); swap or widen them")
    if not isinstance(rounded := entry.get("round", False), bool):
        raise InputError(f"{place}.round: write true or false, not {rounded!r}")
    whole = rounded or plugin.target is Integer or isinstance(entry.get("constant"), int)
    return Marginal(place, repr(entry), sample, low, high, log, rounded, whole, plugin.files)


def plain_prior(given: Any) -> Any:
    """One spelling for each way to write a valid built-in prior."""
    entry = given if isinstance(given, dict) else {"constant": given}
    name = next(key for key in entry if key not in _MODIFIERS)
    if (prior := BUILT_IN_PRIORS.get(plain_key(name))) is None:
        return given
    arguments = entry[name]
    if isinstance(arguments, dict):
        arguments = [arguments.get(key) for key in inspect.signature(prior).parameters]
    return {plain_key(name): arguments} | {key: entry[key] for key in _MODIFIERS if key in entry}


def _instantiate(target: Any, name: str, arguments: Any) -> tuple[Any, tuple[float, float], bool]:
    """A prior plugin's sampling function, its bounds, and whether its scale is logarithmic."""
    named = arguments if isinstance(arguments, dict) else {}
    listed = arguments if isinstance(arguments, list) else [arguments]
    if arguments is None or arguments is named:
        listed = []
    is_class = isinstance(target, type) and issubclass(target, Prior)
    supplied = [] if is_class else ["rng", "size"]
    signature = inspect.signature(target)
    try:
        signature.bind(*supplied, *listed, **named)
    except TypeError:
        wanted = listing(list(signature.parameters)[len(supplied) :])
        raise InputError(f"{name} takes [{wanted}], found {arguments!r:.80}") from None
    if target in BUILT_IN_PRIORS.values():
        _require_numbers([*listed, *named.values()])
    if not is_class:
        return lambda rng, size: target(rng, size, *listed, **named), (-math.inf, math.inf), False
    prior = target(*listed, **named)
    return prior.draw, prior.bounds(), prior.log


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _require_numbers(values: Iterable[Any]) -> None:
    for value in values:
        if not _is_number(value):
            raise InputError(
                f"{value!r:.60} is not a number; "
                "to tie one parameter to another, use `conditions` or `derived`"
            )
