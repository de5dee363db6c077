"""The history that nobody wrote: events that every scenario gets, drawn anew for each row.

docs/history.md gives the prior in words. docs/benchmarks.md says how its constants were set.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from abcrf_local.config.validation import Options
from abcrf_local.facts import BACKGROUND, background_names, members
from abcrf_local.popgen.demography import events as past
from abcrf_local.popgen.demography.branches import Branch, branches, log_uniform
from abcrf_local.popgen.demography.history import History, Step

Chance = Annotated[float, Field(ge=0, le=1)]

_SHORTEST = 10  # generations; a shorter branch gets no event
_FEWEST = 2.0  # individuals
_N_STEPS = 4  # of a gradual change: growth during migration would be slow to simulate
_N_LEAKS = 5  # pulses that stand for migration out of a deme, which are faster too
# Of a deme's lineages, equal shares leave at these multiples of their mean stay.
_LEAK_TIMES = [-math.log(1 - (each + 0.5) / _N_LEAKS) for each in range(_N_LEAKS)]


class BackgroundOptions(Options):
    plain: Chance = 0.2
    """The share of the rows that get no background at all. The chances below are for the others."""
    size: Chance = 0.4
    """That a population has changed in size."""
    shared_size: Chance = 0.3
    """That all sampled populations have changed together instead."""
    ancestral_size: Chance = 0.5
    """That the oldest ancestor changed in size."""
    largest_change: float = Field(default=20, ge=1, le=1000)
    """The greatest factor by which a size changes."""
    founders: Chance = 0.1
    """That a population began with few individuals."""
    unsampled: Chance = 0.2
    """That a sampled population received genes from a distant, unsampled one, in all."""
    structure: Chance = 0.15
    """That the samples each come from one of their population's many demes."""
    ancestral_structure: Chance = 0.2
    """That the oldest split followed a subdivision of the ancestor."""
    rivals: Chance = 0.5
    """Simulations of other trees and gene flow, per row. They need three samples."""


class Written(NamedTuple):
    """What the scenarios have a say in, so that the background must leave it alone."""

    resized: frozenset[str] = frozenset()  # populations
    fed_by_unsampled: frozenset[str] = frozenset()
    ancient_migration: bool = False

    @classmethod
    def of(cls, scenarios: Sequence[Sequence[Step]]) -> "Written":
        """A population also stands for those that take its place in other scenarios."""
        resized = {name for steps in scenarios for name in _resized(steps)}
        sizes: dict[str, list] = {}
        for steps in scenarios:
            for name in {step.population for step in steps}:
                own = [s.values for s in steps if s.population == name and s.kind == "size"]
                if sizes.setdefault(name, own) != own:
                    resized.add(name)
        fed = {name for steps in scenarios for name in _fed_by_unsampled(steps)}
        ended = any(s.kind == "migration" and s.time for steps in scenarios for s in steps)
        return cls(
            _with_counterparts(resized, scenarios), _with_counterparts(fed, scenarios), ended
        )


def _resized(steps: Sequence[Step]) -> Iterator[str]:
    """The populations whose size changes along a branch, or just as one turns into another."""
    for name in {step.population for step in steps}:
        own = [step for step in steps if step.population == name]
        gives = [step for step in steps if name in step.sources and step.kind != "sample"]
        forks = [step.time for step in gives if step.kind in ("split", "admixture")]
        ends = [None, *(step.time for step in own if step.kind == "end")]
        for step in own:
            is_within = step.time not in forks + ends or len(step.values) > 1
            if step.kind == "growth" or (step.kind == "size" and is_within):
                yield name
        if [step.kind for step in gives] == ["split"] and all(s.kind != "sample" for s in own):
            yield from (name, gives[0].population)


def _fed_by_unsampled(steps: Sequence[Step]) -> Iterator[str]:
    ancestors = {step.population for step in steps if step.kind == "sample"}
    splits = [step for step in steps if step.kind == "split"]
    while new := {s.sources[0] for s in splits if s.population in ancestors} - ancestors:
        ancestors |= new
    for step in steps:
        if step.kind in ("admixture", "pulse", "migration") and {*step.sources} - ancestors:
            yield step.population


def _with_counterparts(names: set[str], scenarios: Sequence[Sequence[Step]]) -> frozenset[str]:
    """Those that give the same sample, or are the oldest too."""
    roles: dict[str | None, set[str]] = {None: set()}
    for steps in scenarios:
        founded = {step.population for step in steps if step.kind in ("split", "admixture")}
        roles[None] |= {step.population for step in steps} - founded
        for step in steps:
            if step.kind == "sample":
                roles.setdefault(step.sources[0], set()).add(step.population)
    return frozenset(names.union(*(alike for alike in roles.values() if alike & names)))


class _Change(NamedTuple):
    """Of size, `time` generations before a branch's end: it was `factor` times smaller before."""

    time: float
    factor: float
    is_gradual: bool

    def pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """When each size began, back from the branch's end, and its share of the latest size."""
        n = _N_STEPS if self.is_gradual else 1
        return np.arange(n + 1) * (self.time / n), self.factor ** -(np.arange(n + 1) / n)


@dataclass(frozen=True)
class Background:
    options: BackgroundOptions
    written: Written
    samples: Sequence[str]

    def added(
        self, history: History, demography: past.Demography, rng: Generator
    ) -> tuple[past.Demography, dict[str, float]]:
        """The history's demography with a draw of the background, and that draw's facts."""
        facts = dict.fromkeys(background_names(self.samples), 0.0)
        if rng.random() < self.options.plain:
            return demography, facts
        draw = _Draw(self, history, demography, rng)
        draw.change_sizes()
        draw.add_unsampled_sources()
        draw.subdivide_samples()
        draw.subdivide_ancestor()
        events = sorted([*draw.events, *draw.new], key=attrgetter("time"))
        facts |= draw.facts | {BACKGROUND: float(bool(draw.new))}
        return replace(demography, names=tuple(draw.names), events=tuple(events)), facts


class _Draw:
    """New events follow those of the same time."""

    def __init__(
        self, background: Background, history: History, demography: past.Demography, rng: Generator
    ) -> None:
        self.options, self.written = background.options, background.written
        self.samples, self.history, self.rng = background.samples, history, rng
        self.names, self.events = list(demography.names), list(demography.events)
        self.branches = [each for each in branches(history) if each.length >= _SHORTEST]
        fed = self.written.fed_by_unsampled
        self.tips = [each for each in self.branches if each.sampled and each.population not in fed]
        self.new: list[past.Event] = []
        self.facts: dict[str, float] = {}

    def change_sizes(self) -> None:
        options = self.options
        free = [each for each in self.branches if each.population not in self.written.resized]
        tips = [each.length for each in free if each.sampled and each.since < math.inf]
        shared = (
            self._change(max(tips)) if len(tips) > 1 and self._has(options.shared_size) else None
        )
        roots = [each for each in free if each.since == math.inf]
        if roots and self._has(options.ancestral_size):
            self._resize_roots(roots)
        for branch in (each for each in free if each.since < math.inf):
            change: _Change | None
            if shared and branch.sampled:
                change = shared._replace(
                    time=min(shared.time, 0.95 * branch.length),
                    factor=shared.factor * math.exp(self.rng.normal(0, 0.3)),
                )
            else:
                chance = options.size if branch.sampled else options.size / 2
                change = self._change(branch.length) if self._has(chance) else None
            is_founded = branch.since == self.history.since[branch.population]
            if (has_founders := is_founded and self._has(options.founders)) or change:
                self._resize(branch, change, has_founders)

    def add_unsampled_sources(self) -> None:
        """Each left the oldest ancestor long before its first split."""
        for tip in self.tips:
            if not self._has(self.options.unsampled / len(self.samples)):
                continue
            recipient = self.names.index(tip.population)
            time = tip.until + min(tip.length, 2 * tip.size) * log_uniform(self.rng, 0.03, 0.95)
            root, arrival = self._root_of(recipient, time)
            size = self.history.size_at(self.names[root], arrival)
            source = self._population(time, size * log_uniform(self.rng, 0.3, 3))
            parting = arrival + size * log_uniform(self.rng, 0.3, 5)
            self.new += [
                past.MassMigration(time, recipient, source, self.rng.uniform(0.02, 0.4), False),
                past.MassMigration(parting, source, root, 1.0, True),
            ]
            self._record("unsampled", tip, 1)

    def subdivide_samples(self) -> None:
        """A sample's lineages meet quickly within their deme, until migration scatters them."""
        if not self._has(self.options.structure):
            return
        taken = [name for name, _ in {(name, time) for _, name, time in self.history.samples}]
        typical = log_uniform(self.rng, 0.05, 2)
        for tip in self.tips:
            if taken.count(tip.population) > 1:
                continue
            longest = min(self._undisturbed(tip) / _LEAK_TIMES[-1], tip.size)
            stay = longest * log_uniform(self.rng, 0.03, 0.95)
            size = stay / (2 * typical * math.exp(self.rng.normal(0, 0.4)))
            if size >= _FEWEST:
                deme = self._deme(tip, size, stay)
                for place, event in enumerate(self.events):
                    if isinstance(event, past.Sampling) and event.index in members(tip.sampled):
                        self.events[place] = replace(event, population=deme)
                self._record("structure", tip, 1)

    def subdivide_ancestor(self) -> None:
        """The last population to join the root has a deme of its own there."""
        roots = [each for each in self.branches if each.since == math.inf and not each.sampled]
        if len(roots) != 1 or self.written.ancient_migration:
            return
        (root,) = roots
        if root.until >= _SHORTEST and self._has(self.options.ancestral_structure):
            stay = min(root.until * log_uniform(self.rng, 0.2, 4), self._undisturbed(root) / 3)
            size = max(root.size * log_uniform(self.rng, 0.3, 1.5), _FEWEST)
            entering = root.until, self.names.index(root.population)
            *_, (place, last) = (
                (place, event)
                for place, event in enumerate(self.events)
                if isinstance(event, past.MassMigration) and (event.time, event.source) == entering
            )
            self.events[place] = replace(last, source=self._deme(root, size, stay))
            self.facts["ancestral_structure"] = 1.0

    def _has(self, chance: float) -> bool:
        return self.rng.random() < chance

    def _change(self, length: float, soonest: tuple[float, float] = (0.03, 0.2)) -> _Change:
        """`soonest` is the least share of the length that a sudden and a gradual one lie back."""
        most, is_gradual = self.options.largest_change, self._has(0.4)
        time = length * log_uniform(self.rng, soonest[is_gradual], 0.95)
        return _Change(time, log_uniform(self.rng, 1 / most, most), is_gradual)

    def _resize_roots(self, roots: list[Branch]) -> None:
        """The stated size is the latest one."""
        change = self._change(4 * roots[0].size, (0.005, 0.005))
        for root in roots:
            starts, shares = change.pieces()
            self._set_sizes(root, starts, root.size * shares)
            self._record("size", root, math.log(change.factor))
        if not all(root.sampled for root in roots):
            self.facts["ancestral_size"] = math.log(change.factor)

    def _resize(self, branch: Branch, change: _Change | None, has_founders: bool) -> None:
        """The stated size is the harmonic mean."""
        starts, shares = change.pieces() if change else (np.zeros(1), np.ones(1))
        end = branch.length
        if has_founders:
            end -= max(branch.length * log_uniform(self.rng, 0.005, 0.05), 1)
            starts, shares = starts[starts < end], shares[starts < end]
        spans = np.diff(starts, append=end)
        drift = spans / shares
        drift /= drift.sum()
        if has_founders:
            founding = self.rng.uniform(0.2, 0.95)
            starts, spans = np.append(starts, end), np.append(spans, branch.length - end)
            drift = np.append(drift * (1 - founding), founding)
            self._record("founders", branch, 1)
        if change:
            self._record("size", branch, math.log(change.factor))
        self._set_sizes(branch, starts, branch.size * spans / branch.length / drift)
        if branch.since < self.history.since[branch.population]:
            size = self.history.size_at(branch.population, branch.since)
            restored = past.SizeChange(branch.since, self.names.index(branch.population), size)
            self.new.insert(0, restored)  # before any change of the older branch

    def _set_sizes(self, branch: Branch, starts: np.ndarray, sizes: np.ndarray) -> None:
        population, fewest = self.names.index(branch.population), min(_FEWEST, branch.size)
        for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
            self.new.append(past.SizeChange(branch.until + start, population, max(size, fewest)))

    def _population(self, time: float, size: float) -> int:
        self.names.append(f"background {len(self.names)}")
        self.new.append(past.SizeChange(time, len(self.names) - 1, size))
        return len(self.names) - 1

    def _root_of(self, population: int, time: float) -> tuple[int, float]:
        """Where the lineages that stay in a population end up, and when the last others join."""
        for event in self.events:
            if (
                isinstance(event, past.MassMigration)
                and event.proportion == 1
                and event.time > time
            ):
                time = event.time if population in (event.population, event.source) else time
                population = event.source if event.population == population else population
        return population, time

    def _undisturbed(self, branch: Branch) -> float:
        """How long it is, back to the first pulse that it receives."""
        pulses = (m.until for m in self.history.moves if m.target == branch.population)
        return (
            min([branch.since, *(time for time in pulses if time >= branch.until)]) - branch.until
        )

    def _deme(self, branch: Branch, size: float, stay: float) -> int:
        """A new population, whose lineages leave for the branch bit by bit."""
        population, deme = self.names.index(branch.population), self._population(branch.until, size)
        for number, time in enumerate(_LEAK_TIMES):
            left = _N_LEAKS - number
            self.new.append(
                past.MassMigration(
                    branch.until + stay * time, deme, population, 1 / left, left == 1
                )
            )
        return deme

    def _record(self, kind: str, branch: Branch, value: float) -> None:
        self.facts |= {f"{kind}:{self.samples[each]}": value for each in members(branch.sampled)}
