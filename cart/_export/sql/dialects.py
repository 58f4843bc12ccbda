"""How each database writes names, literals and the tests of one column."""

import math
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from cart._export.categories import check_distinct, has_text
from cart._input.features import NANOSECONDS, Feature
from cart._input.parsing.categories import group_by_value
from cart._input.raw import TIMES, as_category
from cart._inspect.formatting import timestamp_text
from cart._inspect.splits import Rule

# PostgreSQL's JIT compiler takes about a second for this many leaves, and 44 s for 3,000.
MAX_COMPILED_LEAVES = 200
TIME_ORIGINS = ("datetime", "duration", "clock")  # Categories with these origins are times.


class Dialect:
    """Standard SQL. The tests of a column are never true for a missing value."""

    array = "ARRAY[{}]"
    booleans = "FALSE", "TRUE"
    ignores_case = False  # Whether even quoted names are case-insensitive.
    interval = "INTERVAL '{}' SECOND"
    nan = ""  # The NaN literal, if any. cart treats NaN as missing, but SQL as the largest number.
    nul = "CHR(0)"
    quote = '"'
    rounded_origins: tuple[str | None, ...] = None, "text"  # Of times that may lose nanoseconds.
    text_type = "VARCHAR(4000)"

    def __init__(self) -> None:
        self._categories: dict[str, tuple[str, list[str]]] = {}
        self._holds_numbers: dict[str, bool] = {}

    def column(self, feature: Feature) -> str:
        name = self.quote + feature.name.replace(self.quote, 2 * self.quote) + self.quote
        if feature.origin not in ("text", "period") or feature.categories:
            return name
        # The times may be stored as text, in which "" is missing and 2024-03 is a month.
        text = f"TRIM(CAST({name} AS {self.text_type}))"
        if feature.kind == "date":
            text = f"CASE WHEN {text} LIKE '____-__' THEN {text} || '-01' ELSE {text} END"
        return f"NULLIF({text}, '')"

    def number_column(self, feature: Feature) -> str:
        return self.column(feature)

    def text(self, value: str) -> str:
        return f" || {self.nul} || ".join(map(self.string, value.split("\0")))

    def string(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        if isinstance(value, int):
            return str(int(value))
        if math.isinf(value):
            return f"CAST('{'-' if value < 0 else ''}Infinity' AS DOUBLE PRECISION)"
        # Without an exponent it would be a decimal, which DuckDB rounds to a FLOAT column's type.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def prediction(self, value: float) -> str:
        return self.number(value)

    def literals(self, values: Sequence[Any]) -> list[str]:
        """Write values as one SQL type, which is text if any of them is text."""
        values = list(map(as_category, values))
        if any(isinstance(value, str) for value in values):
            return [self.text(str(value)) for value in values]
        if all(isinstance(value, bool) for value in values):
            return [self.booleans[value] for value in values]
        return list(map(self.number, values))

    def type_checks(self, feature: Feature) -> list[str]:
        """Return CASE arms that raise an error for a value that would be compared wrongly."""
        return []

    def finish(self, expression: str, n_leaves: int) -> str:
        return expression

    def is_missing(self, feature: Feature) -> str:
        column = self.column(feature)
        is_nan = f" OR {column} = {self.nan}" if self._may_be_nan(feature) else ""
        return f"{column} IS NULL{is_nan}"

    def is_present(self, feature: Feature) -> str:
        return f"{self.column(feature)} IS NOT NULL{self._and_not_nan(feature)}"

    def is_among(self, feature: Feature, indices: Sequence[int], negate: bool = False) -> str:
        """Test whether the value is one of the categories with these indices."""
        if feature.pools and len(feature.categories) - 1 in indices:
            # The last category stands for all unnamed values, so list the others instead.
            indices, negate = sorted(set(range(len(feature.categories))) - set(indices)), not negate
        if not indices:
            return self.is_present(feature) if negate else "1 = 0"
        if feature.name not in self._categories:
            self._categories[feature.name] = self.category_operands(feature)
        column, literals = self._categories[feature.name]
        listed = ", ".join(literals[index] for index in indices)
        if negate:
            return f"{column} NOT IN ({listed}){self._and_not_nan(feature)}"
        return f"{column} IN ({listed})"

    def category_operands(self, feature: Feature) -> tuple[str, list[str]]:
        """Return the column and each category, written so that they can be tested for equality."""
        categories = feature.named_categories
        column, literals = self.column(feature), self.literals(categories)
        if feature.origin in TIME_ORIGINS:
            times = [_parse_time(feature, str(category)) for category in categories]
            column = self.time_category_column(times[0][0])
            literals = [self.time_literal(*time) for time in times]
        elif not has_text(feature):
            column = self.number_category_column(feature)
        elif not all(isinstance(own, str) for own in categories):  # Only in formats 1 and 2.
            column = f"CAST({column} AS {self.text_type})"
        check_distinct(feature, literals, "export_sql")
        return column, literals

    def number_category_column(self, feature: Feature) -> str:
        fractions = np.array([own for own in feature.categories if isinstance(own, float)])
        with np.errstate(all="ignore"):
            if (fractions.astype(np.float32) == fractions).all():
                return self.column(feature)
        # 0.1 in a REAL column is not the double 0.1, but it prints as 0.1, and clients read that.
        return f"CAST(CAST({self.column(feature)} AS {self.text_type}) AS DOUBLE PRECISION)"

    def time_category_column(self, feature: Feature) -> str:
        return self.time_column(feature)

    def compare(self, rule: Rule, is_below: bool) -> str:
        """Test whether the value is at most the threshold or, if not `is_below`, above it."""
        feature, sign = rule.feature, "<=" if is_below else ">"
        if feature.kind in TIMES:
            return self.compare_time(rule, sign)
        if feature.kind == "boolean":
            return f"{self.number_column(feature)} = {self.booleans[not is_below]}"
        threshold = rule.float_threshold
        if threshold == -math.inf:
            sign, threshold = "<" if is_below else ">=", -sys.float_info.max
        elif feature.is_whole and abs(threshold) >= 2**52:
            threshold = math.floor(rule.exact_threshold)
        test = f"{self.number_column(feature)} {sign} {self.number(threshold)}"
        return test if is_below else test + self._and_not_nan(feature)

    def compare_time(self, rule: Rule, sign: str) -> str:
        feature = rule.feature
        is_too_fine = feature.unit == "ns" and rule.margin < 2000 and feature.kind == "datetime"
        if is_too_fine and feature.origin in self.rounded_origins:
            raise ValueError(
                f"The tree separates times in column {feature.name!r} that are nanoseconds apart, "
                "which this dialect would round. Round the column to microseconds and refit."
            )
        literal = self.time_literal(feature, _threshold_in_nanoseconds(rule))
        return f"{self.time_column(feature)} {sign} {literal}"

    def time_column(self, feature: Feature) -> str:
        if _is_interval(feature):
            return self.column(feature)
        return f"CAST({self.column(feature)} AS {_time_type(feature)})"

    def time_literal(self, feature: Feature, nanoseconds: int) -> str:
        if _is_interval(feature):
            return self.interval.format(f"{Decimal(f'{nanoseconds // 1000}e-6'):f}")
        offset = "+00:00" if feature.zone else ""
        return f"CAST('{_time_text(feature, nanoseconds)[:-3]}{offset}' AS {_time_type(feature)})"

    def _may_be_nan(self, feature: Feature) -> bool:
        if not feature.named_categories:
            return bool(self.nan) and "number" in (feature.kind, feature.origin)
        if feature.name not in self._holds_numbers:
            types = set(map(type, feature.named_categories))
            self._holds_numbers[feature.name] = str not in types and types != {bool}
        return bool(self.nan) and self._holds_numbers[feature.name]

    def _and_not_nan(self, feature: Feature) -> str:
        return f" AND {self.column(feature)} <> {self.nan}" if self._may_be_nan(feature) else ""


class Postgres(Dialect):
    interval = "INTERVAL '{} seconds'"
    nan = "'NaN'::float8"
    rounded_origins = ("text",)  # Only text can hold nanoseconds in PostgreSQL.
    text_type = "TEXT"

    def string(self, value: str) -> str:
        # In a plain string, the meaning of a backslash depends on a server setting.
        plain = super().string(value)
        return "E" + plain.replace("\\", "\\\\") if "\\" in value else plain

    def number(self, value: float) -> str:
        is_plain = isinstance(value, float) and math.isfinite(value)
        return repr(value) if is_plain else super().number(value)

    def prediction(self, value: float) -> str:
        return f"{value!r}::float8"

    def finish(self, expression: str, n_leaves: int) -> str:
        if n_leaves <= MAX_COMPILED_LEAVES:
            return expression
        # PostgreSQL prepares a VALUES row that has a subquery once, and never JIT-compiles it.
        # The second row stops the planner from replacing the list with its only row.
        rows = f"VALUES ({expression}, 0 IN (SELECT 0)), (NULL, NULL)"
        return f"(SELECT column1 FROM ({rows}) AS without_jit LIMIT 1)"


class DuckDB(Dialect):
    ignores_case = True
    interval = "INTERVAL '{} seconds'"
    nan = "'NaN'::DOUBLE"
    rounded_origins = ()
    text_type = "VARCHAR"

    def compare_time(self, rule: Rule, sign: str) -> str:
        feature, nanoseconds = rule.feature, _threshold_in_nanoseconds(rule)
        in_microseconds = super().compare_time(rule, sign)
        if _is_interval(feature) or abs(nanoseconds) > 2**63 - 10**14:
            return in_microseconds
        # The nanosecond types cover only the years 1677 to 2262. Outside them TRY_CAST is NULL.
        kind = f"{_time_type(feature).replace(' WITH TIME ZONE', 'TZ')}_NS"
        literal = f"{kind} '{_time_text(feature, nanoseconds)}{'+00:00' if feature.zone else ''}'"
        test = f"TRY_CAST({self.column(feature)} AS {kind}) {sign} {literal}"
        return f"COALESCE({test}, {in_microseconds})"

    def time_category_column(self, feature: Feature) -> str:
        if _is_interval(feature):
            return self.column(feature)
        # Categories are truncated to microseconds, but a cast would round nanoseconds.
        text = rf"regexp_replace(CAST({self.column(feature)} AS VARCHAR), '(\.\d{{6}})\d+', '\1')"
        return f"CAST({text} AS {_time_type(feature)})"


class SQLite(Dialect):
    """Any column can hold any type, and times are ISO 8601 text."""

    array = "json_array({})"
    booleans = "0", "1"  # TRUE and FALSE would refer to columns with those names.
    ignores_case = True
    nul = "char(0)"
    quote = "`"  # In double quotes, the name of an absent column would silently be a string.
    rounded_origins = ()
    text_type = "TEXT"

    def number_column(self, feature: Feature) -> str:
        return f"CAST({self.column(feature)} AS NUMERIC)"  # A TEXT column would compare as text.

    number_category_column = number_column

    def number(self, value: float) -> str:
        if isinstance(value, int) and -(2**63) <= value < 2**63:
            return super().number(value)
        value = float(value)
        if math.isinf(value) or (len(repr(value)) <= 15 and Decimal(repr(value)) == value):
            return self.prediction(value)
        # SQLite may read a decimal as a neighbouring float. Scaling by powers of two is exact.
        fraction, exponent = math.frexp(value)
        n_steps, rest = divmod(abs(exponent - 53), 62)
        sign = " * " if exponent > 53 else " / "
        scaling = "".join(f"{sign}{2**power}" for power in [62] * n_steps + [rest])
        return f"/* {value!r} */ CAST({int(fraction * 2**53)} AS REAL){scaling}"

    def prediction(self, value: float) -> str:
        return repr(value).replace("inf", "9e999")

    def compare(self, rule: Rule, is_below: bool) -> str:
        if rule.feature.is_whole and rule.threshold >= 2**63 and rule.margin < 2**12:
            raise ValueError(
                f"SQLite would round the integers above 2**63 in column {rule.feature.name!r}, "
                "which the tree separates. Subtract the column's minimum and refit."
            )
        return super().compare(rule, is_below)

    def category_operands(self, feature: Feature) -> tuple[str, list[str]]:
        column, literals = super().category_operands(feature)
        if feature.origin in TIME_ORIGINS or not has_text(feature):
            return column, literals
        # A stored number matches the category that spells it. The + turns off type conversion.
        for value, (category, *_) in group_by_value(feature.named_categories).items():
            if isinstance(value, int | float) and abs(value) < 2**63:
                literals[int(feature.index_of[category])] += f", {self.number(value)}"
        return f"+{self.column(feature)}", literals

    def type_checks(self, feature: Feature) -> list[str]:
        column = self.column(feature)
        if feature.origin in TIME_ORIGINS and feature.named_categories:
            feature = _parse_time(feature, str(feature.categories[0]))[0]
        if feature.categories and (has_text(feature) or not feature.named_categories):
            return []
        if feature.kind not in TIMES or _is_interval(feature):
            wanted, is_valid = "numbers", f"{self.number_column(feature)} = {column}"
        else:
            wanted = f"times like {_time_text(feature, 0)[:-10]}{'+00:00' if feature.zone else ''}"
            start = "??:??" if feature.origin == "clock" else "????-??-??"
            is_valid = (
                f"{column} GLOB '{start}*' AND {self.time_column(feature)} IS NOT NULL"
                f" AND length({self._offset(feature)}) <= {6 if feature.zone else 0}"
            )
            if not feature.zone:
                is_valid += f" AND substr({column}, {len(start) + 2}) NOT GLOB '*[^0-9:.]*'"
        # An expression has no RAISE, but the error for a bad JSON path quotes the path.
        message = self.text(f"column {feature.name} must hold {wanted} or NULL, not ")
        error = f"json_extract('{{}}', {message} || quote({column}))"
        return [f"WHEN {column} IS NOT NULL AND NOT ({is_valid}) THEN {error}"]

    def time_column(self, feature: Feature, decimals: int = 9) -> str:
        """Rewrite the text as a UTC time with a fixed number of decimals, which sorts correctly."""
        if _is_interval(feature):
            return self.number_column(feature)
        # SQLite's time functions keep only milliseconds, so the decimals bypass them.
        column = self.column(feature)
        function, length = ("time", 8) if feature.origin == "clock" else ("datetime", 19)
        seconds = f"substr({column}, 1, {length})"
        if feature.zone:  # SQLite reads the offset +05:30, but not +0530 or +05.
            offset = self._offset(feature)
            minutes = f"substr(replace({offset}, ':', '') || '00', 4, 2)"
            seconds += f" || rtrim(substr({offset}, 1, 3) || ':' || {minutes}, ':')"
        fraction = f"printf('%.9f', '0' || substr({column}, {length + 1}))"
        return f"({function}({seconds}) || substr({fraction}, 2, {decimals + 1}))"

    def time_category_column(self, feature: Feature) -> str:
        column = self.time_column(feature, decimals=6)
        return column if _is_interval(feature) else f"({column} || '000')"

    def time_literal(self, feature: Feature, nanoseconds: int) -> str:
        if _is_interval(feature):
            return str(nanoseconds // NANOSECONDS[feature.unit])
        return f"'{_time_text(feature, nanoseconds)}'"

    def _offset(self, feature: Feature) -> str:
        return f"ltrim(substr({self.column(feature)}, 20), '.0123456789 ')"


DIALECTS = {"ansi": Dialect, "sqlite": SQLite, "duckdb": DuckDB, "postgres": Postgres}


def _is_interval(feature: Feature) -> bool:
    return feature.kind == "duration" and feature.origin != "clock"


def _time_type(feature: Feature) -> str:
    if feature.origin == "clock":
        return "TIME"
    return "TIMESTAMP WITH TIME ZONE" if feature.zone else "TIMESTAMP"


def _threshold_in_nanoseconds(rule: Rule) -> int:
    return math.floor(rule.exact_threshold * NANOSECONDS[rule.feature.unit])


def _time_text(feature: Feature, nanoseconds: int) -> str:
    text = f"{timestamp_text(nanoseconds // 1000, 'us')}{nanoseconds % 1000:03}"
    return text.partition(" ")[2] if feature.origin == "clock" else text


def _parse_time(feature: Feature, category: str) -> tuple[Feature, int]:
    """Undo `as_category`. Return the column as a column of times, and the time in nanoseconds."""
    if feature.origin == "datetime":
        zone = "UTC" if category.endswith("+00:00") else None
        time = np.datetime64(category.removesuffix("+00:00"), "us")
        return Feature(feature.name, "datetime", zone=zone), 1000 * int(time.astype(np.int64))
    days, _, clock = category.partition("+")[0].rpartition(", ")
    hours, minutes, seconds = clock.split(":")
    n_minutes = (int(days.partition(" ")[0] or 0) * 24 + int(hours)) * 60 + int(minutes)
    nanoseconds = int((60 * n_minutes + Decimal(seconds)) * 10**9)
    return Feature(feature.name, "duration", origin=feature.origin), nanoseconds
