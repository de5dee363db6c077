"""Handing rows to an executor in batches of about a second, and collecting them."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace

from abcrf_local.simulation.execution.batches import Task, TaskResult
from abcrf_local.simulation.execution.executors import Executor
from abcrf_local.tables.selection import take_rows
from abcrf_local.tables.table import Table

_TARGET_SECONDS = 1.0
_MAX_VALUES = 500_000  # in one batch, which bounds memory
_GROWTH = 8

# Without a stated timeout, a row counts as hung once it is far slower than every finished one.
_HUNG_SECONDS, _HUNG_RATIO = 3600.0, 100
_SUSPECT_SECONDS, _SUSPECT_RATIO = 60.0, 10
_FIRST_ROW_SECONDS = 864.0  # stands in for the slowest row until one has finished: a day's limit


class Dispatcher:
    """Works on positions, which index `rows` (and `drawn`, if the parameters are given).

    With `retry`, a row's failure is passed on only when it has failed twice.
    """

    def __init__(
        self,
        executor: Executor,
        rows: range,
        pending: Iterable[range],
        timeout: float | None,
        drawn: Table | None = None,
        retry: bool = False,
    ) -> None:
        self._executor, self._rows, self._timeout, self._drawn = executor, rows, timeout, drawn
        self._pending = deque(pending)
        self._n_pending = sum(map(len, self._pending))
        self._running: dict[Future[TaskResult], range] = {}
        self._retry = retry
        self._failed_once: set[int] = set()
        self._size = 1
        self._longest = 0.0

    def batches(
        self, on_idle: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[int, TaskResult]]:
        """Each batch with its first position, as they finish."""
        capacity, asked = 0, -math.inf
        while self._pending or self._running:
            if time.monotonic() - asked > 2:
                capacity, asked = self._executor.capacity(), time.monotonic()
            while self._pending and len(self._running) < capacity:
                self._submit(capacity)
            done = self._executor.finished(self._running, 1.0)
            for future in sorted(done, key=_has_failed):  # good rows are saved before a stop
                positions, batch = self._running.pop(future), future.result()
                batch = self._forgive_once(positions, batch)
                self._requeue(positions, batch)
                self._learn(batch)
                yield positions.start, batch
            on_idle()

    def _submit(self, capacity: int) -> None:
        size = min(self._size, -(-self._n_pending // capacity))  # so that all workers end together
        positions = self._pending.popleft()
        if positions[size:]:
            self._pending.appendleft(positions[size:])
        positions = positions[:size]
        self._n_pending -= len(positions)
        part = slice(positions.start, positions.stop)
        task = Task(self._rows[part], self._drawn and take_rows(self._drawn, part), *self._limits())
        self._running[self._executor.submit(task)] = positions

    def _limits(self) -> tuple[float, float]:
        """A task's timeout and patience."""
        if self._timeout is not None:
            return self._timeout, math.inf
        timeout = max(_HUNG_SECONDS, _HUNG_RATIO * (self._longest or _FIRST_ROW_SECONDS))
        return round(timeout), max(_SUSPECT_SECONDS, _SUSPECT_RATIO * self._longest)

    def _forgive_once(self, positions: range, batch: TaskResult) -> TaskResult:
        if batch.failure is None or not self._retry:
            return batch
        position = positions[batch.failure.offset]
        self._failed_once ^= {position}
        return replace(batch, failure=None) if position in self._failed_once else batch

    def _requeue(self, positions: range, batch: TaskResult) -> None:
        failed = len(positions) if batch.failure is None else batch.failure.offset
        for rest in (positions[failed + 1 :], positions[len(batch.rows or ()) : failed]):
            if rest:
                self._pending.appendleft(rest)
                self._n_pending += len(rest)

    def _learn(self, batch: TaskResult) -> None:
        if rows := batch.rows:
            n_columns = 1 + len(rows.parameter_names + rows.statistic_names + rows.fact_names)
            fitting = len(rows) * _TARGET_SECONDS / max(batch.seconds, 1e-6)
            self._size = max(1, int(min(fitting, _GROWTH * len(rows), _MAX_VALUES / n_columns)))
            self._longest = max(self._longest, batch.longest)


def _has_failed(future: Future[TaskResult]) -> bool:
    return future.exception() is not None or future.result().failure is not None
