"""Operations on long columns, done in chunks because Python handles Ctrl-C only between calls."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._utils.thread_pool import check_cancelled

# A call on a chunk takes tens of milliseconds at most.
OBJECTS_PER_CHUNK = 1 << 16
STRINGS_PER_CHUNK = 1 << 17  # Of Arrow or Polars.
NUMBERS_PER_CHUNK = 1 << 19


def chunks(length: int, size: int = OBJECTS_PER_CHUNK) -> Iterator[slice]:
    """Slices that cover `length` rows. There is always at least one."""
    yield slice(0, size)
    for start in range(size, length, size):
        check_cancelled()
        yield slice(start, start + size)


def to_list(array: NDArray[Any]) -> list[Any]:
    values = []
    for rows in chunks(len(array)):
        values += array[rows].tolist()
    return values


def to_array(values: Sequence[Any] | NDArray[Any], dtype: Any) -> NDArray[Any]:
    array = np.empty(len(values), dtype)
    for rows in chunks(len(values)):
        array[rows] = values[rows]
    return array


def types_in(values: Sequence[Any]) -> set[type]:
    if len(values) <= OBJECTS_PER_CHUNK:
        return set(map(type, values))
    return set().union(*(types_in(values[rows]) for rows in chunks(len(values))))


def sort_objects(values: list[Any]) -> list[Any]:
    return list(heapq.merge(*(sorted(values[rows]) for rows in chunks(len(values)))))


def unique_inverse(array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted distinct values, and the index of each element among them."""
    size = OBJECTS_PER_CHUNK if array.dtype.kind in "US" else NUMBERS_PER_CHUNK
    if len(array) <= 1 << 12:
        distinct = _unique(array)
        return distinct, distinct.searchsorted(array).astype(np.int32)
    runs = [_unique(array[rows]) for rows in chunks(len(array), size)]
    # Merge the sorted runs one range of values at a time. Each range holds about one chunk.
    step = max(1, size // len(runs))
    pivots = np.sort(np.concatenate([run[step::step] for run in runs]))[:: len(runs)]
    pieces = [[run[a:b] for a, b in pairwise([0, *run.searchsorted(pivots), None])] for run in runs]
    distinct = np.concatenate([_unique(np.concatenate(own)) for own in zip(*pieces, strict=True)])
    indices = np.empty(len(array), np.int32)
    for rows in chunks(len(array), size):
        # Searching in sorted order avoids cache misses when there are many values.
        order = array[rows].argsort() if len(distinct) > 1024 else slice(None)
        indices[rows][order] = distinct.searchsorted(array[rows][order])
    return distinct, indices


def _unique(array: NDArray[Any]) -> NDArray[Any]:
    # np.unique hashes integers, which is far slower than sorting when most are distinct.
    if array.dtype.kind not in "iu":
        return np.unique(array)
    ordered = np.sort(array)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
