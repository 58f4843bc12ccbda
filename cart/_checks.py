"""Tests of a parameter's value, and the error for one that fails."""

from numbers import Integral, Real
from typing import Any, NoReturn


def is_count(value: Any, least: int) -> bool:
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    return is_whole and bool(value >= least)


def is_number(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def is_fraction(value: Any) -> bool:
    return is_number(value) and not isinstance(value, Integral) and bool(0 < value <= 1)


def refuse(name: str, value: Any, allowed: str) -> NoReturn:
    raise ValueError(f"{name} must be {allowed}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Any) -> str:
    if not (isinstance(value, str) and value in choices):
        refuse(name, value, "one of " + ", ".join(map(repr, choices)))
    return value
