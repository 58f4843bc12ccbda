"""How many threads `n_jobs` means."""

import os
import sys
from typing import Any

from cart._checks import is_count, refuse

MAX_THREADS = 256


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and not (is_count(n_jobs, -sys.maxsize) and n_jobs != 0):
        refuse("n_jobs", n_jobs, "None or an int other than 0")


def count_threads(n_jobs: int | None) -> int:
    check_n_jobs(n_jobs)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if n_jobs is None:
        # OpenMP allows a list, with the outermost level first.
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        n_jobs = min(cores, int(limit)) if limit.isdecimal() else cores
    elif n_jobs < 0:
        n_jobs = cores + 1 + int(n_jobs)
    return max(1, min(int(n_jobs), MAX_THREADS))
