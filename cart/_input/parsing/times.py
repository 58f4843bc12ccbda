"""Times held as Python objects, pandas Periods or ISO 8601 text."""

import datetime as dt
import re
from array import array
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from cart._input.raw import Form, Raw, is_missing

type TimeKind = Literal["date", "naive", "zoned", "duration", "clock"]
type Time = tuple[TimeKind, int]  # Nanoseconds since 1970 (in UTC if zoned), or since zero.

# Text that CSV readers take for a missing value.
MISSING_MARKERS = {"", "#n/a", "<na>", "n/a", "na", "nan", "nat", "none", "null"}
MICROSECOND = dt.timedelta(microseconds=1)
EPOCH, EPOCH_UTC = dt.datetime(1970, 1, 1), dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
NAT = np.iinfo(np.int64).min
MAX_MICROSECONDS = np.iinfo(np.int64).max // 1000  # That can be held as nanoseconds.

# `fromisoformat` alone would also accept plain numbers, and any character before the time.
_CLOCK = r"\d\d(?::?\d\d){0,2}(?:[.,]\d{1,6}(?P<nanoseconds>\d{0,3})\d*)?"
_DAY = r"\d{4}(?:-\d\d-\d\d|-W\d\d(?:-\d)?|\d{4}(?=T))"
_ISO_DATETIME = re.compile(rf"{_DAY}(?P<clock>[T ]{_CLOCK}(?: ?(?:Z|[-+][\d:]+))?)?", re.ASCII)
_ISO_MONTH = re.compile(r"[12]\d{3}-\d\d", re.ASCII)
_ISO_CLOCK = re.compile(rf"(?=\d\d:){_CLOCK}", re.ASCII)


def is_period(value: Any) -> bool:
    return type(value).__name__ == "Period" and hasattr(value, "start_time")


def is_blank(value: Any) -> bool:
    """Whether a value is missing, in a column that is not one of text."""
    return value.strip().lower() in MISSING_MARKERS if isinstance(value, str) else is_missing(value)


def parse_time(value: Any) -> Time | None:
    """Return None if the value is missing or is not a time. A Period counts as its start."""
    if isinstance(value, str):
        return _parse_text(value.strip().upper().replace(" UTC", "Z"))
    if is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return "naive" if value.dtype.kind == "M" else "duration", _count_nanoseconds(value)
    if isinstance(value, dt.datetime):
        kind: TimeKind = "naive" if value.tzinfo is None else "zoned"
        if hasattr(value, "asm8"):  # A pandas Timestamp, which may have nanoseconds.
            return kind, _count_nanoseconds(value.asm8)
        return kind, (value - (EPOCH if kind == "naive" else EPOCH_UTC)) // MICROSECOND * 1000
    if isinstance(value, dt.date):
        return "date", (value.toordinal() - EPOCH.toordinal()) * 86_400 * 10**9
    if isinstance(value, dt.timedelta):
        return "duration", int(value // MICROSECOND) * 1000 + getattr(value, "nanoseconds", 0)
    if isinstance(value, dt.time):
        return "clock", (dt.datetime.combine(EPOCH, value, None) - EPOCH) // MICROSECOND * 1000
    if is_period(value):
        is_whole_days = value.freqstr.lstrip("0123456789")[0] in "YQMWBD"
        return "date" if is_whole_days else "naive", _count_nanoseconds(value.start_time.asm8)
    return _parse_text(value.decode(errors="replace")) if isinstance(value, bytes) else None


def _count_nanoseconds(value: Any) -> int:
    if np.datetime_data(value.dtype)[0] in ("ns", "ps", "fs", "as"):
        return int(value.astype(f"{value.dtype.kind}8[ns]").astype(np.int64))
    return int(value.astype(f"{value.dtype.kind}8[us]").astype(np.int64)) * 1000


def _parse_text(text: str) -> Time | None:
    parser: Any
    if match := _ISO_DATETIME.fullmatch(text + "-01" if _ISO_MONTH.fullmatch(text) else text):
        parser = dt.datetime if match["clock"] else dt.date
    elif (match := _ISO_CLOCK.fullmatch(text)) and text < "24":  # 24:00 would be read as 00:00.
        parser = dt.time
    else:
        return None
    try:
        time = parse_time(parser.fromisoformat(match.string))
    except ValueError:
        return None
    if time and match["nanoseconds"]:
        return time[0], time[1] + int(match["nanoseconds"].ljust(3, "0"))
    return time


def read_times(values: Iterable[Any], title: str) -> Raw | None:
    """Return None unless the values are all instants or all durations, or else missing."""
    kinds, microseconds, nanoseconds = set(), array("q"), array("h")
    for value in values:
        if time := parse_time(value):
            kinds.add(time[0])
            if abs(time[1]) >= 1000 << 63:
                raise ValueError(f"{title} holds {value!r}, which is over 292,000 years. Cap it.")
            microseconds.append(time[1] // 1000)
            nanoseconds.append(time[1] % 1000)
        elif is_blank(value):
            microseconds.append(NAT)
            nanoseconds.append(0)
        else:
            return None
    if not kinds:
        return Raw("empty", np.full(len(microseconds), np.nan))
    form: Form = "date" if kinds == {"date"} else "datetime"
    if kinds <= {"duration", "clock"}:
        form = "duration"
    elif kinds & {"duration", "clock"}:
        return None
    elif "zoned" in kinds and len(kinds) > 1:
        raise ValueError(f"Some times in {title} have a zone and some do not. Give all a zone.")
    counts, unit = np.array(microseconds), "us"
    if np.any(nanoseconds):
        if np.abs(counts[counts != NAT]).max() >= MAX_MICROSECONDS:
            raise ValueError(
                f"{title} holds nanoseconds, and also a time over 292 years from 1970. No 64-bit "
                "type holds both. Round the column to microseconds."
            )
        counts, unit = np.where(counts == NAT, NAT, counts * 1000 + nanoseconds), "ns"
    cells = counts.view(f"m8[{unit}]" if form == "duration" else f"M8[{unit}]")
    return Raw(form, cells, zone="UTC" if "zoned" in kinds else None, is_clock=kinds == {"clock"})
