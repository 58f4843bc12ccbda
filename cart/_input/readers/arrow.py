"""Reads a PyArrow Array or ChunkedArray."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import STRINGS_PER_CHUNK, chunks
from cart._input.raw import Raw
from cart._input.readers.objects import join_encoded, keep_exact, read_array_column, read_objects

PANDAS_TYPES = ("pandas.period", "pandas.interval")


def read_arrow_column(column: Any, title: str) -> Raw:
    pa = sys.modules["pyarrow"]
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    dtype, types = column.type, pa.types
    if types.is_floating(dtype) or types.is_duration(dtype):
        return read_array_column(column.to_numpy(), None, title)
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not column.null_count:
            return read_array_column(column.to_numpy(), None, title)
        # Left in, nulls would turn integers into floats, which round.
        filled = column.fill_null(pa.scalar(0).cast(dtype))
        return read_array_column(filled.to_numpy(), column.is_null().to_numpy(), title)
    if types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype):
        texts = (chunk.cast(pa.large_string()) for chunk in chunks(column, STRINGS_PER_CHUNK))
        encoded = (text.combine_chunks().dictionary_encode() for text in texts)
        return join_encoded("text", map(_codes_and_values, encoded))
    if types.is_dictionary(dtype):
        parts = column.chunks or [pa.array([], dtype)]
        with suppress(pa.ArrowException):  # Arrow cannot merge every kind of dictionary.
            parts = [column.combine_chunks()] if len(parts) > 1 else parts
        raw = join_encoded("category", map(_codes_and_values, parts))
        return raw._replace(is_ordered=dtype.ordered)
    if types.is_date(dtype):
        return Raw("date", column.to_numpy())
    if types.is_timestamp(dtype):
        return Raw("datetime", column.to_numpy(), zone=dtype.tz)
    if types.is_time(dtype):
        counts = column.cast(pa.time64("us"), safe=False).cast(pa.int64())
        return Raw("duration", counts.cast(pa.duration("us")).to_numpy(), is_clock=True)
    if types.is_decimal(dtype):
        # Going through text makes every library round the same way.
        texts = (chunk.cast(pa.string()) for chunk in chunks(column))
        raw = Raw("number", np.concatenate([own.cast(pa.float64()).to_numpy() for own in texts]))
        return keep_exact(raw, map(_to_list, chunks(column)))
    if types.is_run_end_encoded(dtype):
        return _read_runs(column, title)
    raw = read_objects(_to_list(column), title)
    if getattr(dtype, "extension_name", None) == "pandas.period":
        return raw._replace(ordinals=read_arrow_column(column.cast(pa.int64()), title))
    return raw


def _to_list(column: Any) -> list[Any]:
    if getattr(column.type, "extension_name", None) in PANDAS_TYPES:
        return list(column.to_pandas())
    return [value for chunk in chunks(column) for value in chunk.to_pylist()]


def _codes_and_values(array: Any) -> tuple[NDArray[Any], list[Any]]:
    codes = array.indices
    if array.null_count:
        codes = codes.cast("int32").fill_null(-1)
    return codes.to_numpy(), _to_list(array.dictionary)


def _read_runs(column: Any, title: str) -> Raw:
    pa = sys.modules["pyarrow"]
    values, lengths = [], [np.empty(0, np.intp)]
    for part in column.chunks:
        values.append(part.values)
        ends = part.run_ends.to_numpy().astype(np.intp) - part.offset
        lengths.append(np.diff(ends.clip(0, len(part)), prepend=0))
    runs = read_arrow_column(pa.chunked_array(values, column.type.value_type), title)
    return runs.take(np.arange(len(runs.cells)).repeat(np.concatenate(lengths)))
