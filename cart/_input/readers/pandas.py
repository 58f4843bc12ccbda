"""Reads a pandas Series."""

import sys
from typing import Any

import numpy as np

from cart._input.chunks import chunks, to_list, unique_inverse
from cart._input.raw import Raw, is_missing
from cart._input.readers.arrow import read_arrow_column
from cart._input.readers.objects import index_values, join_encoded, read_array_column

FEW_ROWS = 8  # Looking up this many strings one by one costs less than one call of take().


def read_pandas_column(series: Any, title: str) -> Raw:
    pd, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        return read_array_column(series.to_numpy(), None, title)
    array = series.array
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return read_arrow_column(array.__arrow_array__(), title)
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(array)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Raw("datetime", array.tz_convert(None).to_numpy(), zone=str(dtype.tz))
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        parts = (chunk.factorize() for chunk in chunks(array))
        return join_encoded("text", ((codes, to_list(values)) for codes, values in parts))
    if isinstance(dtype, pd.SparseDtype):
        if not is_missing(dtype.fill_value):
            return read_array_column(np.asarray(array), None, title)
        # Filling with NaN would turn integers into floats, which round.
        cells, mask = np.zeros(len(array), dtype.subtype), np.ones(len(array), bool)
        cells[array.sp_index.indices], mask[array.sp_index.indices] = array.sp_values, False
        return read_array_column(cells, mask, title)
    if dtype.kind == "f":
        return Raw("number", array.to_numpy(dtype.type, na_value=np.nan))
    if dtype.kind in "iub":
        mask = array.isna()
        cells = array.to_numpy(dtype.type, na_value=0)
        return read_array_column(cells, mask if mask.any() else None, title)
    return read_array_column(np.asarray(array, object), None, title)


def _read_categorical(array: Any) -> Raw:
    codes, categories = array.codes, array.categories
    if len(codes) < len(categories) and not array.ordered:  # Convert only those in use.
        if len(codes) <= FEW_ROWS and isinstance(
            categories.dtype, sys.modules["pandas"].StringDtype
        ):
            return index_values("category", [array[row] for row in range(len(codes))])
        used, codes = unique_inverse(codes)
        codes, categories = codes - np.count_nonzero(used < 0), categories.take(used[used >= 0])
    return Raw("category", codes, values=to_list(categories), is_ordered=array.ordered)
