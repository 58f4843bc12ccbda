"""The way that each row takes through the tree."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from cart._inspect.columns import Columns
from cart._inspect.conditions import Condition, ConditionFormat, branch_condition, rule_condition
from cart._inspect.formatting import printable
from cart._inspect.node_values import NodeValues
from cart._inspect.splits import Rule, Splits


@dataclass(frozen=True)
class Step:
    """One split on a row's way to its leaf.

    Attributes
    ----------
    node : int
    feature : str
        The name of the split's column.
    value : object
        The row's value there, or None if it is missing. Times are NumPy's, in UTC if zoned.
    condition : str
        Why the row went the way it did.
    before, after : float or dict
        The mean, or the rates by label, at the node and at the child that the row went to.
        Tuples of those if there are several outputs.
    """

    node: int
    feature: str
    value: Any
    condition: str
    before: Any
    after: Any


def explain(model: Any, X: Any) -> list[list[Step]]:
    """Return for each row a `Step` for each split between the root and its leaf.

    Parameters
    ----------
    model : fitted estimator
    X : table

    Returns
    -------
    list of list of Step
    """
    splits, node_values = Splits(model), NodeValues(model)
    reasons, leaves = Reasons(splits, Columns(splits, X)), model.apply(X).tolist()

    def outcome(node: int) -> Any:
        return (
            node_values.by_label(node_values.rates[node])
            if node_values.labels
            else node_values.prediction(node)
        )

    paths = []
    for row, leaf in enumerate(leaves):
        node, steps = 0, []
        while node != leaf:
            is_left = leaf < splits.rights[node]
            rule, child = reasons.split(node).rule, splits.child(node, is_left)
            value, reason = reasons.columns[rule.column].value(row), reasons.why(node, is_left, row)
            steps.append(
                Step(node, rule.feature.name, value, reason, outcome(node), outcome(child))
            )
            node = child
        paths.append(steps)
    return paths


def _exact(code: Any) -> Any:
    """As a Python number, which a long double is not."""
    if isinstance(code, np.longdouble):
        return Fraction(*code.as_integer_ratio()) if np.isfinite(code) else float(code)
    return code.item()


class Reasons:
    """Finds the rule that placed a row. The side is known from the row's leaf."""

    def __init__(self, splits: Splits, columns: Columns) -> None:
        self.columns, self.split = columns, cache(splits.__getitem__)
        self._branch = cache(self._find_branch)

    def why(self, node: int, is_left: bool, row: int) -> str:
        split = self.split(node)
        is_missing = self.columns[split.rule.column].is_missing[row]
        lack = (
            f"{printable(split.rule.feature.name)} is {'missing' if is_missing else 'unseen here'}"
        )
        for rank, rule in enumerate((split.rule, *split.surrogates)):
            column = self.columns[rule.column]
            if column.is_missing[row]:
                continue
            condition, text, cut = self._branch(node, rank, is_left)
            code = _exact(column.codes[row])
            if rule.feature.categories and (code in condition.categories) == condition.is_open:
                continue
            if not rule.feature.categories and (code <= cut) != (is_left == rule.below_left):
                # The value lies between the true cut and the rounded one.
                text = ConditionFormat(is_exact=True).phrase(condition)
            return f"{lack}, and {text}" if rank else text
        return lack

    def _find_branch(self, node: int, rank: int, is_left: bool) -> tuple[Condition, str, Any]:
        split, condition_format = self.split(node), ConditionFormat()
        rule: Rule = split.surrogates[rank - 1] if rank else split.rule
        condition = rule_condition(rule, is_left) if rank else branch_condition(split, is_left)
        if split.surrogates:
            condition = replace(condition, takes_missing=False)
        cut = None if rule.feature.categories else condition_format.cut(rule).value
        return condition, condition_format.phrase(condition), cut
