"""Checks of a parameter's value, and the error for a bad one."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NoReturn

from cart._utils.errors import InvalidParameterError, make_error


def is_count(value: Any, minimum: int) -> bool:
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    return is_whole and bool(value >= minimum)


def is_number(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def is_fraction(value: Any) -> bool:
    return is_number(value) and not isinstance(value, Integral) and bool(0 < value <= 1)


def is_by_name(value: Any) -> bool:
    """Whether it is a dict, or a pandas Series whose index holds names."""
    return isinstance(value, Mapping) or (
        hasattr(value, "loc") and all(isinstance(label, str) for label in value.index)
    )


def refuse(name: str, value: Any, allowed: str) -> NoReturn:
    raise make_error(InvalidParameterError, f"{name} must be {allowed}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Any) -> str:
    if not (isinstance(value, str) and value in choices):
        refuse(name, value, "one of " + ", ".join(map(repr, choices)))
    return value


def check_number(name: str, value: Any, maximum: float = math.inf) -> float:
    if not (is_number(value) and 0 <= value <= maximum and value < math.inf):
        refuse(name, value, f"a number from 0 to {maximum}" if maximum < math.inf else "0 or more")
    return float(value)


def check_probability(name: str, value: Any) -> float:
    if not (is_number(value) and 0 < value < 1):
        refuse(name, value, "a number between 0 and 1")
    return float(value)
