"""Reads y as float64: the numbers themselves, or the index of each label among the classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import (
    NUMBERS_PER_CHUNK,
    chunks,
    slices,
    sort_objects,
    to_array,
    to_list,
    types_in,
    unique_inverse,
)
from cart._input.raw import Raw, is_missing
from cart._input.readers.frames import are_rows_reordered, as_frame, is_instance, read_series
from cart._input.readers.objects import index_values
from cart._input.sources import is_lazy, is_sparse
from cart._input.wide import MAX_EXACT_INTEGER, list_to_array, to_float64

MAX_CLASSES = 2**24  # The limit on classes times outputs.
MAX_COUNTED_RANGE = 1 << 16  # Integer labels within this range are counted instead of sorted.


class Targets(NamedTuple):
    values: NDArray[np.float64]  # A vector, or a matrix if there are several outputs.
    classes: list[NDArray[Any]]  # One array for each output. Empty for regression.

    @property
    def n_outputs(self) -> int:
        return 1 if self.values.ndim == 1 else self.values.shape[1]

    def range_among(self, weights: NDArray[np.float64] | None) -> tuple[float, float]:
        """The lowest and highest value in the rows of positive weight."""
        values = self.values if weights is None else self.values[weights > 0]
        return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))


def check_same_row_order(X: Any, values: Any, name: str) -> None:
    """Raise if the pandas index of `values` holds the labels of X's index in another order.

    Rows are paired by position, but pandas would pair these by label, so either may be meant.
    """
    title = "X"
    if isinstance(X, dict):  # Its Series are checked against each other when it is read.
        key = next((key for key in X if is_instance(X[key], "pandas", "Series")), None)
        X, title = X.get(key), f"X[{key!r}]"
    if values is not None and are_rows_reordered(X, values):
        is_unique = values.index.is_unique
        by_label = f"{name}.loc[{title}.index] to pair them by label, or " if is_unique else ""
        raise ValueError(
            f"The index of {name} has the labels of X's index in another order, so their rows may "
            f"not correspond. Pass {by_label}{name}.to_numpy() to pair them by position."
        )


def read_targets(y: Any, n_rows: int, *, are_labels: bool) -> Targets:
    if type(y) is np.ndarray and y.ndim == 1:  # The common case needs none of the checks.
        outputs = [y]
    else:
        outputs = _outputs_of(y.compute() if is_lazy(y) else y)
    if are_labels:
        pairs = [read_labels(output, n_rows) for output in outputs]
        classes, columns = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    else:
        classes, columns = [], [read_numbers(output, "y", n_rows) for output in outputs]
    if len(columns) == 1:
        return Targets(columns[0], classes)
    values = np.empty((n_rows, len(columns)))
    for rows in slices(n_rows, NUMBERS_PER_CHUNK // len(columns) + 1):
        np.stack([column[rows] for column in columns], axis=1, out=values[rows])
    return Targets(values, classes)


def _outputs_of(y: Any) -> list[Any]:
    if is_sparse(y):
        raise TypeError("Sparse data was passed for y, but dense data is required. Use toarray().")
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray):
        if len({len(row) for row in y}) > 1:
            raise ValueError("The rows of y must be of equal length.")
        return [[row[output] for row in y] for output in range(len(y[0]))] or [y]
    if not hasattr(y, "shape") and hasattr(y, "__array__") and not hasattr(y, "null_count"):
        y = np.asarray(y)
    if len(getattr(y, "shape", ())) != 2 or not y.shape[1]:
        return [y]
    if not isinstance(y, np.ndarray):
        if frame := as_frame(y, "y"):
            return [frame.column(index) for index in range(len(frame.labels))]
        y = np.asarray(y)
    return [y[:, output] for output in range(y.shape[1])]


def read_vector(values: Any, name: str, n_rows: int) -> NDArray[Any]:
    """An array with one value for each row, none of them masked."""
    if values is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")
    if isinstance(values, list | tuple):
        types = types_in(values)
        is_text = any(all(issubclass(kind, text) for kind in types) for text in (str, bytes))
        vector = np.concatenate(list(chunks(values))) if is_text else list_to_array(values)
    elif is_instance(values, "polars", "Series") and str(values.dtype).endswith("Int128"):
        vector = list_to_array(values.to_list())  # Polars cannot convert these to NumPy.
    else:
        try:
            vector = np.asarray(values)
        except NotImplementedError:  # pandas cannot convert every Arrow type, but Arrow can.
            vector = np.asarray(values.array.__arrow_array__())
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row, but has shape {vector.shape}.")
    if len(vector) != n_rows:
        raise ValueError(f"{name} has {len(vector)} rows but X has {n_rows}. They must match.")
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        _refuse_missing(name, np.ma.getmaskarray(values).ravel())
    return vector


def read_numbers(values: Any, name: str, n_rows: int) -> NDArray[np.float64]:
    """A contiguous array of finite numbers. It may be the caller's, so it must not be changed."""
    vector = read_vector(values, name, n_rows)
    if vector.dtype.kind not in "fiubO":
        raise ValueError(f"{name} must hold real numbers, not {vector.dtype}. Convert it first.")
    if vector.dtype.kind == "O":
        _refuse_missing(name, np.fromiter(map(is_missing, vector), bool, n_rows))
        for row, value in enumerate(vector):
            if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
                raise ValueError(
                    f"{name} must hold numbers, but row {row} is {value!r}. Convert it first."
                )
    if not (vector.dtype == np.float64 and vector.flags.c_contiguous and vector.flags.aligned):
        vector = to_float64(vector, name)
    _refuse_not_finite(name, vector)
    return vector


def read_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The sorted classes, and each row's index among them."""
    if not isinstance(getattr(y, "dtype", None), np.dtype):
        raw = read_series(y, "y")
        if raw is not None and raw.values is not None and len(raw.cells) == n_rows:
            return _index_encoded(raw)
    labels = read_vector(y, "y", n_rows)
    kind = labels.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported: y must hold labels, such as ints or text.")
    if kind in "OT":
        return _index_encoded(index_values("text", to_list(labels)))
    if kind in "mM":
        _refuse_missing("y", np.isnat(labels))
    if kind == "f":
        _refuse_not_finite("y", labels)
        _refuse_continuous(labels)
    if kind in "fiub" and n_rows:
        low, high = int(labels.min()), int(labels.max())
        if high - low < MAX_COUNTED_RANGE and max(-low, high) < MAX_EXACT_INTEGER:
            return _index_by_counting(labels, low, high)
    classes, indices = unique_inverse(labels)
    return classes, to_array(indices, np.float64)


def _index_by_counting(
    labels: NDArray[Any], low: int, high: int
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    if high - low < 2:
        offsets = to_array(labels, np.float64)
        offsets -= low
        return np.arange(low, high + 1).astype(labels.dtype), offsets
    positions = to_array(labels, np.intp)
    positions -= low
    is_present = np.bincount(positions) > 0
    classes = (np.flatnonzero(is_present) + low).astype(labels.dtype)
    indices = positions if is_present.all() else (np.cumsum(is_present) - 1)[positions]
    return classes, to_array(indices, np.float64)


def _index_encoded(raw: Raw) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Only the distinct labels need sorting."""
    _refuse_missing("y", raw.missing())
    values = raw.values or []
    try:
        labels = sort_objects(list({values[code] for code in np.flatnonzero(raw.counts())}))
    except TypeError as error:
        raise TypeError(
            f"The labels in y cannot be put in order ({error}). Make them all text or all numbers."
        ) from error
    index_of = {label: index for index, label in enumerate(labels)}
    indices = to_array([index_of.get(value, 0) for value in values], np.float64)[raw.cells]
    classes = np.fromiter(labels, object, len(labels))
    if any(isinstance(label, float) for label in labels):
        numbers = classes.astype(np.float64)[indices.astype(np.intp)]
        _refuse_not_finite("y", numbers)
        _refuse_continuous(numbers)
    if raw.form == "category" and all(isinstance(label, int | float) for label in labels):
        classes = list_to_array(labels)
    return classes, indices


def _refuse_missing(name: str, missing: NDArray[np.bool_]) -> None:
    if missing.any():
        raise ValueError(
            f"{name} contains NaN or another missing value at row {missing.argmax()}. "
            "Drop or fill such rows."
        )


def _refuse_not_finite(name: str, numbers: NDArray[Any]) -> None:
    if not np.isfinite(numbers).all():
        _refuse_missing(name, np.isnan(numbers))
        raise ValueError(
            f"{name} contains infinity or a value too large for float64 at row "
            f"{np.isinf(numbers).argmax()}. Drop or cap such rows."
        )


def _refuse_continuous(labels: NDArray[Any]) -> None:
    is_fractional = labels != np.rint(labels)
    if is_fractional.any():
        row = is_fractional.argmax()
        raise ValueError(
            f"Unknown label type: continuous. y holds {labels[row]} at row {row}. "
            "Use DecisionTreeRegressor, or pass the labels as text."
        )
