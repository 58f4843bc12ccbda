"""What a model knows of one column, and how a column as it came is put in those terms."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.objects import read_objects
from cart._input.raw import TIMES, Category, Raw, as_categories, as_category
from cart._input.spelling import refuse_unparsed

Kind = Literal["number", "boolean", "date", "datetime", "duration", "category", "ordered", "id"]
Origin = Literal["number", "datetime", "duration", "clock"]
# A column is of ids if so many of its levels, and such a share of them, occur only once.
MIN_IDS, MIN_ID_SHARE = 20, 0.9
MIN_KEPT_ROWS = 5  # Of a level among ids. Rarer ones are pooled.
POOLED = "(other)"
ORIGINS: list[tuple[Any, Origin]] = [
    (dt.date | np.datetime64, "datetime"),
    (dt.timedelta | np.timedelta64, "duration"),
    (dt.time, "clock"),
    (int | float | np.number, "number"),
]
NANOSECONDS = {"us": 1000, "ns": 1}
WORDS = {
    "number": "numbers",
    "boolean": "booleans",
    "date": "dates",
    "datetime": "times",
    "duration": "durations",
    "text": "text",
}


class Cells(NamedTuple):
    """A column for the kernels. With `lookup`, a cell is an index into that."""

    cells: NDArray[Any]
    mask: NDArray[np.bool_] | None = None
    lookup: NDArray[np.float64] | None = None
    unseen: tuple[Category, ...] = ()


@dataclass(frozen=True)
class Feature:
    """One column of a model.

    The kernels see a level as its index, and a time or duration as a count of `unit` since
    1970 (in UTC, if it has a zone) or since zero. They never see an "id": a column of ids
    alone, or with no value at all.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[Category, ...] = ()  # Sorted, or in their given order.
    unit: str = "us"
    zone: str | None = None
    is_whole: bool = False  # Whether its numbers came as integers.
    pools: bool = False  # Whether the last level stands for every value that is not another.
    origin: Origin | None = None  # What its levels were, if not text; or "clock" for durations.

    @property
    def named_categories(self) -> tuple[Category, ...]:
        return self.categories[:-1] if self.pools else self.categories

    @cached_property
    def index_of(self) -> dict[Category | None, float]:
        return {level: index for index, level in enumerate(self.categories)} | {None: np.nan}

    def read(self, raw: Raw, title: str) -> Cells | None:
        """None stands for a column that is all missing."""
        if self.kind in ("category", "ordered"):
            return self._read_levels(as_categories(raw), title)
        if raw.form == "category":
            raw = _as_values(raw, title)
        if _family(raw.form, raw.zone) != _family(self.kind, self.zone):
            is_missing = raw.missing()
            if is_missing.all():
                return None
            raise _mismatch(title, _words(self.kind, self.zone), raw, int(is_missing.argmin()))
        return _read_times(raw, self.unit) if raw.form in TIMES else Cells(raw.cells, raw.mask)

    def _read_levels(self, raw: Raw, title: str) -> Cells:
        levels, new = list(map(as_category, raw.values or ())), len(self.named_categories)
        lookup = np.array([self.index_of.get(level, new) for level in levels], np.float64)
        if self.pools or new not in lookup:
            return Cells(raw.cells, None, lookup)
        indices = np.flatnonzero((lookup == new) & (raw.counts() > 0))
        unseen = tuple(level for index in indices if (level := levels[index]) is not None)
        known = {isinstance(level, str) for level in self.categories}
        for index in indices if len(known) == 1 else ():
            if isinstance(levels[index], str) not in known:
                was = "text" if True in known else "numbers"
                raise _mismatch(title, was, raw, int((raw.cells == index).argmax()))
        return Cells(raw.cells, None, lookup, unseen)


class Reading(NamedTuple):
    """How one column is to be learned."""

    name: str
    title: str
    is_listed: bool | None  # Whether categorical_features has it, or None to go by its type.
    pools_ids: bool
    is_kept: NDArray[np.bool_] | None  # The rows of positive weight, unless that is all.


def learn_feature(raw: Raw, reading: Reading) -> tuple[Feature, Cells | None]:
    name, title, is_listed = reading[:3]
    # CSV readers give an empty column of any kind as floats.
    if raw.form == "empty" or (raw.cells.dtype.kind == "f" and _is_empty(raw)):
        return Feature(name, "id"), None
    if raw.form == "category" and is_listed is False:
        raw = _as_values(raw, title)
    if is_listed or raw.values is not None:
        if is_listed is False and not raw.missing().all():
            raise ValueError(
                f"{title} holds text (row {_example(raw, int(raw.missing().argmin()))}). "
                "Convert it to numbers first, or list it in categorical_features."
            )
        return _learn_levels(as_categories(raw), reading)
    if raw.form not in TIMES:
        kind: Kind = "boolean" if raw.form == "boolean" else "number"
        return Feature(name, kind, is_whole=raw.cells.dtype.kind != "f"), Cells(raw.cells, raw.mask)
    ticks = _ticks_in(raw.cells.dtype)
    is_fine = ticks < 1000 and (raw.cells.view(np.int64)[~raw.missing()] % 1000).any()
    kind = "date" if raw.form == "date" else "datetime" if raw.form == "datetime" else "duration"
    origin: Origin | None = "clock" if raw.is_clock else None
    feature = Feature(name, kind, unit="ns" if is_fine else "us", zone=raw.zone, origin=origin)
    return feature, _read_times(raw, feature.unit)


def _is_empty(raw: Raw) -> bool:
    return not (len(raw.cells) and raw.cells[0] == raw.cells[0]) and bool(raw.missing().all())


def _learn_levels(raw: Raw, reading: Reading) -> tuple[Feature, Cells | None]:
    levels, pools = list(map(as_category, raw.values or ())), False
    if raw.is_ordered:
        known = [level for level in dict.fromkeys(levels) if level is not None]
    else:
        kept = raw.only(reading.is_kept)
        counts = kept.counts()
        known = _sorted_levels(levels, counts > 0)
        if raw.form == "text" and not reading.is_listed:
            refuse_unparsed(known, reading.title)
        n_ids = int(np.count_nonzero(counts == 1))
        pools = reading.pools_ids and n_ids >= max(MIN_IDS, MIN_ID_SHARE * len(known))
        if pools:
            known, other = _sorted_levels(levels, counts >= MIN_KEPT_ROWS), POOLED
            while other in known:
                other += "*"
            if known or kept.missing().any():
                known.append(other)
    if not known:
        return Feature(reading.name, "id"), None
    kind: Kind = "ordered" if raw.is_ordered else "category"
    feature = Feature(reading.name, kind, tuple(known), pools=pools, origin=_origin_of(raw))
    rest = len(known) - 1 if pools else np.nan
    lookup = np.array([feature.index_of.get(level, rest) for level in levels], np.float64)
    return feature, Cells(raw.cells, None, lookup)


def _sorted_levels(levels: list[Category | None], is_wanted: NDArray[np.bool_]) -> list[Category]:
    wanted = {levels[index] for index in np.flatnonzero(is_wanted).tolist()}
    numbers = sorted(level for level in wanted if not isinstance(level, str | None))
    return [*numbers, *sorted(level for level in wanted if isinstance(level, str))]


def _origin_of(raw: Raw) -> Origin | None:
    kinds = set(map(type, raw.values or ())) - {type(None)}
    fitting = (origin for own, origin in ORIGINS if all(issubclass(kind, own) for kind in kinds))
    return "clock" if raw.is_clock else next(fitting, None)


def _as_values(raw: Raw, title: str) -> Raw:
    distinct = read_objects([*(raw.values or ()), None], title)
    mask = None if distinct.mask is None else distinct.mask[raw.cells]
    return distinct._replace(cells=distinct.cells[raw.cells], mask=mask)


def _ticks_in(dtype: np.dtype[Any]) -> int:
    return 1 if np.datetime_data(dtype)[0] in ("ns", "ps", "fs", "as") else 1000


def _read_times(raw: Raw, unit: str) -> Cells:
    ticks, mask = _ticks_in(raw.cells.dtype), raw.missing()
    own_unit = "ns" if ticks == 1 else "us"
    counts = raw.cells.astype(f"{raw.cells.dtype.kind}8[{own_unit}]", copy=False).view(np.int64)
    if mask.any():
        counts = np.where(mask, 0, counts)
    if ticks > NANOSECONDS[unit]:
        most = np.iinfo(np.int64).max // 1000  # Any cut in nanoseconds is nearer than this.
        counts = counts.clip(-most, most) * 1000
    elif ticks < NANOSECONDS[unit]:
        counts, rest = np.divmod(counts, 1000)
        if rest.any():
            return Cells(counts + rest / np.longdouble(1000), mask)
    return Cells(counts, mask if mask.any() else None)


def _family(form: str, zone: str | None) -> tuple[str, bool]:
    return {"boolean": "number", "date": "datetime"}.get(form, form), zone is not None


def _words(form: str, zone: str | None) -> str:
    if form == "datetime":
        return "times with no zone" if zone is None else "times with a zone"
    return WORDS[form]


def _example(raw: Raw, row: int) -> str:
    if raw.values is None:
        return f"{row}: {raw.cells[row]}"
    return f"{row}: {raw.values[raw.cells[row]]!r}"


def _mismatch(title: str, was: str, raw: Raw, row: int) -> ValueError:
    if raw.values is None:
        now = _words(raw.form, raw.zone)
    else:
        now = "numbers" if was == "text" else "text"
        texts = [isinstance(value, str) for value in raw.values]
        if now == "text" and any(texts):
            row = int(np.append(texts, False)[raw.cells].argmax())
    return ValueError(
        f"{title} held {was} in training but holds {now} here (row {_example(raw, row)}). "
        f"Convert it to {was} first."
    )
