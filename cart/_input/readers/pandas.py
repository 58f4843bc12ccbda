"""Reads a pandas Series."""

import sys
from typing import Any

import numpy as np

from cart._input.chunks import chunks, to_list, unique_inverse
from cart._input.raw import Raw, is_missing
from cart._input.readers.arrow import read_arrow_column
from cart._input.readers.objects import join_encoded, read_array_column


def read_pandas_column(series: Any, title: str) -> Raw:
    pd, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        return read_array_column(series.to_numpy(), None, title)
    array = series.array
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return read_arrow_column(array.__arrow_array__(), title)
    if isinstance(dtype, pd.CategoricalDtype):
        codes, categories = array.codes, dtype.categories
        if len(codes) < len(categories) and not dtype.ordered:  # Convert only those in use.
            used, codes = unique_inverse(codes)
            codes, categories = codes - np.count_nonzero(used < 0), categories[used[used >= 0]]
        values = [value for rows in chunks(len(categories)) for value in categories[rows].tolist()]
        return Raw("category", codes, values=values, is_ordered=dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Raw("datetime", array.tz_convert(None).to_numpy(), zone=str(dtype.tz))
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        parts = (array[rows].factorize() for rows in chunks(len(array)))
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
