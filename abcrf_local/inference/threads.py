"""Our threads do the parallel work. BLAS gets one each, so that no result depends on `jobs`."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from abcrf_local.cores import resolve_jobs


@contextmanager
def threads(jobs: int | None, learning: bool = True) -> Iterator[int]:
    """Yield how many of our threads to use."""
    if learning:  # SciPy has a BLAS of its own, which can only be limited once it is loaded
        import scipy.linalg  # noqa: F401
    with threadpool_limits(1):
        yield resolve_jobs(jobs)
