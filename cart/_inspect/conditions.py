"""The values of one column that take a branch or a whole path, and their description in words."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

from cart._input.features import Feature
from cart._inspect.formatting import PrintedThreshold, printable, printed_threshold
from cart._inspect.splits import Rule, Split, Splits

MAX_LIST_CHARACTERS = 48
MAX_CATEGORY_CHARACTERS = 32
MAX_LISTED_ORDERED = 3  # A longer run of ordered categories is written as a range.


@dataclass(frozen=True)
class Condition:
    feature: Feature
    above: Rule | None = None  # The values are above this rule's threshold.
    at_most: Rule | None = None  # The values are at most this rule's threshold.
    categories: frozenset[int] = frozenset()
    is_negated: bool = False  # Whether `categories` lists those that fail, so unseen ones pass.
    seen: tuple[int, ...] = ()  # The categories that took the branch in training.
    takes_missing: bool = False
    by_surrogate: bool = False  # Whether missing values pass only if a surrogate sends them here.
    saw_missing: bool = False

    def __and__(self, later: Self) -> Self:
        """Combine this condition with one on the same column further down the tree."""
        own, other = self.categories, later.categories
        if self.is_negated:
            categories = own | other if later.is_negated else other - own
        else:
            categories = own - other if later.is_negated else own & other
        return replace(
            later,
            above=later.above or self.above,  # The later of two thresholds is the tighter.
            at_most=later.at_most or self.at_most,
            categories=categories,
            is_negated=self.is_negated and later.is_negated,
            takes_missing=self.takes_missing and later.takes_missing,
            by_surrogate=self.by_surrogate or later.by_surrogate,
            saw_missing=self.saw_missing or later.saw_missing,
        )


def rule_condition(rule: Rule, is_left: bool) -> Condition:
    """Return the values that one rule sends this way."""
    if rule.feature.categories:
        return Condition(rule.feature, categories=frozenset(rule.categories(is_left)))
    if is_left != rule.below_left:
        return Condition(rule.feature, above=rule)
    return Condition(rule.feature, at_most=None if rule.threshold == math.inf else rule)


def branch_condition(split: Split, is_left: bool) -> Condition:
    """Return the values of the split's column that go this way, including missing and unseen."""
    rule, by_surrogate = split.rule, bool(split.surrogates)
    condition = replace(
        rule_condition(rule, is_left),
        seen=rule.categories(is_left),
        takes_missing=by_surrogate or is_left == split.missing_left,
        by_surrogate=by_surrogate,
        saw_missing=split.saw_missing,
    )
    if rule.feature.categories and not by_surrogate and is_left == split.unseen_left:
        others = frozenset(rule.categories(not is_left))
        return replace(condition, categories=others, is_negated=True)
    return condition


@dataclass(frozen=True)
class ConditionFormat:
    """Options for writing conditions as text."""

    decimals: int = 2  # The fewest decimals that a threshold is rounded to.
    keeps_zeros: bool = False  # Whether to write 2.50 rather than 2.5.
    is_exact: bool = False  # Whether thresholds are not rounded at all.
    has_symbols: bool = False  # Whether to write ≤ and ≠.
    lists_seen: bool = False  # Whether to list the categories seen and rely on `fallback_note`.
    is_short: bool = False  # Whether long lists of categories are truncated.

    def threshold(self, rule: Rule) -> PrintedThreshold:
        return printed_threshold(rule, self.decimals, self.keeps_zeros, self.is_exact)

    def edge(self, splits: Splits, parent: int, node: int) -> str:
        return self.text(branch_condition(splits[parent], node == parent + 1))

    def text(self, condition: Condition) -> str:
        return " or ".join(self.alternatives(condition))

    def alternatives(self, condition: Condition) -> list[str]:
        """Return the ways to meet a condition. Only the first names the column."""
        name = printable(condition.feature.name)
        describe = self._categories if condition.feature.categories else self._range
        values = describe(name, condition)  # None if any value passes, and empty if none does.
        missing = "missing, by surrogate" if condition.by_surrogate else "missing"
        if values == []:
            return [f"{name} is {missing}"]
        values = values or [f"{name} is not missing"]
        return [*values, missing] if condition.takes_missing and condition.saw_missing else values

    def _range(self, name: str, condition: Condition) -> list[str] | None:
        low, high, at_most = condition.above, condition.at_most, "≤" if self.has_symbols else "<="
        if low and low.threshold == math.inf:
            return []
        if condition.feature.kind == "boolean" and not self.is_exact and (low or high):
            return [] if low and high else [f"{name} is {'true' if low else 'false'}"]
        if high:
            start = f"{self.threshold(low).text} < " if low else ""
            return [f"{start}{name} {at_most} {self.threshold(high).text}"]
        return [f"{name} > {self.threshold(low).text}"] if low else None

    def _categories(self, name: str, condition: Condition) -> list[str] | None:
        feature, listed, seen = condition.feature, condition.categories, condition.seen
        if not condition.is_negated:
            return [self._list(name, feature, sorted(listed))] if listed else []
        if not listed:
            return None
        if self.lists_seen and (feature.kind == "ordered" or len(seen) <= max(len(listed), 3)):
            return [self._list(name, feature, sorted(seen))] if seen else []
        if 0 < len(feature.categories) - len(listed) < len(listed) - 1:
            others = [index for index in range(len(feature.categories)) if index not in listed]
            return [self._list(name, feature, others), "unseen"]
        return [self._list(name, feature, sorted(listed), negate=True)]

    def _list(self, name: str, feature: Feature, indices: list[int], negate: bool = False) -> str:
        first, last = self._category(feature, indices[0]), self._category(feature, indices[-1])
        if len(indices) == 1:
            return f"{name} {('≠' if self.has_symbols else '!=') if negate else '='} {first}"
        is_run = feature.kind == "ordered" and indices[-1] - indices[0] < len(indices)
        if is_run and len(indices) > MAX_LISTED_ORDERED:
            words = [f"{first} ... {last}"]
        else:
            words, length = [], 0
            for index in indices:
                word, n_unlisted = self._category(feature, index), len(indices) - len(words)
                length += len(word) + 2
                if self.is_short and words and length > MAX_LIST_CHARACTERS and n_unlisted > 1:
                    words.append(f"+{n_unlisted:,} more")
                    break
                words.append(word)
        return f"{name} {'not in' if negate else 'in'} {{{', '.join(words)}}}"

    def _category(self, feature: Feature, index: int) -> str:
        category = feature.categories[index]
        text = printable(category)
        if self.is_short and len(text) > MAX_CATEGORY_CHARACTERS:
            text = text[: MAX_CATEGORY_CHARACTERS - 1] + "…"
        is_unclear = text in ("", "missing", "unseen") or text != text.strip()
        if isinstance(category, str) and not isinstance(feature.categories[0], str):
            # An old model may have both 0 and "0". The pooled category is not a real value.
            is_unclear = not (feature.pools and index == len(feature.categories) - 1)
        return f'"{text}"' if is_unclear or ", " in text or " or " in text else text


def fallback_note(splits: Splits) -> str:
    # After the surrogates, a missing value follows most of the rows that had a value.
    way = "surrogates, then the majority" if splits.has_surrogates else "the heavier branch"
    return f"Missing values and categories that no branch names follow {way}."


def wrap(condition: str, width: int) -> list[str]:
    """Break into lines of about `width` characters, never inside a name or a category."""
    first, *parts = re.split(r"(?<=,) | (?=or |[{≤≠]|[<!]?= |> )", condition)
    lines = [first]
    for part in parts:
        if len(lines[-1]) + len(part) >= width:
            lines.append(part)
        else:
            lines[-1] += f" {part}"
    return lines
