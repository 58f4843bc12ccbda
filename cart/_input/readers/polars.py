"""Reads a Polars Series."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import STRINGS_PER_CHUNK, chunks
from cart._input.raw import Raw
from cart._input.readers.arrow import PANDAS_TYPES, read_arrow_column
from cart._input.readers.objects import join_encoded, keep_exact, read_array_column, read_objects

FIRST_ROWS = 1 << 13


def read_polars_column(series: Any, title: str) -> Raw:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float() or isinstance(dtype, pl.Date | pl.Duration):
        return read_array_column(series.to_numpy(), None, title)
    if dtype == pl.Boolean or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        if not series.null_count():
            return read_array_column(series.to_numpy(), None, title)
        # Left in, nulls would turn integers into floats, which round.
        filled = series.fill_null(strategy="zero")
        return read_array_column(filled.to_numpy(), series.is_null().to_numpy(), title)
    if dtype == pl.Enum:
        codes, values = _codes_and_values(series)
        return Raw("category", codes, values=values, is_ordered=True)
    if dtype in (pl.String, pl.Categorical):
        parts = (chunk.cast(pl.String) for chunk in chunks(series, STRINGS_PER_CHUNK))
        encoded = (_codes_and_values(_as_enum(part, pl.Enum)) for part in parts)
        return join_encoded("text" if dtype == pl.String else "category", encoded)
    if dtype == pl.Datetime:
        return Raw("datetime", series.to_numpy(), zone=dtype.time_zone)
    if dtype == pl.Time:
        return Raw("duration", series.cast(pl.Duration("us")).to_numpy(), is_clock=True)
    if dtype == pl.Decimal:
        # Going through text makes every library round the same way.
        texts = (chunk.cast(pl.String) for chunk in chunks(series))
        raw = Raw("number", np.concatenate([own.cast(pl.Float64).to_numpy() for own in texts]))
        return keep_exact(raw, (chunk.to_list() for chunk in chunks(series)))
    if isinstance(dtype, pl.BaseExtension):
        if dtype.ext_name() in PANDAS_TYPES:
            return read_arrow_column(series.to_arrow(), title)
        return read_polars_column(series.ext.storage(), title)
    return read_objects([value for chunk in chunks(series) for value in chunk.to_list()], title)


def _codes_and_values(enum: Any) -> tuple[NDArray[Any], list[Any]]:
    codes = enum.to_physical()
    if enum.null_count():
        codes = codes.cast(int).fill_null(-1)
    return codes.to_numpy(), enum.dtype.categories.to_list()


def _as_enum(text: Any, enum: Any) -> Any:
    # The first rows usually have every category, which saves hashing the column twice.
    categories = text.head(FIRST_ROWS).drop_nulls().unique()
    if 2 * len(categories) < FIRST_ROWS:
        encoded = text.cast(enum(categories), strict=False)
        if encoded.null_count() == text.null_count():
            return encoded
    return text.cast(enum(text.drop_nulls().unique()))
