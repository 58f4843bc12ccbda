"""The values of one column that take a branch, or a whole path, and how people are told them."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

from cart._input.features import Feature
from cart._input.raw import Category
from cart._inspect.formatting import Numeral, printable, shown_cut
from cart._inspect.splits import Rule, Split, Splits

MAX_LISTED_CHARACTERS = 48
MAX_LEVEL_CHARACTERS = 32
MAX_LISTED_ORDERED = 3


@dataclass(frozen=True)
class Condition:
    feature: Feature
    above: Rule | None = None  # Values are above this rule's cut,
    at_most: Rule | None = None  # and not above this one's.
    categories: frozenset[int] = frozenset()  # Those that pass, or if `is_open` those that do not.
    is_open: bool = False
    seen: tuple[int, ...] = ()  # The levels that took the branch in training.
    takes_missing: bool = False
    by_surrogate: bool = False  # Gaps pass only if a surrogate agrees.
    saw_missing: bool = False

    def __and__(self, later: Self) -> Self:
        """Both this condition and one on the same column further down the tree."""
        if self.is_open:
            levels = (
                self.categories | later.categories
                if later.is_open
                else later.categories - self.categories
            )
        else:
            levels = (
                self.categories - later.categories
                if later.is_open
                else self.categories & later.categories
            )
        lows = [rule for rule in (self.above, later.above) if rule]
        highs = [rule for rule in (self.at_most, later.at_most) if rule]
        return replace(
            later,
            above=max(lows, key=lambda rule: rule.exact_threshold, default=None),
            at_most=min(highs, key=lambda rule: rule.exact_threshold, default=None),
            categories=levels,
            is_open=self.is_open and later.is_open,
            takes_missing=self.takes_missing and later.takes_missing,
            by_surrogate=self.by_surrogate or later.by_surrogate,
            saw_missing=self.saw_missing or later.saw_missing,
        )


def rule_condition(rule: Rule, is_left: bool) -> Condition:
    """The values that a rule itself sends one way."""
    if rule.feature.categories:
        return Condition(rule.feature, categories=frozenset(rule.categories(is_left)))
    if is_left != rule.below_left:
        return Condition(rule.feature, above=rule)
    return Condition(rule.feature, at_most=None if rule.threshold == math.inf else rule)


def branch_condition(split: Split, is_left: bool) -> Condition:
    """The values of the split's own column that go one way."""
    rule, by_surrogate = split.rule, bool(split.surrogates)
    condition = replace(
        rule_condition(rule, is_left),
        seen=rule.categories(is_left),
        takes_missing=by_surrogate or is_left == split.missing_left,
        by_surrogate=by_surrogate,
        saw_missing=split.saw_missing,
    )
    if rule.feature.categories and not by_surrogate and is_left == split.unseen_left:
        return replace(condition, categories=frozenset(rule.categories(not is_left)), is_open=True)
    return condition


@dataclass(frozen=True)
class ConditionFormat:
    """A way to put conditions in words."""

    decimals: int = 2  # The fewest that a cut is rounded to.
    keeps_zeros: bool = False
    is_exact: bool = False  # Cuts are not rounded at all.
    has_symbols: bool = False
    # Levels are named as training saw them at the node, for views that carry `FALLBACK_NOTE`.
    is_plain: bool = False
    is_short: bool = False  # Long lists of levels are cut.

    def cut(self, rule: Rule) -> Numeral:
        return shown_cut(rule, self.decimals, self.keeps_zeros, self.is_exact)

    def edge(self, splits: Splits, parent: int, node: int) -> str:
        return self.phrase(branch_condition(splits[parent], node == parent + 1))

    def phrase(self, condition: Condition) -> str:
        return " or ".join(self.choices(condition))

    def choices(self, condition: Condition) -> list[str]:
        """The ways to meet a condition. Only the first names the column."""
        name = printable(condition.feature.name)
        has_levels = bool(condition.feature.categories)
        values = self._categories(name, condition) if has_levels else self._range(name, condition)
        gaps = "missing, by surrogate" if condition.by_surrogate else "missing"
        says_missing = condition.takes_missing and condition.saw_missing
        if values is None:
            return [f"{name} is not missing", *[gaps] * says_missing]
        return [*values, *[gaps] * says_missing] if values else [f"{name} is {gaps}"]

    def _range(self, name: str, condition: Condition) -> list[str] | None:
        """None if any value will do, and empty if none will."""
        low, high, at_most = condition.above, condition.at_most, "≤" if self.has_symbols else "<="
        if low and low.threshold == math.inf:
            return []
        if condition.feature.kind == "boolean" and not self.is_exact and (low or high):
            return [] if low and high else [f"{name} is {'true' if low else 'false'}"]
        if low and high:
            return [f"{self.cut(low).text} < {name} {at_most} {self.cut(high).text}"]
        if high:
            return [f"{name} {at_most} {self.cut(high).text}"]
        return [f"{name} > {self.cut(low).text}"] if low else None

    def _categories(self, name: str, condition: Condition) -> list[str] | None:
        feature, levels = condition.feature, condition.categories
        if not condition.is_open:
            return [self._listing(name, feature, sorted(levels))] if levels else []
        if not levels:
            return None
        is_ordered = feature.kind == "ordered"
        if self.is_plain and (is_ordered or len(condition.seen) <= max(len(levels), 3)):
            return [self._listing(name, feature, sorted(condition.seen))] if condition.seen else []
        if 0 < len(feature.categories) - len(levels) < len(levels) - 1:
            others = [index for index in range(len(feature.categories)) if index not in levels]
            return [self._listing(name, feature, others), "unseen"]
        return [self._listing(name, feature, sorted(levels), is_negated=True)]

    def _listing(
        self, name: str, feature: Feature, indices: list[int], is_negated: bool = False
    ) -> str:
        first, last = (self._level(feature.categories[indices[end]]) for end in (0, -1))
        if len(indices) == 1:
            return f"{name} {('≠' if self.has_symbols else '!=') if is_negated else '='} {first}"
        is_run = feature.kind == "ordered" and indices[-1] - indices[0] < len(indices)
        if is_run and len(indices) > MAX_LISTED_ORDERED:
            words = [f"{first} ... {last}"]
        else:
            words, length = [], 0
            for index in indices:
                word = self._level(feature.categories[index])
                length += len(word) + 2
                n_left = len(indices) - len(words)
                if self.is_short and words and length > MAX_LISTED_CHARACTERS and n_left > 1:
                    words.append(f"+{n_left:,} more")
                    break
                words.append(word)
        return f"{name} {'not in' if is_negated else 'in'} {{{', '.join(words)}}}"

    def _level(self, level: Category) -> str:
        text = printable(level)
        if self.is_short and len(text) > MAX_LEVEL_CHARACTERS:
            text = text[: MAX_LEVEL_CHARACTERS - 1] + "…"
        is_unclear = text in ("", "missing", "unseen") or text != text.strip()
        return f'"{text}"' if is_unclear or ", " in text or " or " in text else text


FALLBACK_NOTE = "Missing values and levels that no branch names follow {}."


def fallback_note(splits: Splits) -> str:
    # After surrogates, a gap follows the majority of the rows that had the column.
    has_surrogates = len(splits.tree._side_tables["surrogates"])
    way = "surrogates, then the majority" if has_surrogates else "the heavier branch"
    return FALLBACK_NOTE.format(way)


def wrap(phrase: str, width: int) -> list[str]:
    """In lines of about `width`, broken only between a name, its levels and its alternatives."""
    lines = [""]
    for part in re.split(r"(?<=,) | (?=or |[{≤≠]|[<!]?= |> )", phrase):
        if lines[-1] and len(lines[-1]) + len(part) >= width:
            lines.append(part)
        else:
            lines[-1] += " " * bool(lines[-1]) + part
    return lines
