"""Simulating a run of rows in this process."""

import pickle
import random
import time
from collections.abc import Mapping, MutableSequence, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

import numpy as np

from abcrf_local.config.lookup import describe_exception
from abcrf_local.config.simulator import Parameters, Simulator
from abcrf_local.errors import AbclocalError, listing
from abcrf_local.simulation.execution.source_code import Line, lines_run
from abcrf_local.simulation.plan import SimulationPlan
from abcrf_local.tables.selection import take_rows
from abcrf_local.tables.table import Table

MAX_SECONDS = 5.0  # a batch returns what it has by then, which bounds the work that a kill loses


@dataclass(frozen=True)
class Task:
    """Rows to simulate."""

    rows: range
    drawn: Table | None = None  # models and parameters, in place of the prior's
    timeout: float = float("inf")  # seconds for one row
    patience: float = float("inf")  # seconds for one row before a warning
    watched: frozenset[Line] = frozenset()  # of a plugin's code


@dataclass(frozen=True)
class Failure:
    offset: int  # into the task's rows
    cause: str


@dataclass(frozen=True)
class TaskResult:
    """The first rows of a task, or all of them."""

    rows: Table | None  # None if there is none
    seconds: float = 0.0
    longest: float = 0.0  # seconds of the slowest row
    failure: Failure | None = None
    suspects: frozenset[int] = frozenset()  # models whose noise may not all come from `rng`
    global_states: frozenset[bytes] = frozenset()  # where it left the global generators it used
    reached: Line | None = None  # the first watched line that was run


class BatchSimulator:
    """Runs tasks, and writes the offset of the row at hand to `marker[0]` for a watcher."""

    def __init__(
        self, plan: SimulationPlan, marker: Any = None, seeds_globals: bool = False
    ) -> None:
        self.plan = plan
        self.marker: MutableSequence[int] = [0] if marker is None else marker
        self.seeds_globals = seeds_globals
        self.unexamined = {i for i, model in enumerate(plan.models) if model.is_plugin}
        self.suspects: set[int] = set()

    def run(self, task: Task) -> TaskResult:
        if all(model.is_built_in for model in self.plan.models):
            return self._run(task)
        before = _global_states()
        with lines_run(task.watched) as reached:
            batch = self._run(task)
        # A plugin that draws on `random` or `np.random` is made repeatable, at a cost per row.
        if not self.seeds_globals and _global_states() != before:
            self.seeds_globals = True
            batch = self._run(task)
        used = _global_states() - before
        return replace(batch, global_states=used, reached=next(iter(reached), None))

    def _run(self, task: Task) -> TaskResult:
        start = time.perf_counter()
        plan = self.plan
        drawn = plan.draw(task.rows) if task.drawn is None else task.drawn
        sheet = _Sheet(len(drawn))
        fact_names = plan.fact_names if task.drawn is None else ()
        facts = np.full((len(drawn), len(fact_names)), np.nan, np.float32)
        places = {name: place for place, name in enumerate(fact_names)}
        columns = [[places[n] for n in m.simulator.fact_names] for m in plan.models if fact_names]
        failure, longest, last = None, 0.0, time.perf_counter()
        quick_seconds = quick_row_seconds(task.timeout)
        for offset, (label, parameters) in enumerate(plan.unpack(drawn)):
            self.marker[0] = offset
            simulator = plan.models[label].simulator
            try:
                statistics, own_facts = self.simulate(simulator, parameters, task, offset)
                if fact_names:
                    facts[offset, columns[label]] = own_facts
                sheet.add(simulator, statistics)
            except (Exception, SystemExit) as error:
                explained = isinstance(error, AbclocalError)
                failure = Failure(offset, str(error) if explained else describe_exception(error))
                break
            now = time.perf_counter()
            longest, is_quick = max(longest, now - last), now - last < quick_seconds
            if label in self.unexamined:
                self.unexamined.remove(label)
                if plan.row_streams.is_untouched(task.rows[offset]) or (
                    is_quick and not self._repeats(simulator, parameters, task, offset, sheet)
                ):
                    self.suspects.add(label)
                now = time.perf_counter()
            last = now
            if now - start > MAX_SECONDS:
                break
        simulated = replace(drawn, statistic_names=sheet.names, statistics=sheet.values)
        simulated = replace(simulated, fact_names=fact_names, facts=facts)
        rows = take_rows(simulated, slice(sheet.filled)) if sheet.filled else None
        return TaskResult(
            rows, time.perf_counter() - start, longest, failure, frozenset(self.suspects)
        )

    def _repeats(
        self, simulator: Simulator, parameters: Parameters, task: Task, offset: int, sheet: "_Sheet"
    ) -> bool:
        """Whether the same seed gives the sheet's last row again."""
        again = _Sheet(1)
        try:
            again.add(simulator, self.simulate(simulator, parameters, task, offset)[0])
        except (Exception, SystemExit):
            return False
        first = sheet.values[sheet.filled - 1]
        return np.array_equal(np.sort(again.values[0]), np.sort(first), equal_nan=True)

    def simulate(
        self, simulator: Simulator, parameters: Parameters, task: Task, offset: int
    ) -> tuple[Any, Any]:
        """The statistics of one of the task's rows, and its facts if it is from the prior."""
        row = task.rows[offset]
        if self.seeds_globals:
            seeds = self.plan.row_streams.at(-1 - row).integers(2**32, size=8)
            np.random.seed(seeds[:4])
            random.seed(seeds[4:].tobytes())
        rng = self.plan.row_streams.at(row)
        if task.drawn is None:
            return simulator.simulate_row(parameters, rng)
        return simulator.simulate(parameters, rng), ()


def quick_row_seconds(timeout: float) -> float:
    """A row that takes less can be simulated twice without harm."""
    return min(1.0, timeout / 4)


def _global_states() -> frozenset[bytes]:
    states = random.getstate(), np.random.get_state(legacy=False)
    return frozenset(blake2b(pickle.dumps(state), digest_size=16).digest() for state in states)


def simulate_row(plan: SimulationPlan, row: int) -> dict[str, Any]:
    """The model, parameters and statistics of one row. Exceptions are let through."""
    ((label, parameters),) = plan.unpack(plan.draw(range(row, row + 1)))
    simulator, sheet = plan.models[label].simulator, _Sheet(1)
    seeded = BatchSimulator(plan, seeds_globals=True)
    result, _ = seeded.simulate(simulator, dict(parameters), Task(range(row, row + 1)), 0)
    sheet.add(simulator, result)
    statistics = dict(zip(sheet.names, sheet.values[0].tolist(), strict=True))
    return {"model": plan.model_names[label], "parameters": parameters, "statistics": statistics}


def differing_statistics(names: Sequence[str], expected: Sequence[str]) -> str | None:
    """Say how two sets of names differ, if they do."""
    lacking, extra = sorted(set(expected) - set(names)), sorted(set(names) - set(expected))
    parts = [f"lacks {listing(lacking)}"] * bool(lacking) + [f"adds {listing(extra)}"] * bool(extra)
    return " and ".join(parts) or None


def unlike_other_rows(difference: str) -> str:
    return (
        f"compared with other rows it {difference}; "
        "every model must return the same statistics, with NaN for an undefined one"
    )


class _Sheet:
    """Collects results in the column order of the first."""

    def __init__(self, n_rows: int) -> None:
        self.names: tuple[str, ...] = ()
        self.values = np.empty((n_rows, 0))
        self.filled = 0
        self._in_order: set[int] = set()  # simulators whose declared names are `names`

    def add(self, simulator: Simulator, result: Any) -> None:
        if type(result) is np.ndarray and id(simulator) in self._in_order:
            self._store(result, result.shape)
            return
        if hasattr(result, "keys"):
            names, result = tuple(result.keys()), [result[key] for key in result.keys()]  # noqa: SIM118
        elif simulator.statistic_names is not None and result is not None:
            names = tuple(simulator.statistic_names)
            self._require_shape(np.shape(result), len(names))
            if names == self.names:
                self._in_order.add(id(simulator))
        else:
            raise AbclocalError(
                f"the simulator returned {type(result).__name__}; "
                'return named numbers, as in {"mean": 0.3, "variance": 1.2}'
            )
        if not self.filled:
            self._start(names)
        if names != self.names:
            if difference := differing_statistics(list(map(str, names)), self.names):
                raise AbclocalError(unlike_other_rows(difference))
            by_name = dict(zip(names, result, strict=True))
            result = [by_name[name] for name in self.names]
        self._store(result, (len(result),))

    def _start(self, names: tuple[str, ...]) -> None:
        if not names or len(set(names)) < len(names):
            raise AbclocalError("the simulator must return statistics, each under its own name")
        for name in names:
            if not isinstance(name, str) or not name.strip() or not name.isprintable():
                raise AbclocalError(f"{name!r} cannot name a statistic; use visible text")
        self.names = names
        self.values = np.empty((len(self.values), len(names)))

    def _store(self, numbers: Any, shape: tuple[int, ...]) -> None:
        self._require_shape(shape, len(self.names))
        try:
            self.values[self.filled] = numbers
        except (TypeError, ValueError):
            faulty = {
                name: value
                for name, value in zip(self.names, numbers, strict=True)
                if np.ndim(value) or isinstance(value, str | Mapping)
            }
            raise AbclocalError(
                f"each statistic must be one number, but found {faulty or numbers!r:.200}"
            ) from None
        self.filled += 1

    @staticmethod
    def _require_shape(shape: tuple[int, ...], n_names: int) -> None:
        if shape != (n_names,):
            raise AbclocalError(f"the simulator names {n_names} statistics but returned {shape}")
