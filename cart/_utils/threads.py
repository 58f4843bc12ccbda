"""How many threads `n_jobs` means, and their use for the calls of other libraries."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from cart._utils.checks import is_count, refuse

MAX_THREADS = 256
MIN_THREADED_ROWS = 1 << 16

T = TypeVar("T")
Threads = Callable[[], int]  # How many to use. It is asked only if there is work to share.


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


def map_columns(read: Callable[[int], T], shape: tuple[int, ...], threads: Threads) -> list[T]:
    """Those of a long table are read on several threads, as the libraries release the GIL."""
    if shape[0] < MIN_THREADED_ROWS or (count := threads()) == 1:
        return list(map(read, range(shape[1])))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(read, range(shape[1])))
