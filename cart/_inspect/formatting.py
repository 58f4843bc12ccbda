"""Cuts, times and figures as text."""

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
DAY = 86400
ROUND_SECONDS = (DAY, 3600, 60, 1)


class Numeral(NamedTuple):
    text: str
    value: Fraction | float  # What the text stands for, in the units of the cut.


def shown_cut(rule: Rule, decimals: int, keeps_zeros: bool, is_exact: bool) -> Numeral:
    """The roundest cut that parts the node's training rows as the true one does."""
    feature = rule.feature
    if math.isinf(rule.threshold):
        return Numeral(str(rule.threshold), rule.threshold)
    if feature.kind in TIMES:
        count = math.floor(rule.exact_threshold) if is_exact else _round_time(rule)
        return Numeral(time_text(count, feature), count)
    if feature.is_whole and not is_exact:
        return Numeral(str(math.floor(rule.exact_threshold)), math.floor(rule.exact_threshold))
    if rule.residual:
        return Numeral(
            str(Context(40).divide(*rule.exact_threshold.as_integer_ratio())), rule.exact_threshold
        )
    threshold, margin = rule.threshold, 0 if is_exact else rule.margin
    style = "f" if 1e-5 <= abs(threshold) < 1e16 or not threshold else "e"
    while True:
        text = f"{threshold:z.{decimals}{style}}"
        if float(text) == threshold or abs(float(text) - threshold) < margin:
            return Numeral(text if keeps_zeros else _without_zeros(text), float(text))
        decimals += 1


def _round_time(rule: Rule) -> int:
    second = PER_SECOND[rule.feature.unit]
    if rule.feature.kind == "date":
        return floor_to_day(rule)
    for step in (*(seconds * second for seconds in ROUND_SECONDS), second // 1000):
        count = round(rule.exact_threshold / step) * step
        # The margin may be from the cut or from its nearest float, so the gap is allowed for.
        if abs(count - rule.exact_threshold) + abs(rule.residual) < rule.margin:
            return count
    return math.floor(rule.exact_threshold)


def floor_to_day(rule: Rule) -> int:
    day = DAY * PER_SECOND[rule.feature.unit]
    return math.floor(rule.exact_threshold) // day * day


def clock_text(count: int, unit: str) -> str:
    """A count since 1970 as 2024-03-01 12:00:00.000000, with every digit of its unit."""
    return str(np.array(count).view(f"M8[{unit}]")).replace("T", " ")


def time_text(count: int, feature: Feature) -> str:
    if feature.kind == "duration":
        seconds, rest = divmod(abs(count), PER_SECOND[feature.unit])
        days, seconds = divmod(seconds, DAY)
        fraction = str(rest + PER_SECOND[feature.unit])[1:]
        parts = [f"{days} day{'s' * (days > 1)}"] if days else []
        if seconds or rest or not days:
            parts.append(_without_zeros(f"{dt.timedelta(seconds=seconds)}.{fraction}"))
        return "-" * (count < 0) + " ".join(parts)
    text = _without_zeros(clock_text(count, feature.unit)).removesuffix(":00")
    if feature.kind == "date":
        return text.removesuffix(" 00:00")
    return text if feature.zone is None else f"{text} UTC"


def _without_zeros(text: str) -> str:
    digits, mark, exponent = text.partition("e")
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + mark + exponent


def number_text(value: float, decimals: int) -> str:
    """To at least `decimals` places and three significant digits."""
    if value and not 1e-5 <= abs(value) < 1e15:
        return _without_zeros(f"{value:.{max(decimals, 2)}e}")
    needed = 2 - math.floor(math.log10(abs(value) or 1))
    return _without_zeros(f"{value:z,.{max(decimals, needed)}f}")


def percent_text(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%."""
    step = 10.0 ** -(decimals + 2)
    if 0 < share <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{decimals}%}"
    return f"{share:.{decimals}%}"


def count_text(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def printable(value: Any) -> str:
    """As typed, but with line breaks and other unprintable characters spelled as escapes."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
