"""The decision path of each row, in words."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from cart._estimators.base import BaseTree
from cart._inspect.columns import read_columns
from cart._inspect.conditions import Condition, ConditionFormat, branch_condition, rule_condition
from cart._inspect.formatting import printable
from cart._inspect.node_values import NodeValues
from cart._inspect.splits import Splits
from cart._utils.pickling import Public


@dataclass(frozen=True)
class Step(metaclass=Public):
    """One split on a row's path to its leaf.

    Attributes
    ----------
    node : int
    feature : str
        The name of the split's column.
    value : object
        The row's value there, or None if it is missing. Times are NumPy's, in UTC if zoned,
        unless they were given as text or Periods.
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


def explain(model: BaseTree, X: Any) -> list[list[Step]]:
    """Return for each row a `Step` for each split between the root and its leaf.

    Parameters
    ----------
    model : fitted estimator
    X : table

    Returns
    -------
    list of list of Step

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeRegressor().fit([[1], [2]], [10, 20])
    >>> cart.explain(model, [[7]])
    [[Step(node=0, feature='x0', value=7, condition='x0 > 1.5', before=15.0, after=20.0)]]
    """
    splits, nodes = Splits(model), NodeValues(model)
    columns, split_at = read_columns(splits, X, splits.used_features), cache(splits.__getitem__)

    @cache
    def branch(node: int, rank: int, is_left: bool) -> tuple[Condition, str, Any]:
        """Return the condition of a split's rule, its text, and the threshold in that text."""
        split, rounded = split_at(node), ConditionFormat()
        rule = split.surrogates[rank - 1] if rank else split.rule
        condition = rule_condition(rule, is_left) if rank else branch_condition(split, is_left)
        if split.surrogates:
            condition = replace(condition, takes_missing=False)
        threshold = None if rule.feature.categories else rounded.threshold(rule).value
        return condition, rounded.text(condition), threshold

    def reason(node: int, is_left: bool, row: int) -> str:
        split = split_at(node)
        state = "missing" if columns[split.rule.column].is_missing[row] else "unseen here"
        cause = f"{printable(split.rule.feature.name)} is {state}"
        for rank, rule in enumerate((split.rule, *split.surrogates)):
            if columns[rule.column].is_missing[row]:
                continue
            condition, text, threshold = branch(node, rank, is_left)
            code = columns[rule.column].exact_code(row)
            if threshold is None and (code in condition.categories) == condition.is_negated:
                continue
            if threshold is not None and (code <= threshold) != (is_left == rule.below_left):
                # The value lies between the exact threshold and the rounded one.
                text = ConditionFormat(is_exact=True).text(condition)
            return f"{cause}, and {text}" if rank else text
        return cause

    def outcome(node: int) -> Any:
        return nodes.by_label(nodes.rates[node]) if nodes.labels else nodes.prediction(node)

    paths = []
    for row, leaf in enumerate(model.apply(X).tolist()):
        node, steps = 0, []
        while node != leaf:
            is_left = leaf < splits.rights[node]
            rule, child = split_at(node).rule, splits.child(node, is_left)
            value, why = columns[rule.column].value(row), reason(node, is_left, row)
            steps.append(Step(node, rule.feature.name, value, why, outcome(node), outcome(child)))
            node = child
        paths.append(steps)
    return paths
