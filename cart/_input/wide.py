"""Numbers that float64 would round: 64-bit integers and extended-precision floats."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import OBJECTS_PER_CHUNK, chunks, to_array, unique_inverse
from cart._input.table import Table

MAX_EXACT_INTEGER = 2**53


def is_rounded_by_float64(cells: NDArray[Any]) -> bool:
    if cells.dtype.itemsize < 8 or cells.dtype == np.float64 or not cells.size:
        return False
    if cells.dtype.kind != "f":
        return int(cells.max()) > MAX_EXACT_INTEGER or int(cells.min()) < -MAX_EXACT_INTEGER
    with np.errstate(over="ignore", under="ignore"):
        return not np.array_equal(cells.astype(np.float64), cells, equal_nan=True)


def may_be_rounded(cells: NDArray[Any]) -> bool:
    """Whether these floats could have come from integers that they do not hold exactly."""
    return cells.dtype == np.float64 and bool((np.abs(cells) >= MAX_EXACT_INTEGER).any())


def exact_dtype(numbers: list[Any]) -> type[np.number] | None:
    """A 64-bit type that holds all these Python ints and floats exactly, if there is one."""
    integers = [number for number in numbers if isinstance(number, int)]
    if all(abs(number) <= sys.float_info.max and float(number) == number for number in integers):
        return np.float64
    for dtype, low, end in ((np.int64, -(2**63), 2**63), (np.uint64, 0, 2**64)):
        if len(integers) == len(numbers) and all(low <= number < end for number in integers):
            return dtype
    return None


def to_float64(values: Sequence[Any] | NDArray[Any], title: str) -> NDArray[np.float64]:
    try:
        with np.errstate(over="ignore"):
            return to_array(values, np.float64)
    except OverflowError:
        raise ValueError(f"{title} holds a number too large for float64. Rescale it.") from None


def list_to_array(values: Sequence[Any]) -> NDArray[Any]:
    """Like np.array, but gives objects where NumPy would round integers or make numbers text."""
    width = len(values[0]) if values and isinstance(values[0], list | tuple | np.ndarray) else 1
    parts = list(chunks(values, 4 * OBJECTS_PER_CHUNK // max(width, 4) + 1))
    arrays = [np.array(part) for part in parts]
    kinds = {array.dtype.kind for array in arrays}
    if kinds <= set("fiubc") or kinds in ({"M"}, {"m"}):
        array = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        if not may_be_rounded(array):
            return array
    return np.concatenate([np.array(part, object) for part in parts])


def rank_if_rounded(
    table: Table, index: int, cells: NDArray[Any], mask: NDArray[np.bool_] | None, title: str
) -> None:
    """Make the engine search a training column by its ranks, if float64 would round its values."""
    if not is_rounded_by_float64(cells):
        return
    values, ranks = unique_inverse(cells)
    if cells.dtype.kind == "f":
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        if sizes.max() > np.finfo(np.float64).max or sizes.min() < 2.0**-960:
            raise ValueError(
                f"{title} holds extended-precision floats outside 1e-289 to 1e308 in size. "
                "Convert it to float64."
            )
        mask = np.isnan(cells) if mask is None else mask | np.isnan(cells)
    table.rank_column(index, ranks.view(np.uint32), mask, values)
