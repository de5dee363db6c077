"""Our threads do the parallel work. BLAS gets one each, so that no result depends on `jobs`."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, which can only be limited once loaded)
from threadpoolctl import threadpool_limits

from abcrf_local.cores import resolve_jobs


@contextmanager
def threads(jobs: int | None) -> Iterator[int]:
    """Yield how many of our threads to use."""
    with threadpool_limits(1):
        yield resolve_jobs(jobs)
