"""Thresholds, times and numbers as text."""

import datetime as dt
import math
from decimal import Context
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cart._input.features import Feature
from cart._input.raw import TIMES
from cart._inspect.splits import Rule

PER_SECOND = {"us": 10**6, "ns": 10**9}
DAY = 86400  # In seconds.


class PrintedThreshold(NamedTuple):
    text: str
    value: Fraction | float  # The value that the text stands for, in the threshold's units.


def printed_threshold(
    rule: Rule, decimals: int, keeps_zeros: bool, is_exact: bool
) -> PrintedThreshold:
    """Return the roundest threshold that splits the node's training rows as the exact one does."""
    feature, exact = rule.feature, rule.exact_threshold
    if math.isinf(rule.threshold):
        return PrintedThreshold(str(rule.threshold), rule.threshold)
    if feature.kind in TIMES:
        count = math.floor(exact) if is_exact else _round_time(rule)
        return PrintedThreshold(_time_text(count, feature), count)
    if feature.is_whole and not is_exact:
        return PrintedThreshold(str(math.floor(exact)), math.floor(exact))
    if rule.residual:
        return PrintedThreshold(str(Context(40).divide(*exact.as_integer_ratio())), exact)
    threshold, margin = rule.threshold, 0 if is_exact else rule.margin
    style = "f" if 1e-5 <= abs(threshold) < 1e16 or not threshold else "e"
    while True:
        text = f"{threshold:z.{decimals}{style}}"
        if float(text) == threshold or abs(float(text) - threshold) < margin:
            return PrintedThreshold(text if keeps_zeros else _without_zeros(text), float(text))
        decimals += 1


def _round_time(rule: Rule) -> int:
    second, exact = PER_SECOND[rule.feature.unit], rule.exact_threshold
    if rule.feature.kind == "date":
        return math.floor(exact) // (DAY * second) * DAY * second
    for step in (DAY * second, 3600 * second, 60 * second, second, second // 1000):
        count = round(exact / step) * step
        # The margin may be measured from the nearest float, so allow for the residual.
        if abs(count - exact) + abs(rule.residual) < rule.margin:
            return count
    return math.floor(exact)


def timestamp_text(count: int, unit: str) -> str:
    """Write a count since 1970 as 2024-03-01 12:00:00.000000, with every digit of its unit."""
    return str(np.array(count).view(f"M8[{unit}]")).replace("T", " ")


def _time_text(count: int, feature: Feature) -> str:
    if feature.kind == "duration":
        seconds, rest = divmod(abs(count), PER_SECOND[feature.unit])
        days, seconds = divmod(seconds, DAY)
        fraction = str(rest + PER_SECOND[feature.unit])[1:]
        parts = [f"{days} {'day' if days == 1 else 'days'}"] if days else []
        if seconds or rest or not days:
            parts.append(_without_zeros(f"{dt.timedelta(seconds=seconds)}.{fraction}"))
        return ("-" if count < 0 else "") + " ".join(parts)
    text = _without_zeros(timestamp_text(count, feature.unit)).removesuffix(":00")
    if feature.kind == "date":
        return text.removesuffix(" 00:00")
    return text if feature.zone is None else f"{text} UTC"


def _without_zeros(text: str) -> str:
    digits, mark, exponent = text.partition("e")
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + mark + exponent


def number_text(value: float, decimals: int) -> str:
    """Round to at least `decimals` places and three significant digits."""
    if value and not 1e-5 <= abs(value) < 1e15:
        return _without_zeros(f"{value:.{max(decimals, 2)}e}")
    needed = 2 - math.floor(math.log10(abs(value) or 1))
    return _without_zeros(f"{value:z,.{max(decimals, needed)}f}")


def percent_text(fraction: float, decimals: int = 0) -> str:
    """Never round to 0% or to 100%."""
    step = 10.0 ** -(decimals + 2)
    if 0 < fraction <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= fraction < 1:
        return f">{1 - step:.{decimals}%}"
    return f"{fraction:.{decimals}%}"


def leaves_text(count: int) -> str:
    return "1 leaf" if count == 1 else f"{count:,} leaves"


def printable(value: Any) -> str:
    """Return the value as text, with line breaks and other unprintable characters escaped."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
