"""Training columns that float64 would blur, which are fitted by their ranks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def rank_if_blurred(
    table: Table, index: int, cells: NDArray[Any], mask: NDArray[np.bool_] | None, title: str
) -> None:
    if not is_rounded_by_float64(cells):
        return
    values, ranks = np.unique(cells, return_inverse=True)
    if cells.dtype.kind == "f":
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        if sizes.max() > np.finfo(np.float64).max or sizes.min() < 2.0**-960:
            raise ValueError(
                f"{title} holds long doubles outside 1e-289 to 1e308 in size. Rescale it."
            )
        mask = np.isnan(cells) if mask is None else mask | np.isnan(cells)
    table.rank_column(index, ranks.astype(np.uint32), mask, values)
