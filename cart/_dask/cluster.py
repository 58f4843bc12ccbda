"""Running tasks on Dask's current scheduler, and keeping their results on the workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched, repeat
from typing import Any
from uuid import uuid4

import dask
import numpy as np

FAN_IN = 8
ROWS_CHANGED = (
    "A Dask worker was lost, and its partitions cannot be recomputed with their rows in the same "
    "order, as happens after a merge, shuffle or sort. Try again. To survive the loss of a "
    "worker, write the table to Parquet and use what you read back."
)


class Opaque:
    """Hides a value from Dask, which would search it for tasks and copy it into each."""

    def __init__(self, value: Any) -> None:
        self.value = value


def unwrap(value: Any) -> Any:
    """Open each `Opaque`, and align arrays, which the network may leave at any byte offset."""
    if isinstance(value, Opaque):
        value = value.value
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy(order="K")
    if type(value) is dict:
        return {key: unwrap(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(unwrap, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(unwrap, value))
    return value


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*map(unwrap, arguments))


def share(value: Any) -> Any:
    """Return one task that holds a value for many others."""
    return dask.delayed(Opaque(value), traverse=False)


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return a lazy call. Each argument is a task or a small plain value."""
    name = getattr(function, "__name__", "task")
    return dask.delayed(_call)(function, *arguments, dask_key_name=f"cart-{name}-{uuid4().hex}")


def map_tasks(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    """Return a task for each partition. A list has an item for each; any other value is for all."""
    columns = [each if isinstance(each, list) else repeat(each) for each in arguments]
    return [task(function, *row) for row in zip(*columns, strict=False)]


def reduce_tasks(combine: Callable[..., Any], tasks: Sequence[Any]) -> Any:
    """Return a task that combines the results on the workers, always in the same order."""
    while len(tasks) > 1:
        tasks = [task(combine, *batch) for batch in batched(tasks, FAN_IN, strict=False)]
    return tasks[0]


def compute(tasks: Any) -> Any:
    """Return the result of a task, or the results of a list of them."""
    return unwrap(dask.compute(tasks, optimize_graph=False)[0])


def worker_addresses() -> set[str]:
    """Return those of the current cluster. A local scheduler has none."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return set(getattr(client, "nthreads", dict)())


@contextmanager
def refuse_lost_workers(is_shuffled: bool) -> Iterator[None]:
    """Raise if a lost worker may have left X from one run of a shuffle and y from another."""
    before = worker_addresses() if is_shuffled else set()
    yield
    if before and before - worker_addresses():
        raise RuntimeError(ROWS_CHANGED)


class Keeper:
    """Keeps results on the workers. Dask recomputes a lost one from the tasks that led to it."""

    def __init__(self) -> None:
        self._kept: dict[str, Any] = {}

    def keep(self, tasks: Sequence[Any]) -> list[Any]:
        kept = dask.persist(*tasks, optimize_graph=False)
        self._kept.update((each.key, each) for each in kept)
        return list(kept)

    def release(self, tasks: Sequence[Any] | None = None) -> None:
        """Free some results, or all. Garbage collection would not, while a traceback holds them."""
        for each in list(self._kept.values()) if tasks is None else tasks:
            for value in dict(self._kept.pop(each.key).dask).values():
                if hasattr(value, "release"):
                    value.release()
