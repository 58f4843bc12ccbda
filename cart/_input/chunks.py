"""Operations on long columns, done in chunks because Python handles Ctrl-C only between calls."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._utils.thread_pool import check_cancelled

# A call on a chunk takes tens of milliseconds at most.
OBJECTS_PER_CHUNK = 1 << 16
STRINGS_PER_CHUNK = 1 << 17  # Of Arrow or Polars.
NUMBERS_PER_CHUNK = 1 << 19


def slices(length: int, size: int = OBJECTS_PER_CHUNK) -> Iterator[slice]:
    for start in range(0, length, size):
        check_cancelled()
        yield slice(start, start + size)


def chunks(values: Any, size: int = OBJECTS_PER_CHUNK) -> Iterable[Any]:
    """There is always at least one. A short column is not sliced, which is slow in pandas."""
    if len(values) <= size:
        return [values]
    return (values[rows] for rows in slices(len(values), size))


def to_list(array: Any) -> list[Any]:
    values = []
    for chunk in chunks(array):
        values += chunk.tolist()
    return values


def to_array(values: Sequence[Any] | NDArray[Any], dtype: Any) -> NDArray[Any]:
    if len(values) <= OBJECTS_PER_CHUNK:
        return np.array(values, dtype)
    array = np.empty(len(values), dtype)
    for rows in slices(len(values)):
        array[rows] = values[rows]
    return array


def take(array: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    result = np.empty(len(indices), array.dtype)
    for rows in slices(len(indices)):
        array.take(indices[rows], out=result[rows], mode="clip")
    return result


def types_in(values: Sequence[Any]) -> set[type]:
    types: set[type] = set()
    for chunk in chunks(values):
        types.update(map(type, chunk))
    return types


def sort_objects(values: list[Any]) -> list[Any]:
    return list(heapq.merge(*map(sorted, chunks(values))))


def unique_inverse(array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted distinct values, and the index of each element among them."""
    if len(array) <= 1 << 12:
        distinct = _unique(array)
        return distinct, distinct.searchsorted(array).astype(np.int32)
    size = OBJECTS_PER_CHUNK if array.dtype.kind in "OUS" else NUMBERS_PER_CHUNK
    runs = [_unique(chunk) for chunk in chunks(array, size)]
    # Merge the sorted runs one range of values at a time. Each range holds about one chunk.
    step = max(1, size // len(runs))
    pivots = np.sort(np.concatenate([run[step::step] for run in runs]))[:: len(runs)]
    pieces = [[run[a:b] for a, b in pairwise([0, *run.searchsorted(pivots), None])] for run in runs]
    distinct = np.concatenate([_unique(np.concatenate(own)) for own in zip(*pieces, strict=True)])
    indices = np.empty(len(array), np.int32)
    for rows in slices(len(array), size):
        # Searching in sorted order avoids cache misses when there are many values.
        order = array[rows].argsort() if len(distinct) > 1024 else slice(None)
        indices[rows][order] = distinct.searchsorted(array[rows][order])
    return distinct, indices


def _unique(array: NDArray[Any]) -> NDArray[Any]:
    # Unless asked for counts, np.unique hashes integers. For many, sorting is far faster.
    if array.dtype.kind in "iu" and len(array) > 100:
        return np.unique(array, return_counts=True)[0]
    return np.unique(array)
