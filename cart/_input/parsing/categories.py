"""Which values are the same category, although readers gave them different types.

Text is only ever equal to the same text: "01" is not "1". A number, time, tuple or interval
is the same category as the text that spells it. Any other object is known by its text.
"""

import datetime as dt
import re
from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np

from cart._input.chunks import types_in
from cart._input.parsing.times import parse_time
from cart._input.raw import NUMBER_TYPES, Category, as_category
from cart._input.wide import exact_dtype

Origin = Literal["number", "datetime", "duration", "clock", "mixed", "text", "period"]

ORIGINS: list[tuple[Any, Origin]] = [
    (dt.date | np.datetime64, "datetime"),
    (dt.timedelta | np.timedelta64, "duration"),
    (dt.time, "clock"),
    (NUMBER_TYPES, "number"),
]
BOOLEANS = {"false": 0, "true": 1}
_INTEGER = re.compile(r"[-+]?\d{1,400}", re.ASCII)
_FLOAT = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)", re.ASCII)
_WHOLE_FLOAT_ITEM = re.compile(r"(?<=[(\[ ])(-?\d+)\.0(?=[,)\]])")
_NUMPY_ITEM = re.compile(r"np\.\w+\(([^()]*)\)")


def is_matched_as_text(value: Any) -> bool:
    has_spellings = isinstance(value, NUMBER_TYPES | dt.date | np.datetime64 | dt.time | tuple)
    return not (has_spellings or type(value).__name__ == "Interval")


def value_key(category: Category) -> Hashable:
    """A key that is equal for all spellings of a value, such as 1, "1", "1.0" and "True"."""
    if not isinstance(category, str):
        return category
    text = category.strip().lower()
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    if time := parse_time(text):
        return "naive" if time[0] == "date" else time[0], time[1] // 1000
    if text.startswith(("(", "[")):
        return _WHOLE_FLOAT_ITEM.sub(r"\1", _NUMPY_ITEM.sub(r"\1", category))
    return BOOLEANS.get(text, category)


def group_by_value(categories: Iterable[Category]) -> dict[Hashable, list[Category]]:
    """The categories that spell each value, with the plainest spelling first."""
    groups: dict[Hashable, list[Category]] = {}
    for category in categories:
        groups.setdefault(value_key(category), []).append(category)
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=_plainness)
    return groups


def _plainness(category: Category) -> tuple[bool, int, str]:
    text = str(category)
    is_padded = re.match(r"[\s+]|-?0\d", text) is not None
    return is_padded, len(text), text


def name_categories(values: list[Any]) -> tuple[list[Category | None], Origin | None]:
    """The category of each distinct value of a training column, and the column's origin.

    The categories are all text or all numbers, as a column in SQL or ONNX must be.
    """
    categories, types = [as_category(value) for value in values], types_in(values) - {type(None)}
    if types <= {str}:
        return categories, None
    fitting = (origin for own, origin in ORIGINS if all(issubclass(kind, own) for kind in types))
    origin = next(fitting, None)
    if origin == "number":
        if types <= {bool, np.bool_}:
            return categories, origin
        if exact_dtype([category for category in categories if category is not None]):
            return [int(own) if isinstance(own, bool) else own for own in categories], origin
    if origin in (None, "number") and any(issubclass(kind, NUMBER_TYPES) for kind in types):
        origin = "mixed"
    pairs = list(zip(values, categories, strict=True))
    groups = group_by_value({_printed(value, own) for value, own in pairs if own is not None})
    return [
        own if own is None or is_matched_as_text(value) else groups[value_key(own)][0]
        for value, own in pairs
    ], origin


def _printed(value: Any, category: Category) -> str:
    # A number keeps the form it would have in a text file, unless that is another value.
    if not isinstance(category, str) and value_key(str(value)) == category:
        return str(value)
    return str(category)
