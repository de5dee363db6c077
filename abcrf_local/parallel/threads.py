"""Running GIL-free work on threads, with results in a fixed order."""

import operator
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar, cast

from threadpoolctl import threadpool_limits

from abcrf_local.parallel.cores import resolve_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


@contextmanager
def threads(jobs: int | None, learning: bool = True) -> Iterator[int]:
    """Yield how many of our threads to use. BLAS gets one, so that no result depends on `jobs`."""
    if learning:  # SciPy has a BLAS of its own, which can only be limited once it is loaded
        import scipy.linalg  # noqa: F401
    with threadpool_limits(1):
        yield resolve_jobs(jobs)


def check_cancelled() -> None:
    """End this worker's task if its map was abandoned, by Ctrl-C for instance."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, holding few results at a time.

    Only the outermost map with several items starts threads, so maps nest freely.
    """
    is_short = isinstance(items, Sized) and len(items) < 2
    if jobs == 1 or is_short or hasattr(_worker, "cancelled"):
        for item in items:
            check_cancelled()
            yield function(item)
        return
    cancelled = threading.Event()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(jobs, initializer=lambda: setattr(_worker, "cancelled", cancelled))
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def side_by_side(
    first: Callable[[], Item], second: Callable[[], Result], jobs: int
) -> tuple[Item, Result]:
    """Two unrelated tasks that could each use only one thread. The first one's error prevails."""
    one, other = ordered_map(operator.call, [first, second], jobs)
    return cast(Item, one), cast(Result, other)
