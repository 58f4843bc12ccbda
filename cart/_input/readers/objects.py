"""Reads a column of a NumPy array, or a list of Python objects."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import compress, count
from numbers import Integral
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import slices, to_array, to_list, types_in
from cart._input.parsing.times import read_times
from cart._input.raw import NUMBER_TYPES, Form, Raw, as_category, is_missing
from cart._input.wide import MAX_EXACT_INTEGER, exact_dtype, may_be_rounded, to_float64

TIME_TYPES = dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64


def read_array_column(cells: NDArray[Any], mask: NDArray[np.bool_] | None, title: str) -> Raw:
    kind = cells.dtype.kind
    if not cells.dtype.isnative:
        cells = cells.astype(cells.dtype.newbyteorder())
    if cells.ndim != 1 or kind not in "fiubmMOUST":
        raise ValueError(
            f"Complex data not supported: {title} must hold real numbers, one in each row, not "
            f"{cells.dtype}. Give each of its parts a column."
        )
    if kind in "fiub":
        return Raw("boolean" if kind == "b" else "number", cells, mask)
    if kind in "mM":
        is_date = np.datetime_data(cells.dtype)[0] in "YMWD"
        return Raw("duration" if kind == "m" else "date" if is_date else "datetime", cells, mask)
    values = to_list(cells)
    if mask is not None:
        for row in np.flatnonzero(mask):
            values[row] = None
    return read_objects(values, title)


def read_objects(values: list[Any], title: str) -> Raw:
    types = types_in(values)
    if types <= {float, NoneType}:
        numbers = to_array(values, np.float64)
        return Raw("empty" if np.isnan(numbers).all() else "number", numbers)
    if str in types and types <= {str, float, NoneType}:
        return index_values("text", values)
    if any(kind.__hash__ is None for kind in types):
        for row, value in enumerate(values):
            if type(value).__hash__ is None and value is not np.ma.masked:
                raise TypeError(
                    f"Each argument must be a string, a number or a time, but {title} holds a "
                    f"{type(value).__name__} at row {row}. Give each of its parts a column."
                )
    values = [None if is_missing(value) else value for value in values]
    types = types_in(values) - {NoneType}
    if not types:
        return Raw("empty", np.full(len(values), np.nan))
    if all(issubclass(kind, TIME_TYPES) for kind in types):
        return read_times(values, title) or index_values("text", values)
    if np.timedelta64 in types or not all(issubclass(kind, NUMBER_TYPES) for kind in types):
        return index_values("text", values)
    form: Form = "boolean" if types <= {bool, np.bool_} else "number"
    raw = Raw(form, *_read_numbers(values, title))
    return keep_exact(raw, [values]) if Decimal in types else raw


def keep_exact(raw: Raw, parts: Iterable[list[Any]]) -> Raw:
    """Keep a column's decimals if float64 could merge them, as it would long ids."""
    if not may_be_rounded(raw.cells):
        return raw
    exact = (as_category(value) for part in parts for value in part)
    return raw._replace(exact=np.fromiter(exact, object, len(raw.cells)))


def _read_numbers(values: list[Any], title: str) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    numbers = to_float64(values, title)
    large = [values[row] for row in np.flatnonzero(np.abs(numbers) >= MAX_EXACT_INTEGER)]
    if all(float(value) == int(value) for value in large if isinstance(value, Integral)):
        return numbers, None
    exact = [as_category(value) or 0 for value in values]
    if dtype := exact_dtype(exact):
        return to_array(exact, dtype), np.isnan(numbers)
    raise ValueError(
        f"No 64-bit type holds all the numbers of {title} exactly, {large[0]} among them. "
        "Convert it to floats if rounding is fine, or to a category dtype if it holds labels."
    )


def index_values(form: Form, values: list[Any]) -> Raw:
    """Encode a list as indices into its distinct values, with -1 for a missing value."""
    codes, distinct = _factorize(values)
    if types_in(distinct) <= {str}:
        return Raw(form, codes, values=distinct)
    if not all(type(value) is str or is_missing(value) for value in distinct):
        # Keep equal values apart if they print differently (1, 1.0, True). Otherwise the first
        # row would decide the name of their category.
        codes, keys = _factorize([(value, type(value), str(value)) for value in values])
        distinct = [key[0] for key in keys]
    is_present = np.array([not is_missing(value) for value in [*distinct, None]])
    lookup = np.where(is_present, is_present.cumsum(dtype=np.int32) - 1, -1)
    return Raw(form, lookup[codes], values=list(compress(distinct, is_present)))


def _factorize(keys: list[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    code_of: dict[Any, int] = defaultdict(count().__next__, {None: -1})
    codes = np.empty(len(keys), np.int32)
    for rows in slices(len(keys)):
        codes[rows] = np.fromiter(map(code_of.__getitem__, keys[rows]), np.int32)
    return codes, list(code_of)[1:]


def join_encoded(form: Form, parts: Iterable[tuple[NDArray[Any], list[Any]]]) -> Raw:
    """Join chunks that each have their own codes and values. Code -1 is a missing value."""
    codes, values = zip(*parts, strict=True)
    joined = index_values(form, [value for own in values for value in own])
    lookups = np.split(joined.cells, np.cumsum([len(own) for own in values[:-1]], dtype=np.intp))
    pairs = zip(lookups, codes, strict=True)
    cells = [np.append(lookup, np.int32(-1)).take(own) for lookup, own in pairs]
    return joined._replace(cells=np.concatenate(cells))
