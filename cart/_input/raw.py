"""One input column before it is encoded, in a form that is the same for every library."""

import datetime as dt
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.chunks import to_list, unique_inverse
from cart._input.table import count_codes

Category = str | int | float
Form = Literal["empty", "number", "boolean", "date", "datetime", "duration", "text", "category"]
TIMES = ("date", "datetime", "duration")
NUMBER_TYPES = Real | Decimal | np.bool_


class Raw(NamedTuple):
    """The form "text" also covers other objects, and "category" is a categorical dtype."""

    form: Form
    # Numbers; NumPy times, in UTC if zoned; or for text and categories, indices into `values`.
    cells: NDArray[Any]
    mask: NDArray[np.bool_] | None = None  # Where cells are missing, besides NaN, NaT and -1.
    values: list[Any] | None = None
    is_ordered: bool = False
    zone: str | None = None
    is_clock: bool = False  # Whether its durations came as times of day.
    ordinals: Raw | None = None  # The integers behind Periods that were stored in Arrow.
    exact: NDArray[np.object_] | None = None  # Large decimals, which `cells` may have rounded.

    def missing(self) -> NDArray[np.bool_]:
        cells = self.cells
        is_missing = cells != cells if self.values is None else cells < 0
        return np.asarray(is_missing if self.mask is None else is_missing | self.mask)

    def only(self, is_kept: NDArray[np.bool_] | None) -> Raw:
        """Select some rows. None selects all of them."""
        return self if is_kept is None else self.take(is_kept)

    def counts(self) -> NDArray[np.intp]:
        """How many rows have each of `values`."""
        return count_codes(self.cells, len(self.values or ()))

    def take(self, indices: NDArray[Any]) -> Raw:
        mask = None if self.mask is None else self.mask[indices]
        exact = None if self.exact is None else self.exact[indices]
        return self._replace(cells=self.cells[indices], mask=mask, exact=exact)

    def describe_row(self, row: int) -> str:
        value = self.cells[row] if self.values is None else repr(self.values[self.cells[row]])
        return f"row {row}: {value}"


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves, and comparing pandas' NA gives NA.
    same = value == value
    return value is None or not (same is True or same is np.True_)


def as_category(value: Any) -> Category | None:
    """A value as a model stores it: 1.0 is 1, other objects are text, and missing is None."""
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(value.dtype.kind + "8[us]").item()
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        number: Any = value
        return int(number) if float(number).is_integer() else float(number)
    if isinstance(value, dt.datetime):
        if value.tzinfo is not None:
            return value.astimezone(dt.UTC).isoformat(" ")
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, dt.timedelta):
        return str(dt.timedelta(value.days, value.seconds, value.microseconds))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str.__str__(value) if isinstance(value, str) else str(value)


def as_categories(raw: Raw) -> Raw:
    """Any column as indices into its distinct values."""
    if raw.values is not None:
        return raw
    is_present = ~raw.missing()
    distinct, indices = unique_inverse((raw.cells if raw.exact is None else raw.exact)[is_present])
    cells = np.full(len(raw.cells), -1, np.int32)
    cells[is_present] = indices
    values = list(distinct) if raw.form in TIMES else to_list(distinct)
    if raw.zone is not None:
        values = [time.astype("M8[us]").item().replace(tzinfo=dt.UTC) for time in values]
    return Raw("category", cells, values=values, is_clock=raw.is_clock)
