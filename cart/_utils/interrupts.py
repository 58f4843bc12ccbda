"""Ctrl-C for a large fit, whose single steps can take seconds.

The job runs on another thread while the caller's only waits, and so can raise at once. The job
then gives up at its next report. It has changed nothing, and holds all that it reads.
"""

import mmap
import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Any, TypeVar

MIN_ROWS = 1 << 17  # With fewer, the kernels' own polling is quick enough.
THREAD_BYTES = 1 << 25

T = TypeVar("T")


def run_interruptibly(job: Callable[[Callable[[], None]], T], n_rows: int) -> T:
    """`job` is given a function to call now and then, which raises once it is not wanted."""
    if n_rows < MIN_ROWS or threading.current_thread() is not threading.main_thread():
        return job(lambda: None)
    has_ended, is_abandoned = threading.Event(), threading.Event()
    results: list[T] = []
    errors: list[Any] = []

    def check() -> None:
        if is_abandoned.is_set():
            raise InterruptedError

    def run() -> None:
        try:
            results.append(job(check))
        except BaseException as error:
            errors.extend([] if is_abandoned.is_set() else [error])
        has_ended.set()

    # A daemon, so that Python can exit before the job has noticed.
    thread = threading.Thread(target=copy_context().run, args=[run], daemon=True)
    try:
        # A thread that starts but has no memory for its first call leaves `start` waiting for good.
        mmap.mmap(-1, THREAD_BYTES).close()
        thread.start()
    except (OSError, RuntimeError):  # There is no room for a thread, or Python is exiting.
        return job(check)
    try:
        while not has_ended.wait(0.05):  # On Windows, a wait with no end ignores Ctrl-C.
            pass
    finally:
        is_abandoned.set()
    thread.join()
    if errors:
        raise errors.pop()  # Popped, so that no cycle keeps the fit's memory alive.
    return results[0]
