"""Opens any X as a matrix of numbers, a sparse matrix, or separate columns."""

import sys
from collections.abc import Callable, Container, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.raw import Raw
from cart._input.readers.frames import are_rows_reordered, as_frame, read_series
from cart._input.readers.objects import read_array_column, read_objects
from cart._input.wide import list_to_array


class Source(NamedTuple):
    shape: tuple[int, ...]
    read_column: Callable[[int, str], Raw]  # Takes its position, and its title for messages.
    labels: Sequence[Any] | None = None  # The column labels, if there are any.
    matrix: NDArray[Any] | None = None  # Set if X is an array of numbers.
    mask: NDArray[np.bool_] | None = None
    sparse: Any = None
    is_dict: bool = False  # If so, the order of the columns means nothing.


def is_lazy(X: Any) -> bool:
    kind = type(X)
    return (
        kind is not np.ndarray and hasattr(kind, "__dask_graph__") and hasattr(kind, "to_delayed")
    )


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def open_source(X: Any, used_names: Container[str] = ()) -> Source:
    """Only the values under `used_names`, if any, decide whether a dict is a row or columns."""
    if isinstance(X, np.ndarray):
        return _open_array(X)
    if isinstance(X, list | tuple):
        return _open_dict_rows(X) if X and isinstance(X[0], Mapping) else _open_rows(X)
    if is_sparse(X):
        _check_dimensions(X)
        return Source(X.shape, _refuse_sparse_column, sparse=X)
    if isinstance(X, Mapping):
        return _open_dict(X, used_names)
    if frame := as_frame(X):
        shape = frame.n_rows, len(frame.labels)
        return Source(shape, lambda at, title: _read_column(frame.column(at), title), frame.labels)
    if hasattr(X, "to_frame") and hasattr(X, "to_dict"):
        raise ValueError(
            "X must have 2 dimensions, rows and columns, but is a Series. Reshape your data with "
            "X.to_frame() if it is one column, or X.to_frame().T if it is one row."
        )
    return _open_array(np.asarray(X))


def _read_column(values: Any, title: str) -> Raw:
    if isinstance(values, np.ndarray):
        return read_array_column(np.asarray(values), _mask_of(values), title)
    return read_series(values, title) or read_objects(list(values), title)


def _open_rows(rows: Sequence[Any]) -> Source:
    try:
        array = list_to_array(rows)
    except ValueError as error:
        raise ValueError(f"The rows of X must be flat and of equal length: {error}") from None
    return _open_array(array)


def _open_dict_rows(rows: Sequence[Any]) -> Source:
    """A key that only some rows lack is a missing value in those rows."""
    keys: dict[Any, Any] = {}
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"Row 0 of X is a dict but row {index} is not. Make every row a dict.")
        keys.update(row)
    labels = list(keys)

    def read_column(index: int, title: str) -> Raw:
        return read_objects([row.get(labels[index]) for row in rows], title)

    return Source((len(rows), len(labels)), read_column, labels, is_dict=True)


def _open_dict(X: Mapping[Any, Any], used_names: Container[str]) -> Source:
    labels = list(X)
    used = [label for label in labels if str(label) in used_names]
    lengths = {label: _column_length(X[label]) for label in used or labels}
    distinct = set(lengths.values())
    if distinct <= {None} or (None in distinct and not used):
        return _open_dict_rows([X])
    first, n_rows = next((label, size) for label, size in lengths.items() if size is not None)
    for label, length in lengths.items():
        if length != n_rows:
            raise ValueError(
                f"X[{first!r}] has {n_rows} values but X[{label!r}] "
                f"{'is a scalar' if length is None else f'has {length}'}. "
                "Pass only scalars for one row, or only sequences of equal length."
            )
        if are_rows_reordered(X[first], X[label]):
            raise ValueError(
                f"X[{first!r}] and X[{label!r}] have the same index labels in different orders. "
                "Pass pandas.DataFrame(X) to pair their rows by label."
            )
    shape = n_rows, len(labels)
    return Source(shape, lambda at, title: _read_column(X[labels[at]], title), labels, is_dict=True)


def _column_length(value: Any) -> int | None:
    """None for a scalar, or for a container whose items have no order."""
    is_scalar = isinstance(value, str | bytes | Mapping | set | frozenset)
    if is_scalar or not isinstance(value, Sized) or getattr(value, "ndim", 1) == 0:
        return None
    return len(value)


def _mask_of(array: NDArray[Any]) -> NDArray[Any] | None:
    mask = getattr(array, "_mask", None)  # np.ma.getmask would import numpy.ma.
    return mask if isinstance(mask, np.ndarray) else None


def _open_array(X: NDArray[Any]) -> Source:
    X, mask = np.asarray(X), _mask_of(X)
    names = X.dtype.names if X.ndim == 1 else None
    if names is None:
        _check_dimensions(X)

    def read_column(index: int, title: str) -> Raw:
        key: Any = np.s_[:, index] if names is None else names[index]
        return read_array_column(X[key], None if mask is None else mask[key], title)

    if names is not None:
        return Source((len(X), len(names)), read_column, names)
    is_plain = X.dtype.kind in "fiub" and X.dtype.isnative
    return Source(X.shape, read_column, None, X if is_plain else None, mask)


def _check_dimensions(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(
            f"X must have 2 dimensions, rows and columns, not {X.ndim}. Reshape your data: one "
            "row is [X] or X.reshape(1, -1), and several rows are np.reshape(X, (len(X), -1))."
        )


def _refuse_sparse_column(index: int, title: str) -> Raw:
    raise ValueError("A sparse X can hold only numbers, not categories or times. Pass X.toarray().")
