"""One model's joint prior: distributions, derived values and conditions."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from abcrf_local.errors import InputError, listing
from abcrf_local.plugins.expressions import Expression
from abcrf_local.plugins.lookup import PluginFinder, describe_exception
from abcrf_local.plugins.priors import BUILT_IN_PRIORS, Integer, Prior

MAX_TRIES = 20_000_000  # candidates without a success, after which conditions count as impossible
_MAX_CANDIDATES = 2**15  # drawn at once
_MODIFIERS = ("low", "high", "round")
_BUILT_IN = {name: f"{each.__module__}:{each.__name__}" for name, each in BUILT_IN_PRIORS.items()}


@dataclass(frozen=True)
class Marginal:
    """One parameter's distribution, truncated to `[low, high]` and then perhaps rounded."""

    place: str
    sample: Callable[[np.random.Generator, int], Any]
    low: float
    high: float
    log: bool
    rounded: bool
    whole: bool  # simulators then receive an int
    sources: tuple[Path, ...]

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        kept = [self._within_bounds(rng, size)]
        found, tries = len(kept[0]), size
        while found < size:
            if not found and tries > MAX_TRIES:
                raise InputError(
                    f"{self.place}: none of {MAX_TRIES:,} draws lies between {self.low:g} and "
                    f"{self.high:g}; move the distribution or widen the bounds"
                )
            count = min(2 * tries, _MAX_CANDIDATES)
            kept.append(self._within_bounds(rng, count))
            found, tries = found + len(kept[-1]), tries + count
        values = np.concatenate(kept)[:size]
        return np.rint(values) if self.rounded else values

    def _within_bounds(self, rng: np.random.Generator, size: int) -> np.ndarray:
        try:
            values = np.asarray(self.sample(rng, size), dtype=float)
        except Exception as error:
            raise InputError(f"{self.place}: {describe_exception(error)}") from error
        if values.shape != (size,) or not np.isfinite(values).all():
            raise InputError(f"{self.place}: the prior must return `size` finite numbers")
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
    return Marginal(place, sample, low, high, log, rounded, whole, plugin.sources)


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


@dataclass(frozen=True)
class JointPrior:
    """The product of the marginals, restricted to where every condition holds."""

    place: str
    marginals: dict[str, Marginal]
    derived: dict[str, Expression]  # each after those that it uses
    conditions: list[Expression]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.marginals, *self.derived)

    @cached_property
    def whole_names(self) -> set[str]:
        return {name for name, marginal in self.marginals.items() if marginal.whole}

    def describe(self) -> dict[str, dict[str, Any]]:
        unbounded = {name: {"low": None, "high": None, "log": False} for name in self.derived}
        return {name: marginal.describe() for name, marginal in self.marginals.items()} | unbounded

    @cached_property
    def acceptance(self) -> float:
        """Roughly the share of candidates that meet the conditions; the same in every run."""
        rng = np.random.default_rng(0)
        found = tries = 0
        while found < 8 and tries < MAX_TRIES:
            count = min(max(tries, 256), _MAX_CANDIDATES)
            candidates = self._sift(rng, count)
            found, tries = found + candidates.size, tries + count
        if not found:
            texts = "; ".join(condition.text for condition in self.conditions)
            names = dict.fromkeys(name for each in self.conditions for name in each.names)
            raise InputError(
                f"{self.place}: none of {MAX_TRIES:,} draws of {listing(names)} meets the "
                f"conditions ({texts}); check them against each other and the priors' ranges, "
                "or build the order in with `derived`, as in t2: t1 + gap"
            )
        return found / tries

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """`size` rows, with a column for each of `names`."""
        parts, found = [], 0
        while found < size:
            count = min(math.ceil((size - found) / self.acceptance), _MAX_CANDIDATES)
            if (candidates := self._sift(rng, count)).size:
                parts.append(candidates.matrix(self.names))
                found += candidates.size
        values = np.concatenate(parts)[:size]
        for row, column in np.argwhere(~np.isfinite(values))[:1]:
            name = self.names[column]
            at = listing(f"{n}={v:g}" for n, v in zip(self.names, values[row], strict=True))
            raise InputError(
                f"{self.place}: {name} = {self.derived[name].text} is not a finite number at {at}; "
                "narrow the priors or add a condition"
            )
        return values

    def _sift(self, rng: np.random.Generator, count: int) -> "_Candidates":
        candidates = _Candidates(self, rng, count)
        for condition in self.conditions:
            if candidates.size:
                candidates.keep(condition)
        return candidates


@dataclass
class _Candidates:
    """Draws each parameter only once it is needed, and only for candidates still standing."""

    prior: JointPrior
    rng: np.random.Generator
    size: int
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def column(self, name: str) -> np.ndarray:
        if name not in self.columns:
            if name in self.prior.marginals:
                self.columns[name] = self.prior.marginals[name].draw(self.rng, self.size)
            else:
                self.columns[name] = self.evaluate(self.prior.derived[name])
        return self.columns[name]

    def evaluate(self, expression: Expression) -> np.ndarray:
        values = {name: self.column(name) for name in expression.names}
        return np.broadcast_to(expression(values), self.size)

    def keep(self, condition: Expression) -> None:
        passed = np.flatnonzero(self.evaluate(condition))
        self.columns = {name: column[passed] for name, column in self.columns.items()}
        self.size = len(passed)

    def matrix(self, names: tuple[str, ...]) -> np.ndarray:
        return np.array([self.column(name) for name in names]).reshape(len(names), self.size).T
