"""How many cores this process may use."""

import os


def resolve_jobs(jobs: int | None) -> int:
    """Return `jobs`, or by default the cores allocated to this process."""
    return jobs or len(os.sched_getaffinity(0))
