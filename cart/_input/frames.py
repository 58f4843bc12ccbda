"""The columns of a pandas, Polars or PyArrow table, through Narwhals."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cart._input.objects import read_array_column, read_objects
from cart._input.raw import Form, Raw


def as_frame(X: Any) -> Any:
    """X as a Narwhals frame, or None if it is no frame."""
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def read_text_series(values: Any) -> Raw | None:
    """None unless `values` is a series of text or categories."""
    series = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, nw.Series) and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        return read_series(series, "y")
    return None


def read_series(series: Any, title: str) -> Raw:
    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), np.dtype) and native.dtype.kind in "fiubc":
        return read_array_column(native.to_numpy(), None, title)  # It cannot hold nulls.
    dtype = series.dtype
    if dtype.is_float():
        return read_array_column(series.to_numpy(), None, title)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _read_levels(series, title)
    if dtype == nw.Decimal:
        # By way of text, so that every library rounds it the same.
        return Raw("number", series.cast(nw.String).cast(nw.Float64).to_numpy())
    if dtype == nw.Boolean:
        return Raw("boolean", *_without_nulls(series, False))
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        return Raw("number", *_without_nulls(series, 0))
    if dtype == nw.Date:
        return Raw("date", _times(series.cast(nw.Datetime("us")), "M8[us]"))
    if dtype == nw.Datetime:
        if dtype.time_zone is not None:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Raw("datetime", _times(series, f"M8[{dtype.time_unit}]"), zone=dtype.time_zone)
    if dtype == nw.Duration:
        return Raw("duration", _times(series, f"m8[{dtype.time_unit}]"))
    return read_objects(series.to_list(), title)


def _without_nulls(series: Any, filler: int) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    # Left in, nulls would turn integers into floats, which round.
    if not series.null_count():
        return series.to_numpy(), None
    return series.fill_null(filler).to_numpy(), series.is_null().to_numpy()


def _times(series: Any, dtype: str) -> NDArray[Any]:
    native = series.to_native()
    if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        return np.asarray(series.to_arrow().to_numpy(zero_copy_only=False), dtype)
    return np.asarray(series.to_numpy(), dtype)


def _read_levels(series: Any, title: str) -> Raw:
    # Narwhals has no call for a column's codes, so each library gives its own.
    native, library = series.to_native(), series.implementation
    form: Form = "text" if series.dtype == nw.String else "category"
    is_ordered = form == "category" and nw.is_ordered_categorical(series)
    if library.is_polars():
        if not is_ordered:
            text = native.cast(str)
            native = text.cast(nw.get_native_namespace(series).Enum(text.drop_nulls().unique()))
        codes, values = (
            nw.from_native(native.to_physical(), series_only=True),
            native.dtype.categories,
        )
        cells, values = codes.cast(nw.Int32).fill_null(-1).to_numpy(), values.to_list()
    elif library.is_pyarrow() or hasattr(native.dtype, "pyarrow_dtype"):
        array = series.to_arrow().dictionary_encode()
        cells = array.indices.cast("int32").fill_null(-1).to_numpy()
        values, is_ordered = array.dictionary.to_pylist(), array.type.ordered
    elif form == "category":
        cells, values = native.array.codes, native.array.categories.tolist()
    elif native.dtype == object:  # Narwhals calls it text by its first cells.
        return read_objects(native.tolist(), title)
    else:
        cells, distinct = native.factorize()
        values = distinct.tolist()
    return Raw(form, cells, values=values, is_ordered=is_ordered)
