"""X as a NumPy matrix of real numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._columns import Table

MAX_EXACT_INTEGER = 2**53


def read_matrix(X: Any, *, for_training: bool) -> Table:
    """Read X in place. Only other byte orders and objects are copied."""
    mask = None
    if type(X) is not np.ndarray:
        mask = getattr(X, "mask", None) if isinstance(X, np.ma.MaskedArray) else None
        mask = mask if isinstance(mask, np.ndarray) else None
        X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must have 2 dimensions, rows and columns, not {X.ndim}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if X.dtype.kind not in "fiub":
        X = _as_numbers(X)
    if not X.dtype.isnative:
        X = X.astype(X.dtype.newbyteorder())
    table = Table(X, mask)
    if for_training and table.has_wide_cells and X.size and _is_blurred(X):
        for index, column in enumerate(X.T):
            if _is_blurred(column):
                _rank(table, index, column)
    return table


def _as_numbers(X: NDArray[Any]) -> NDArray[np.float64]:
    if X.dtype.kind != "O":
        raise ValueError(f"X must hold real numbers, not {X.dtype}. Convert it to numbers first.")
    for (row, column), cell in np.ndenumerate(X):
        if isinstance(cell, str | bytes):
            raise ValueError(
                f"Column {column} of X holds text (row {row}: {cell!r}). "
                "Convert it to numbers first."
            )
    return X.astype(np.float64)


def _is_blurred(cells: NDArray[Any]) -> bool:
    """Whether float64 would round any of these 64-bit integers or long doubles."""
    if cells.dtype.kind != "f":
        return int(cells.max()) > MAX_EXACT_INTEGER or int(cells.min()) < -MAX_EXACT_INTEGER
    with np.errstate(over="ignore", under="ignore"):
        return not np.array_equal(cells.astype(np.float64), cells, equal_nan=True)


def _rank(table: Table, index: int, column: NDArray[Any]) -> None:
    values, ranks = np.unique(column, return_inverse=True)
    if column.dtype.kind != "f":
        table.rank_column(index, ranks.astype(np.uint32), values)
        return
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if sizes.max() > np.finfo(np.float64).max or sizes.min() < 2.0**-960:
        raise ValueError(
            f"Column {index} of X holds long doubles outside 1e-289 to 1e308 in size. Rescale it."
        )
    table.rank_column(index, np.where(np.isnan(column), np.nan, ranks), values)
