"""How many threads `n_jobs` means."""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import joblib

from cart._utils.checks import is_count, refuse

MAX_THREADS = 256

# Returns how many threads to use. It is called only if there is enough work to divide.
type Threads = Callable[[], int]


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and not (is_count(n_jobs, -sys.maxsize) and n_jobs != 0):
        refuse("n_jobs", n_jobs, "None or an int other than 0")


def count_cores() -> int:
    """Return the cores that this process may use, given its affinity and any container quota."""
    return _cores_within_quota(os.process_cpu_count())


@cache
def _cores_within_quota(cores_allowed: int | None) -> int:
    # joblib reads files, so it is asked again only if the affinity changes.
    return int(joblib.cpu_count())


def count_threads(n_jobs: int | None) -> int:
    check_n_jobs(n_jobs)
    if n_jobs is None:
        # OpenMP allows a list, with the outermost level first.
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        n_jobs = min(count_cores(), int(limit)) if limit.isdecimal() else count_cores()
    elif n_jobs < 0:
        n_jobs = count_cores() + 1 + int(n_jobs)
    return max(1, min(int(n_jobs), MAX_THREADS))
