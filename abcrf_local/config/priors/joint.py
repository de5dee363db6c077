"""One model's joint prior: distributions, derived values and conditions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from abcrf_local.config.expressions import Expression
from abcrf_local.config.priors.marginals import MAX_CANDIDATES, MAX_TRIES, Marginal
from abcrf_local.errors import InputError, listing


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

    @cached_property
    def chains(self) -> dict[str, list[str]]:
        """For each parameter, the run of like-distributed ones that conditions put in strict order.

        Sorting their draws gives the same law as waiting for them to come out in order, which
        for ten times would take millions of tries.
        """
        below: dict[str, list[str]] = {name: [] for name in self.marginals}
        for low, high in (pair for condition in self.conditions for pair in condition.orderings):
            if {low, high} <= below.keys() and self.marginals[low].law == self.marginals[high].law:
                below[high].append(low)
        try:
            order = list(TopologicalSorter(below).static_order())
        except CycleError:  # no draw will meet the conditions, and `acceptance` says so
            return {name: [name] for name in below}
        chains: dict[str, list[str]] = {}
        for name in order:
            open_ended = [chains[low] for low in below[name] if chains[low][-1] == low]
            chains[name] = max(open_ended, key=len, default=[])
            chains[name].append(name)
        return chains

    def within(self, box: Mapping[str, Sequence[float]]) -> "JointPrior":
        """This prior restricted to a set that holds the box, and is quick to draw from.

        Each parameter is redrawn alone until it fits, so the costs add up and do not multiply.
        """
        marginals = dict(self.marginals)
        for name, marginal in self.marginals.items():
            if all(member in box for member in self.chains[name]):  # they must keep one law
                ends = [end for member in self.chains[name] for end in box[member]]
                low, high = min(ends) - marginal.rounded / 2, max(ends) + marginal.rounded / 2
                marginals[name] = replace(
                    marginal, low=max(low, marginal.low), high=min(high, marginal.high)
                )
        return replace(self, marginals=marginals)

    def describe(self) -> dict[str, dict[str, Any]]:
        unbounded = {name: {"low": None, "high": None, "log": False} for name in self.derived}
        return {name: marginal.describe() for name, marginal in self.marginals.items()} | unbounded

    @cached_property
    def acceptance(self) -> float:
        """Roughly the share of candidates that meet the conditions; the same in every run."""
        rng = np.random.default_rng(0)
        found = tries = 0
        while found < 8 and tries < MAX_TRIES:
            count = min(max(tries, 256), MAX_CANDIDATES)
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
            count = min(math.ceil((size - found) / self.acceptance), MAX_CANDIDATES)
            if (candidates := self._sift(rng, count)).size:
                columns = [candidates.column(name) for name in self.names]
                parts.append(np.array(columns).reshape(len(columns), candidates.size).T)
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
                chain = self.prior.chains[name]
                values = self.prior.marginals[name].draw(self.rng, len(chain) * self.size)
                values = values.reshape(len(chain), self.size)
                ordered = np.sort(values, axis=0) if len(chain) > 1 else values
                self.columns.update(zip(chain, ordered, strict=True))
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
