"""Rounds of tasks on Dask's current scheduler, and the results that workers keep between them."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

import dask
import numpy as np

FAN_IN = 8


class Sealed:
    """Hides a value from Dask, which would search it for tasks and copy it into each."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _aligned(value: Any) -> Any:
    """Arrays that crossed the network may start at any byte, and the kernels need them aligned."""
    if isinstance(value, Sealed):
        value = value.value
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy(order="K")
    if type(value) is dict:
        return {key: _aligned(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_aligned, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_aligned, value))
    return value


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*map(_aligned, arguments))


def share(value: Any) -> Any:
    """One task that holds a value for many others."""
    return dask.delayed(Sealed(value), traverse=False)


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Arguments are tasks, or small plain values."""
    name = getattr(function, "__name__", "task")
    return dask.delayed(_call)(function, *arguments, dask_key_name=f"cart-{name}-{uuid4().hex}")


def gather(combine: Callable[..., Any], tasks: Sequence[Any]) -> Any:
    """Combines results on the workers, always in the same order."""
    while len(tasks) > 1:
        tasks = [task(combine, *tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
    return tasks[0]


def compute(*tasks: Any) -> Any:
    return _aligned(dask.compute(*tasks, optimize_graph=False))


class Keeper:
    """Holds results on the workers. A lost one is made again from the tasks that led to it."""

    def __init__(self) -> None:
        self._kept: dict[str, Any] = {}

    def keep(self, tasks: Sequence[Any]) -> list[Any]:
        kept = dask.persist(*tasks, optimize_graph=False)
        self._kept.update((each.key, each) for each in kept)
        return list(kept)

    def release(self, tasks: Sequence[Any] | None = None) -> None:
        """By default, all. A traceback may refer to them, so this cannot be left to Python."""
        for each in list(self._kept.values()) if tasks is None else tasks:
            for value in dict(self._kept.pop(each.key).dask).values():
                if hasattr(value, "release"):
                    value.release()
