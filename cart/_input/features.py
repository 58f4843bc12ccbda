"""What a model knows about one column: how it is learned, and how new data is encoded to match."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import sort_objects, to_array
from cart._input.parsing.categories import Origin as Origin
from cart._input.parsing.categories import (
    group_by_value,
    is_matched_as_text,
    name_categories,
    value_key,
)
from cart._input.parsing.times import MAX_MICROSECONDS, is_blank, is_period, parse_time, read_times
from cart._input.parsing.unparsed import describe_unparsed
from cart._input.raw import TIMES, Category, Raw, as_categories, as_category
from cart._input.readers.objects import read_objects

Kind = Literal["number", "boolean", "date", "datetime", "duration", "category", "ordered", "id"]
# A column holds ids if this many of its categories, and this fraction of them, occur only once.
MIN_IDS, MIN_ID_FRACTION = 20, 0.9
MIN_KEPT_ROWS = 5  # In a column of ids, categories with fewer rows are pooled into one.
POOLED = "(other)"
NANOSECONDS = {"us": 1000, "ns": 1}


class Cells(NamedTuple):
    """An encoded column, as the arguments of `Table.set_column`."""

    cells: NDArray[Any]
    mask: NDArray[np.bool_] | None = None
    lookup: NDArray[np.float64] | None = None  # If set, each cell is an index into it.
    unseen: tuple[Category, ...] = ()
    residuals: NDArray[np.float64] | None = None  # If set, each value is its cell plus this.


@dataclass(frozen=True)
class Feature:
    """One column of a model.

    The kernels see a category as its index, and a time or duration as a count of `unit` since
    1970 (in UTC, if it has a zone) or since zero. They never see a column of kind "id", which
    held only ids or only missing values.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[Category, ...] = ()  # Sorted, or in their given order.
    unit: str = "us"
    zone: str | None = None
    is_whole: bool = False  # Whether its numbers came as integers.
    pools: bool = False  # Whether the last category stands for every value that is not another.
    origin: Origin | None = None  # What the values were before they became categories or times.
    converts_values: bool = False  # Whether 12 matches "12". Formats 1 and 2 kept them apart.

    @property
    def named_categories(self) -> tuple[Category, ...]:
        return self.categories[:-1] if self.pools else self.categories

    @cached_property
    def index_of(self) -> dict[Category | None, float]:
        pairs = enumerate([None, *self.categories], -1)
        return {category: np.nan if category is None else index for index, category in pairs}

    @cached_property
    def _spellings(self) -> dict[Hashable, list[Category]]:
        return group_by_value(self.named_categories)

    @cached_property
    def _spells_numbers(self) -> bool:
        return any(isinstance(key, int | float) for key in self._spellings)

    def read(self, raw: Raw, title: str) -> Cells | None:
        """Encode a column. Return None if all of it is missing."""
        if raw.ordinals and "number" in (self.kind, self.origin):
            raw = raw.ordinals  # Models of formats 1 and 2 learned such Periods as integers.
        if raw.exact is not None and not self.converts_values:
            raw = raw._replace(exact=None)  # Models of formats 1 and 2 learned rounded decimals.
        if self.kind in ("category", "ordered"):
            return self._read_categories(as_categories(raw), title)
        if raw.form == "category":
            raw = _decode_categories(raw, title)
        if raw.values is not None and self.kind in TIMES:
            times = _parse_times(raw, raw.counts(), title)
            # For a duration, "10:30" could be hours or minutes.
            if times and (self.origin == "clock" or not times.is_clock):
                raw = times
        expected = _type_name(self.kind, self.zone)
        if _type_name(raw.form, raw.zone) != expected:
            if raw.missing().all():
                return None
            raise _type_error(title, expected, raw, _first_wrong_row(raw, self.kind))
        return _count_times(raw, self.unit) if raw.form in TIMES else Cells(raw.cells, raw.mask)

    def _read_categories(self, raw: Raw, title: str) -> Cells:
        if self.converts_values:
            categories = [self._convert(value, title) for value in raw.values or ()]
        else:
            categories = [as_category(value) for value in raw.values or ()]
        new = len(self.categories) - self.pools
        lookup = to_array([self.index_of.get(category, new) for category in categories], np.float64)
        if self.pools or new not in lookup:
            return Cells(raw.cells, None, lookup)
        codes = np.flatnonzero((lookup == new) & (raw.counts() > 0))
        unseen = {category: code for code in codes if (category := categories[code]) is not None}
        was_text = isinstance(self.categories[0], str)
        for category, code in unseen.items():
            if isinstance(category, str) != was_text and self._has_one_type:
                row = int((raw.cells == code).argmax())
                raise _type_error(title, "text" if was_text else "numbers", raw, row)
        return Cells(raw.cells, None, lookup, tuple(unseen))

    @cached_property
    def _has_one_type(self) -> bool:
        return len({isinstance(category, str) for category in self.categories}) == 1

    def _convert(self, value: Any, title: str) -> Category | None:
        """The category that stands for a value, whatever type a reader gave it."""
        category, was_text = as_category(value), self.origin in (None, "mixed")
        if category is None or (was_text and (type(value) is str or is_matched_as_text(value))):
            return category
        if isinstance(value, str) and is_blank(value):
            return None
        key = value_key(category)
        if self.origin == "number":
            return key if isinstance(key, int | float) else category
        spellings = self._spellings.get(key)
        if spellings is None:
            return str(category) if self._spells_numbers or self.origin == "mixed" else category
        if len(spellings) > 1 and self.origin is None:
            raise ValueError(
                f"{title} holds {category}, which could be the category {spellings[0]!r} or "
                f"{spellings[1]!r}. Read the column as text, for example with dtype=str."
            )
        return spellings[0]


class ColumnOptions(NamedTuple):
    name: str
    title: str
    is_listed: bool | None  # Whether categorical_features has it, or None to go by its dtype.
    allows_text: bool
    pools_ids: bool
    is_kept: NDArray[np.bool_] | None  # The rows of positive weight, unless that is all of them.


class UndeclaredTextError(ValueError):
    """A text column that must be converted, or else listed in `categorical_features`."""


def learn_feature(raw: Raw, options: ColumnOptions) -> tuple[Feature, Cells | None]:
    name, title = options.name, options.title
    # CSV readers give an empty column of any type as floats.
    if raw.form == "empty" or (raw.cells.dtype.kind == "f" and _is_empty(raw)):
        return Feature(name, "id"), None
    if raw.form == "category" and options.is_listed is False:
        decoded = _decode_categories(raw, title)
        if decoded.values is None:
            return learn_feature(decoded, options)
    origin: Origin | None = None
    if options.is_listed or raw.values is not None:
        raw = as_categories(raw)
        counts = raw.only(options.is_kept).counts()
        has_periods = bool(raw.values and is_period(raw.values[counts.argmax()]))
        may_be_times = not options.is_listed and (raw.form == "text" or has_periods)
        times = _parse_times(raw, counts, title) if may_be_times else None
        if times is None or times.form == "empty":
            return _learn_categories(raw, counts, options)
        raw, origin = times, "period" if has_periods else "text"
    if raw.form not in TIMES:
        kind: Kind = "boolean" if raw.form == "boolean" else "number"
        return Feature(name, kind, is_whole=raw.cells.dtype.kind != "f"), Cells(raw.cells, raw.mask)
    unit = _unit_of(raw.cells)
    if unit == "ns" and not (raw.cells.view(np.int64)[~raw.missing()] % 1000).any():
        unit = "us"
    kind = "date" if raw.form == "date" else "datetime" if raw.form == "datetime" else "duration"
    origin = "clock" if raw.is_clock else origin
    return Feature(name, kind, unit=unit, zone=raw.zone, origin=origin), _count_times(raw, unit)


def _is_empty(raw: Raw) -> bool:
    return not (len(raw.cells) and raw.cells[0] == raw.cells[0]) and bool(raw.missing().all())


def _learn_categories(
    raw: Raw, counts: NDArray[np.intp], options: ColumnOptions
) -> tuple[Feature, Cells | None]:
    """`counts` has the number of rows of positive weight for each of `raw.values`."""
    if not options.allows_text and counts.any():
        row = int(raw.missing().argmin())
        raise UndeclaredTextError(f"{options.title} holds text ({raw.describe_row(row)}).")
    values = raw.values or []
    if not (raw.is_ordered or counts.all()):
        values = [value if count else None for value, count in zip(values, counts, strict=True)]
    categories, origin = name_categories(values)
    n_rows: dict[Any, int] = {None: 0}
    for category, count in zip(categories, counts.tolist(), strict=True):
        n_rows[category] = n_rows.get(category, 0) + count
    del n_rows[None]
    known, pools = list(n_rows), False
    if not raw.is_ordered:
        if raw.form == "text" and not options.is_listed and (what := describe_unparsed(known)):
            raise UndeclaredTextError(f"{options.title} holds {what}.")
        n_ids = list(n_rows.values()).count(1)
        pools = options.pools_ids and n_ids >= max(MIN_IDS, MIN_ID_FRACTION * len(known))
        if pools:
            known = [category for category in known if n_rows[category] >= MIN_KEPT_ROWS]
        known = sort_objects(known)
        if pools and (known or raw.only(options.is_kept).missing().any()):
            other = POOLED
            while other in known:
                other += "*"
            known.append(other)
    if not known:
        return Feature(options.name, "id"), None
    kind: Kind = "ordered" if raw.is_ordered else "category"
    origin = "clock" if raw.is_clock else origin
    feature = Feature(
        options.name, kind, tuple(known), pools=pools, origin=origin, converts_values=True
    )
    rest = len(known) - 1 if pools else np.nan
    lookup = to_array([feature.index_of.get(category, rest) for category in categories], np.float64)
    return feature, Cells(raw.cells, None, lookup)


def _decode_categories(raw: Raw, title: str) -> Raw:
    """A categorical column as a plain column of its values."""
    return read_objects([*(raw.values or ()), None], title).take(raw.cells)


def _parse_times(raw: Raw, counts: NDArray[np.intp], title: str) -> Raw | None:
    """A column of text or Periods as times. Values that no row counts for are ignored."""
    pairs = zip([*(raw.values or ()), None], np.append(counts, 0), strict=True)
    distinct = read_times((value if count else None for value, count in pairs), title)
    return distinct and distinct.take(raw.cells)


def _unit_of(times: NDArray[Any]) -> str:
    return "ns" if np.datetime_data(times.dtype)[0] in ("ns", "ps", "fs", "as") else "us"


def _count_times(raw: Raw, unit: str) -> Cells:
    own_unit, mask = _unit_of(raw.cells), raw.missing()
    counts = raw.cells.astype(f"{raw.cells.dtype.kind}8[{own_unit}]", copy=False).view(np.int64)
    if mask.any():
        counts = np.where(mask, 0, counts)
    if (own_unit, unit) == ("us", "ns"):
        # Clipping avoids overflow, and leaves each time on its side of every threshold.
        counts = counts.clip(-MAX_MICROSECONDS, MAX_MICROSECONDS) * 1000
    elif (own_unit, unit) == ("ns", "us"):
        counts, nanoseconds = np.divmod(counts, 1000)
        if nanoseconds.any():
            # float64 cannot hold the count and its fraction, so keep what rounding takes off.
            whole = counts.astype(np.float64)
            rest = (counts - whole.astype(np.int64)) + nanoseconds / 1000
            nearest = whole + rest
            return Cells(nearest, mask, residuals=rest - (nearest - whole))
    return Cells(counts, mask if mask.any() else None)


def _type_name(form: str, zone: str | None) -> str:
    """Columns with the same type name can stand in for each other."""
    if form in ("date", "datetime"):
        return "times with no zone" if zone is None else "times with a zone"
    return {"number": "numbers", "boolean": "numbers", "duration": "durations"}.get(form, "text")


def _first_wrong_row(raw: Raw, kind: Kind) -> int:
    is_wrong = [
        not (parse_time(value) or is_blank(value)) if kind in TIMES else isinstance(value, str)
        for value in raw.values or ()
    ]
    if any(is_wrong):
        return int(np.append(is_wrong, False)[raw.cells].argmax())
    return int(raw.missing().argmin())


def _type_error(title: str, expected: str, raw: Raw, row: int) -> ValueError:
    found = "numbers" if expected == "text" else _type_name(raw.form, raw.zone)
    return ValueError(
        f"{title} held {expected} in training but holds {found} here ({raw.describe_row(row)}). "
        f"Convert it to {expected} first."
    )
