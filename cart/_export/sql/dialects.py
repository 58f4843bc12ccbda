"""How each database spells names, literals and the tests of one column."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from cart._input.features import Feature
from cart._input.raw import TIMES, as_category
from cart._inspect.formatting import PER_SECOND, clock_text
from cart._inspect.splits import Rule


class SpelledLevels(NamedTuple):
    column: str
    literals: list[str]
    are_numbers: bool


class Dialect:
    """Standard SQL."""

    array = "ARRAY[{}]"
    nan = ""  # Where a float may be NaN, which is a gap to cart but compares above all numbers.
    nul = "CHR(0)"
    quote = '"'
    text_type = "VARCHAR(4000)"
    interval = "INTERVAL '{}' SECOND"
    zoned = "TIMESTAMP"
    ignores_case = False  # Of quoted names.

    def __init__(self) -> None:
        self._levels: dict[str, SpelledLevels] = {}

    def name(self, feature: Feature) -> str:
        return self.quote + feature.name.replace(self.quote, 2 * self.quote) + self.quote

    def text(self, value: str) -> str:
        return f" || {self.nul} || ".join(map(self.string, value.split("\0")))

    def string(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def double(self, value: float) -> str:
        # Without an exponent it would be a decimal, which DuckDB rounds to a FLOAT column's type.
        if math.isinf(value):
            return f"CAST('{'-' * (value < 0)}Infinity' AS DOUBLE PRECISION)"
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def exact(self, value: float) -> str:
        """A number that columns are compared with."""
        return self.double(value)

    def result(self, value: float) -> str:
        return self.double(value)

    def literals(self, values: Sequence[Any]) -> list[str]:
        """All of one SQL type, which is text if they differ."""
        values = list(map(as_category, values))
        kind = _kind_of(values)
        if kind is str:
            return [self.text(str(value)) for value in values]
        if kind is bool:
            return [str(value).upper() for value in values]
        return [self.exact(v) if isinstance(v, float) else str(int(v)) for v in values]

    def is_missing(self, feature: Feature) -> str:
        name = self.name(feature)
        return f"{name} IS NULL" + f" OR {name} = {self.nan}" * self._may_be_nan(feature)

    def is_among(self, feature: Feature, indices: Sequence[int], is_negated: bool = False) -> str:
        """Never true of a gap."""
        if feature.pools and len(feature.categories) - 1 in indices:
            indices = sorted(set(range(len(feature.categories))) - set(indices))
            is_negated = not is_negated
        if not indices:
            is_present = f"{self.name(feature)} IS NOT NULL{self._and_not_nan(feature)}"
            return is_present if is_negated else "1 = 0"
        name, literals, _ = self._spelled(feature)
        listed = ", ".join(literals[index] for index in indices)
        if is_negated:
            return f"{name} NOT IN ({listed}){self._and_not_nan(feature)}"
        return f"{name} IN ({listed})"

    def compare(self, rule: Rule, is_below: bool) -> str:
        """Never true of a gap."""
        feature, signs = rule.feature, (">", "<=")
        name = self.name(feature)
        if feature.kind == "boolean":
            return f"{name} = {'FALSE' if is_below else 'TRUE'}"
        if feature.kind in TIMES:
            name, cut = self.time_operands(feature, math.floor(rule.exact_threshold))
        elif rule.threshold == -math.inf:
            signs, cut = (">=", "<"), self.exact(-sys.float_info.max)
        elif feature.is_whole and abs(rule.threshold) >= 2**52:
            cut = str(math.floor(rule.exact_threshold))
        else:
            cut = self.exact(rule.float_threshold)
        return f"{name} {signs[is_below]} {cut}" + ("" if is_below else self._and_not_nan(feature))

    def time_operands(self, feature: Feature, count: int) -> tuple[str, str]:
        """The column and a count of its unit, in forms that compare as they do."""
        name = self.name(feature)
        if feature.kind == "date":
            return name, f"DATE '{_day(feature, count)}'"
        microseconds = count // (PER_SECOND[feature.unit] // PER_SECOND["us"])
        if feature.origin == "clock":
            return name, f"TIME '{clock_text(microseconds, 'us').partition(' ')[2]}'"
        if feature.kind == "duration":
            return name, self.interval.format(f"{Decimal(f'{microseconds}e-6'):f}")
        if feature.zone is None:
            return name, f"TIMESTAMP '{clock_text(microseconds, 'us')}'"
        return name, f"{self.zoned} '{clock_text(microseconds, 'us')}+00:00'"

    def time_level(self, feature: Feature, count: int) -> tuple[str, str]:
        """Likewise, to be tested for equality."""
        return self.time_operands(feature, count)

    def _spelled(self, feature: Feature) -> SpelledLevels:
        if feature.name not in self._levels:
            self._levels[feature.name] = self._spell(feature)
        return self._levels[feature.name]

    def _spell(self, feature: Feature) -> SpelledLevels:
        column, levels = self.name(feature), feature.named_categories
        if not levels:
            return SpelledLevels(column, [], feature.origin == "number")
        if feature.origin in ("datetime", "duration", "clock"):
            pairs = [self.time_level(*_as_time(feature, str(level))) for level in levels]
            return SpelledLevels(pairs[0][0], [literal for _, literal in pairs], False)
        kind = _kind_of(levels)
        if kind is str and not all(isinstance(level, str) for level in levels):
            column = f"CAST({column} AS {self.text_type})"
        return SpelledLevels(column, self.literals(levels), kind is float)

    def _may_be_nan(self, feature: Feature) -> bool:
        is_number = (
            self._spelled(feature).are_numbers if feature.categories else feature.kind == "number"
        )
        return bool(self.nan) and is_number

    def _and_not_nan(self, feature: Feature) -> str:
        return f" AND {self.name(feature)} <> {self.nan}" * self._may_be_nan(feature)


class Postgres(Dialect):
    nan = "'NaN'::float8"
    text_type = "TEXT"
    interval = "INTERVAL '{} seconds'"
    zoned = "TIMESTAMPTZ"

    def string(self, value: str) -> str:
        # In a plain string, what a backslash means depends on a setting of the server.
        plain = super().string(value)
        return "E" + plain.replace("\\", "\\\\") if "\\" in value else plain

    def double(self, value: float) -> str:
        return repr(value) if math.isfinite(value) else super().double(value)

    def result(self, value: float) -> str:
        return f"{value!r}::float8"


class DuckDB(Dialect):
    ignores_case = True
    nan = "'NaN'::DOUBLE"
    text_type = "VARCHAR"
    interval = "INTERVAL '{} seconds'"
    zoned = "TIMESTAMPTZ"

    def time_operands(self, feature: Feature, count: int) -> tuple[str, str]:
        if (feature.kind, feature.unit, feature.zone) == ("datetime", "ns", None):
            return self.name(feature), f"TIMESTAMP_NS '{clock_text(count, 'ns')}'"
        return super().time_operands(feature, count)


class SQLite(Dialect):
    array = "json_array({})"
    ignores_case = True
    nul = "char(0)"
    quote = "`"  # In double quotes, the name of an absent column would silently be a string.
    text_type = "TEXT"

    def double(self, value: float) -> str:
        return repr(value).replace("inf", "9e999")

    def exact(self, value: float) -> str:
        # SQLite may read a decimal as a neighbouring float. Scaling by powers of two is exact.
        if math.isinf(value) or (len(repr(value)) <= 15 and Decimal(repr(value)) == value):
            return self.double(value)
        fraction, exponent = math.frexp(value)
        n_whole, rest = divmod(abs(exponent - 53), 62)
        sign = " * " if exponent > 53 else " / "
        scaling = "".join(f"{sign}{2**power}" for power in [62] * n_whole + [rest])
        return f"/* {value!r} */ CAST({int(fraction * 2**53)} AS REAL){scaling}"

    def time_operands(self, feature: Feature, count: int) -> tuple[str, str]:
        # Times are ISO 8601 text, and are compared as text because julianday keeps only
        # milliseconds. The cut has ten decimals, so that an equal time sorts before it whatever
        # its own number of decimals, and with or without an offset after them.
        name = self.name(feature)
        if feature.kind == "duration" and feature.origin != "clock":
            return name, str(count)
        if feature.kind == "date":
            return f"date({name})", f"'{_day(feature, count)}'"
        cut = f"'{clock_text(count, feature.unit):0<30}'"
        if feature.origin == "clock":
            return name, "'" + cut.partition(" ")[2]
        if feature.zone is None:
            return f"replace({name}, 'T', ' ')", cut
        tail = f"substr({name}, 20)"
        in_utc = f"datetime(substr({name}, 1, 19) || ltrim({tail}, '.0123456789'))"
        return f"{in_utc} || rtrim({tail}, 'Z')", cut

    def time_level(self, feature: Feature, count: int) -> tuple[str, str]:
        if feature.kind == "duration" and feature.origin != "clock":
            return self.time_operands(feature, count)
        # One time has many spellings. SQLite reads them to the millisecond.
        text = clock_text(count, "us")
        text = text.partition(" ")[2] if feature.origin == "clock" else text
        return f"julianday({self.name(feature)})", f"julianday('{text}')"


def _kind_of(values: Sequence[Any]) -> type:
    kinds = set(map(type, values))
    return str if str in kinds else bool if kinds == {bool} else float


def _day(feature: Feature, count: int) -> str:
    return clock_text(count, feature.unit).partition(" ")[0]


def _as_time(feature: Feature, level: str) -> tuple[Feature, int]:
    """A level as `as_category` spelled it: the column as one of times, and its microseconds."""
    if feature.origin == "datetime":
        instant, is_zoned = level.removesuffix("+00:00"), level.endswith("+00:00")
        column = Feature(feature.name, "datetime", zone="UTC" if is_zoned else None)
        return column, int(np.datetime64(instant).astype("M8[us]").astype(np.int64))
    days, _, clock = level.partition("+")[0].rpartition(", ")
    hours, minutes, seconds = clock.split(":")
    whole = (int(days.partition(" ")[0] or 0) * 24 + int(hours)) * 3600 + int(minutes) * 60
    count = whole * PER_SECOND["us"] + round(float(seconds) * PER_SECOND["us"])
    return Feature(feature.name, "duration", origin=feature.origin), count


DIALECTS = {"ansi": Dialect, "sqlite": SQLite, "duckdb": DuckDB, "postgres": Postgres}
