"""Recognises data frames and series, and picks the reader for their library."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cart._input.chunks import chunks
from cart._input.raw import Raw
from cart._input.readers.arrow import read_arrow_column
from cart._input.readers.pandas import read_pandas_column
from cart._input.readers.polars import read_polars_column


class Frame(NamedTuple):
    n_rows: int
    labels: Sequence[Any]
    column: Callable[[int], Any]  # By position.


def is_instance(value: Any, module: str, name: str) -> bool:
    """Like isinstance, but does not import the library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def as_frame(X: Any, name: str = "X") -> Frame | None:
    if is_instance(X, "pandas", "DataFrame"):
        labels, is_unique = X.columns.tolist(), X.columns.is_unique  # Labels are faster than iloc.
        return Frame(len(X), labels, lambda at: X[labels[at]] if is_unique else X.iloc[:, at])
    if is_instance(X, "polars", "DataFrame"):
        return Frame(len(X), X.columns, X.to_series)
    if is_instance(X, "pyarrow", "Table") or is_instance(X, "pyarrow", "RecordBatch"):
        return Frame(len(X), X.column_names, X.column)
    import narwhals.stable.v2 as nw  # It is slow to import, and only other libraries need it.

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame. Collect it into a table in memory first.")
    return as_frame(frame.to_pandas()) if isinstance(frame, nw.DataFrame) else None


def read_series(series: Any, title: str) -> Raw | None:
    """Return None unless `series` is a column of pandas, Polars or PyArrow."""
    if is_instance(series, "pandas", "Series"):
        return read_pandas_column(series, title)
    if is_instance(series, "polars", "Series"):
        return read_polars_column(series, title)
    if is_instance(series, "pyarrow", "ChunkedArray") or is_instance(series, "pyarrow", "Array"):
        return read_arrow_column(series, title)
    if is_instance(series, "pandas", "Index") or is_instance(
        series, "pandas.api.extensions", "ExtensionArray"
    ):
        return read_pandas_column(sys.modules["pandas"].Series(series, copy=False), title)
    return None


def are_rows_reordered(first: Any, second: Any) -> bool:
    """Whether two pandas objects have the same index labels, but in different orders."""
    ours: Any = getattr(first, "index", None)
    theirs: Any = getattr(second, "index", None)
    if not (is_instance(ours, "pandas", "Index") and is_instance(theirs, "pandas", "Index")):
        return False
    if len(ours) != len(theirs) or ours.nlevels != theirs.nlevels or ours.equals(theirs):
        return False
    difference, is_moved = 0, False
    for pair in zip(chunks(ours), chunks(theirs), strict=True):
        left, right = _hash_labels(*pair)
        difference += int((left - right).sum())  # A sum ignores the order of the labels.
        is_moved |= bool((left != right).any())
    return is_moved and difference % 2**64 == 0


def _hash_labels(ours: Any, theirs: Any) -> Any:
    # Appending gives both the same dtype. A MultiIndex goes level by level, because even a chunk
    # of it carries the labels of all its rows.
    pd, levels = sys.modules["pandas"], range(ours.nlevels)
    joined = {at: ours.get_level_values(at).append(theirs.get_level_values(at)) for at in levels}
    both = pd.DataFrame(joined) if len(joined) > 1 else joined[0]
    return pd.util.hash_pandas_object(both, index=False).to_numpy().reshape(2, -1)
