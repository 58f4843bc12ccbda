"""Python and NumPy values as strict JSON. A type that JSON lacks is an object with a "$" key."""

import datetime as dt
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPE = re.compile(r"O|[biuf]\d{1,2}|[US]\d{1,9}|[mM]8(\[\w{1,12}\])?")
MAX_EMPTY_SIZE = 16
VALUE_TYPES: dict[str, set[type]] = {"U": {str}, "S": {bytes}, **{k: {int} for k in "iumM"}}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any) -> Any:
    """Return the value in JSON's types, or raise TypeError if it cannot be stored."""
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, np.generic):
        return _tagged("scalar", _encode_array(np.array(value)))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else _tagged("float", _non_finite_text(value))
    if isinstance(value, list | range):
        return list(map(encode, value))
    if isinstance(value, Mapping):
        if all(type(key) is str for key in value) and "$" not in value:
            return {key: encode(item) for key, item in value.items()}
        return _tagged("dict", [[encode(key), encode(item)] for key, item in value.items()])
    for tag, (kind, write, _) in CODECS.items():
        if isinstance(value, kind):
            return _tagged(tag, encode(write(value)))
    # These two are not in the table, which would load numpy.random with cart.
    if isinstance(value, np.random.RandomState):
        return _tagged("random_state", encode(value.get_state(legacy=False)))
    if isinstance(value, np.random.Generator):
        return _tagged("generator", encode(value.bit_generator.state))
    raise TypeError(f"a {type(value).__name__} cannot be stored in JSON")


class Decoder:
    """The `object_hook` that undoes `encode`, using memory in proportion to the file's size."""

    def __init__(self, n_file_bytes: int) -> None:
        self.spare_text_bytes = 2**16 + 16 * n_file_bytes

    def __call__(self, entries: dict[str, Any]) -> Any:
        if "$" not in entries:
            return entries
        if entries["$"] == "array":
            return self._array(entries["values"], entries["shape"], entries["dtype"])
        return READERS[entries["$"]](entries["value"])

    def _array(self, values: Any, shape: Any, code: str) -> NDArray[Any]:
        if not (DTYPE.fullmatch(code) and isinstance(values, list)):
            raise ValueError("an array has an unknown type")
        # An empty array of shape (10**9, 0) takes no memory, until something iterates over it.
        if math.prod(max(length, 1) for length in shape) > max(len(values), MAX_EMPTY_SIZE):
            raise ValueError("an array has a larger shape than its values fill")
        dtype = np.dtype(code)
        if dtype.kind in VALUE_TYPES and not set(map(type, values)) <= VALUE_TYPES[dtype.kind]:
            raise ValueError(f"an array of {code} holds something else")
        if dtype.kind in "US":
            # Each string is padded to the declared width. If that is too much, keep them unpadded.
            self.spare_text_bytes -= dtype.itemsize * max(len(values), 1)
            dtype = dtype if self.spare_text_bytes >= 0 else np.dtype(object)
        with np.errstate(over="raise"):
            flat = np.fromiter(values, np.int64 if dtype.kind in "mM" else dtype, len(values))
        return np.asarray(flat.astype(dtype, copy=False).reshape(shape))


def _tagged(tag: str, value: Any) -> dict[str, Any]:
    return {"$": tag, "value": value}


def _non_finite_text(value: float) -> str:
    return ("-" if math.copysign(1, value) < 0 else "") + str(abs(value))


def _encode_array(array: NDArray[Any]) -> dict[str, Any]:
    flat = array.ravel()
    if flat.dtype.kind == "T":
        flat = flat.astype(object)
    kind, dtype = flat.dtype.kind, "O" if flat.dtype == object else flat.dtype.str[1:]
    if not DTYPE.fullmatch(dtype):
        raise TypeError(f"an array of {flat.dtype} cannot be stored in JSON")
    values: list[Any] = flat.astype(np.int64).tolist() if kind in "mM" else flat.tolist()
    if kind in "OS":
        values = list(map(encode, values))
    elif kind == "f" and flat.itemsize > 8:
        values = list(map(str, values))
    elif kind == "f":
        for index in np.flatnonzero(~np.isfinite(flat)).tolist():
            values[index] = _non_finite_text(values[index])
    return {"$": "array", "dtype": dtype, "shape": list(array.shape), "values": values}


def _bit_generator(state: dict[str, Any]) -> Any:
    # NumPy reads its buffers at these positions without checking them.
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


# By tag: the type, its encoder and its decoder. A datetime is also a date, so it comes first.
CODECS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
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
    "tuple": (tuple, list, tuple),
}
READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "dict": dict,
    "random_state": _random_state,
    "generator": lambda state: np.random.Generator(_bit_generator(state)),
    "scalar": lambda array: array[()],
    **{tag: read for tag, (_, _, read) in CODECS.items()},
}
