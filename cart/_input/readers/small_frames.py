"""A short frame of numbers as one matrix, which costs less than visiting each of its columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.wide import may_be_rounded

MAX_ROWS = 1 << 12
CELLS_PER_USED_COLUMN = 1 << 14  # Converting this many costs about as much as reading one column.
POLARS_NUMBERS = {"Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def _from_pandas(frame: Any, names: list[str]) -> Any:
    # to_numpy() would turn a missing value in a categorical of integers into an integer.
    dtypes = set(frame.dtypes.tolist())
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
    return frame.to_numpy() if is_plain and frame.columns.tolist() == names else None


def _from_polars(frame: Any, names: list[str]) -> Any:
    # to_numpy() would turn a time among floats into a float.
    kinds = {kind.__name__ for kind in set(map(type, frame.dtypes))}
    return frame.to_numpy() if kinds <= POLARS_NUMBERS and frame.columns == names else None


def _from_arrow(table: Any, names: list[str]) -> Any:
    batches = table.to_batches() if hasattr(table, "to_batches") else [table]
    if len(batches) != 1 or table.schema.names != names:
        return None
    try:
        return batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()
    except TypeError, NotImplementedError:  # A column holds no plain numbers.
        return None


CONVERTERS: dict[tuple[str, str], Callable[[Any, list[str]], Any]] = {
    ("pandas", "DataFrame"): _from_pandas,
    ("polars", "DataFrame"): _from_polars,
    ("pyarrow", "Table"): _from_arrow,
    ("pyarrow", "RecordBatch"): _from_arrow,
}


def as_matrix(X: Any, names: list[str], n_used: int) -> NDArray[Any] | None:
    """Return None unless X is a short frame of exactly these columns, and converts exactly."""
    convert = CONVERTERS.get((type(X).__module__.partition(".")[0], type(X).__name__))
    max_rows = min(MAX_ROWS, CELLS_PER_USED_COLUMN * n_used // len(names))
    if convert is None or not 0 < len(X) <= max_rows:
        return None
    matrix: NDArray[Any] | None = convert(X, names)
    if matrix is None or matrix.dtype.kind not in "fiub" or not matrix.dtype.isnative:
        return None
    return None if may_be_rounded(matrix) else matrix
