"""Where tasks run: in this process, in local workers, or in workers on a Dask cluster."""

import logging
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from abcrf_local.errors import AbclocalError, InputError
from abcrf_local.parallel.cores import resolve_jobs
from abcrf_local.simulation.execution.batches import BatchSimulator, Task, TaskResult
from abcrf_local.simulation.execution.worker import Recipe, Worker
from abcrf_local.simulation.plan import SimulationPlan

log = logging.getLogger(__name__)

_INSTANT_ROWS_PER_WORKER = 100_000  # fewer are done before a worker has started
_CONNECT_SECONDS = 30


class Executor(ABC):
    """Takes tasks, and gives futures of their batches."""

    @abstractmethod
    def capacity(self) -> int:
        """How many tasks can run at once just now."""

    @abstractmethod
    def submit(self, task: Task) -> Future[TaskResult]: ...

    def finished(
        self, futures: Collection[Future[TaskResult]], seconds: float
    ) -> set[Future[TaskResult]]:
        """Wait at most that long for one of the futures."""
        return wait(futures, seconds, FIRST_COMPLETED).done

    def close(self) -> None:
        """Abandon unfinished tasks, and end the processes that run them."""
        return


def open_executor(
    plan: SimulationPlan, n_rows: int, jobs: int | None, scheduler: str | None = None
) -> Executor:
    """The cheapest executor that suits this many rows."""
    if scheduler is not None:
        return DaskExecutor(Recipe.of(plan), scheduler)
    jobs = resolve_jobs(jobs)
    if all(model.simulator.instant for model in plan.models):
        jobs = min(jobs, n_rows // _INSTANT_ROWS_PER_WORKER)
        if jobs <= 1:
            return InlineExecutor(plan)
    return LocalExecutor(Recipe.of(plan), min(jobs, n_rows))


class InlineExecutor(Executor):
    def __init__(self, plan: SimulationPlan) -> None:
        self._simulator = BatchSimulator(plan)

    def capacity(self) -> int:
        return 1

    def submit(self, task: Task) -> Future[TaskResult]:
        future: Future[TaskResult] = Future()
        future.set_result(self._simulator.run(task))
        return future


class LocalExecutor(Executor):
    def __init__(self, recipe: Recipe, jobs: int) -> None:
        self._recipe, self._jobs, self._run = recipe, jobs, uuid.uuid4().hex
        self._threads = ThreadPoolExecutor(jobs)

    def capacity(self) -> int:
        return self._jobs

    def submit(self, task: Task) -> Future[TaskResult]:
        return self._threads.submit(_run_in_worker, self._run, self._recipe, task)

    def close(self) -> None:
        _close_workers(self._run)
        self._threads.shutdown(cancel_futures=True)


class DaskExecutor(Executor):
    """Each Dask thread tends one worker process. Dask resubmits the tasks of a lost node."""

    def __init__(self, recipe: Recipe, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'abclocal[dask]'") from None
        where = {"scheduler_file" if address.endswith(".json") else "address": address}
        try:
            self._client: Any = Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler {address}: {error}; give the address that `dask scheduler` prints"
            ) from None
        self._recipe, self._address, self._run = recipe, address, uuid.uuid4().hex
        self._pool = self._client.get_executor(pure=False)
        self._n_threads = -1
        self._open: set[Future[TaskResult]] = set()

    def capacity(self) -> int:
        try:
            if self._client.status != "running":
                raise ConnectionError("the connection closed")
            n_threads = sum(self._client.nthreads().values())
        except (OSError, RuntimeError) as error:
            raise AbclocalError(f"lost the Dask scheduler at {self._address}: {error}") from None
        if not n_threads and self._n_threads:
            log.info(f"waiting for workers to join {self._address}")
        self._n_threads = n_threads
        return max(n_threads, 1)

    def submit(self, task: Task) -> Future[TaskResult]:
        future = self._pool.submit(_run_in_worker, self._run, self._recipe, task)
        self._open.add(future)
        return future

    def finished(
        self, futures: Collection[Future[TaskResult]], seconds: float
    ) -> set[Future[TaskResult]]:
        done = super().finished(futures, seconds)
        self._open -= done
        for future in done:
            error = "it was cancelled" if future.cancelled() else future.exception()
            if error and not isinstance(error, AbclocalError):
                raise AbclocalError(
                    f"Dask could not run a task: {error}; check that {self._address} is up and "
                    "that its workers have this version of abclocal"
                )
        return done

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # the cluster may go at this very moment
                self._client.run(_close_workers, self._run, on_error="ignore")
            wait(self._open, timeout=2)  # Dask logs a traceback for a result that is cut off
        self._client.close()


# The workers of this process, by run and by the thread that tends each. A finished run is None.
_workers: dict[str, dict[int, Worker] | None] = {}
_workers_lock = threading.Lock()


def _run_in_worker(run: str, recipe: Recipe, task: Task) -> TaskResult:
    with _workers_lock:
        if (own := _workers.setdefault(run, {})) is None:
            raise AbclocalError("the run has stopped")
        worker = own.setdefault(threading.get_ident(), Worker(recipe))
    return worker.run(task)


def _close_workers(run: str) -> None:
    with _workers_lock:
        own, _workers[run] = _workers.get(run), None
    for worker in (own or {}).values():
        worker.close()
