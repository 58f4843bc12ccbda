"""A SciPy sparse matrix as a table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.table import Table
from cart._input.wide import is_rounded_by_float64

MAX_STORED = 2**31 - 2


def table_by_columns(X: Any) -> Table:
    X, table = _canonical(X, "csc")
    if is_rounded_by_float64(X.data):
        raise ValueError("Sparse X holds numbers that float64 would round. Pass it dense.")
    return table


def table_by_rows(X: Any, used: NDArray[np.intp]) -> Table:
    """Columns other than those `used` may be left empty."""
    if X.format == "csc":
        part = _canonical(X, "csc")[0][:, used].tocsr()
        X = type(part)((part.data, used[part.indices], part.indptr), shape=X.shape)
    return _canonical(X, "csr")[1]


def _canonical(X: Any, layout: str) -> tuple[Any, Table]:
    if X.dtype.kind not in "fiub":
        raise ValueError(f"Complex data not supported: X is {X.dtype}. Pass real numbers.")
    if X.format == layout and (table := _table_of(X)) is not None:
        return X, table
    if X.nnz > MAX_STORED:
        raise ValueError(f"X stores {X.nnz:,} entries. The limit is {MAX_STORED:,}.")
    if X.format in ("csr", "csc"):
        # check_format() may modify the matrix, so call it on a new one over the same arrays.
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format()
    X = X.asformat(layout, copy=True)
    X.sum_duplicates()
    table = _table_of(X)
    assert table is not None
    return X, table


def _table_of(X: Any) -> Table | None:
    if len(X.data) > MAX_STORED:
        return None
    table = Table(X.shape[0], X.shape[1], is_csr=X.format == "csr")
    # Clipped, so that an index that is out of range stays so.
    indices = X.indices if X.indices.itemsize == 4 else X.indices.clip(-1, 2**31 - 1)
    indices = np.ascontiguousarray(indices, np.int32).view(np.uint32)
    return table if table.set_sparse(X.data, indices, X.indptr.astype(np.int64)) else None
