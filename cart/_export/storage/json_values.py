"""Python and NumPy values as strict JSON. What JSON lacks is an object with the key "$"."""

import datetime as dt
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPE = re.compile(r"O|[biuf]\d{1,2}|[US]\d{1,9}|[mM]8(\[\w{1,12}\])?")
MAX_TEXT_BYTES = 1 << 28  # Of an array, since a small file could name a vast width.
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any) -> Any:
    """Raises TypeError for a value that has no form."""
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, np.generic):
        return _tagged("scalar", _encode_array(np.array(value)))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else _tagged("float", _spelled(value))
    if isinstance(value, list | range):
        return list(map(encode, value))
    if isinstance(value, tuple):
        return _tagged("tuple", list(map(encode, value)))
    if isinstance(value, Mapping):
        if all(type(key) is str for key in value) and "$" not in value:
            return {key: encode(item) for key, item in value.items()}
        return _tagged("dict", [[encode(key), encode(item)] for key, item in value.items()])
    for tag, (kind, write, _) in OTHERS.items():
        if isinstance(value, kind):
            return _tagged(tag, encode(write(value)))
    # These two are not in the table, which would load numpy.random with cart.
    if isinstance(value, np.random.RandomState):
        return _tagged("random_state", encode(value.get_state(legacy=False)))
    if isinstance(value, np.random.Generator):
        return _tagged("generator", encode(value.bit_generator.state))
    raise TypeError(f"a {type(value).__name__} has no form in JSON")


def decode(entries: dict[str, Any]) -> Any:
    """The `object_hook` that undoes `encode`."""
    if "$" not in entries:
        return entries
    return (
        _decode_array(entries)
        if entries["$"] == "array"
        else READERS[entries["$"]](entries["value"])
    )


def _tagged(tag: str, value: Any) -> dict[str, Any]:
    return {"$": tag, "value": value}


def _spelled(value: float) -> str:
    return "-" * (math.copysign(1, value) < 0) + str(abs(value))


def _encode_array(array: NDArray[Any]) -> dict[str, Any]:
    flat = array.ravel()
    if flat.dtype.kind == "T":
        flat = flat.astype(object)
    kind, dtype = flat.dtype.kind, "O" if flat.dtype == object else flat.dtype.str[1:]
    if not DTYPE.fullmatch(dtype):
        raise TypeError(f"an array of {flat.dtype} has no form in JSON")
    values: list[Any] = flat.astype(np.int64).tolist() if kind in "mM" else flat.tolist()
    if kind in "OS":
        values = list(map(encode, values))
    elif kind == "f" and flat.itemsize > 8:
        values = list(map(str, values))
    elif kind == "f":
        for index in np.flatnonzero(~np.isfinite(flat)).tolist():
            values[index] = _spelled(values[index])
    return {"$": "array", "dtype": dtype, "shape": list(array.shape), "values": values}


def _decode_array(entries: dict[str, Any]) -> NDArray[Any]:
    values, shape = entries["values"], entries["shape"]
    if not (DTYPE.fullmatch(entries["dtype"]) and isinstance(values, list)):
        raise ValueError("an array has an unknown type")
    dtype = np.dtype(entries["dtype"])
    if dtype.kind in "US" and dtype.itemsize * len(values) > MAX_TEXT_BYTES:
        raise ValueError("an array of text is too large")
    if dtype.kind in "iumM" and not set(map(type, values)) <= {int}:
        raise ValueError("an array of integers holds something else")
    with np.errstate(over="raise"):
        flat = np.fromiter(values, np.int64 if dtype.kind in "mM" else dtype, len(values))
    return np.asarray(flat.astype(dtype, copy=False).reshape(shape))


def _bit_generator(state: dict[str, Any]) -> Any:
    # NumPy takes these positions on trust, and reads its buffers at them.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random state is out of range")
    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError("a random state is of an unknown kind")
    generator = getattr(np.random, state["bit_generator"])(0)
    generator.state = state
    return generator


def _random_state(state: dict[str, Any]) -> Any:
    result = np.random.RandomState(_bit_generator(state))
    result.set_state(state)
    return result


# A type, its plain form, and the way back. A datetime is also a date, so it comes first.
OTHERS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "timedelta": (
        dt.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: dt.timedelta(*parts),
    ),
    "set": (set, list, set),
}
READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "random_state": _random_state,
    "generator": lambda state: np.random.Generator(_bit_generator(state)),
    "scalar": lambda array: array[()],
    **{tag: read for tag, (_, _, read) in OTHERS.items()},
}
