"""The tree as a table with a row for each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._estimators.base import BaseTree
from cart._inspect.conditions import Condition, ConditionFormat, branch_condition
from cart._inspect.node_values import NodeValues, per_output, read_y
from cart._inspect.splits import Splits
from cart._model.class_table import Floats
from cart._utils.pickling import Public


@dataclass(frozen=True)
class Segment(metaclass=Public):
    """One leaf. With several outputs, `prediction` and `rates` are tuples.

    Attributes
    ----------
    leaf : int
        The node, as `apply` gives it.
    rule : str
        The conditions that a row must meet, one for each column.
    rows : int
    share : float
        The fraction of all rows that reach the leaf.
    prediction : label or float
        The result of `predict`. For regression with `y` given, the mean of `y` in the leaf.
    rates : dict or None
        The proportion of each class, without class weights or priors. None for regression.
    """

    leaf: int
    rule: str
    rows: int
    share: float
    prediction: Any
    rates: Any


def segments(model: BaseTree, X: Any = None, y: Any = None) -> list[Segment]:
    """Return a `Segment` for each leaf, from left to right. `pandas.DataFrame` takes the list.

    Parameters
    ----------
    model : fitted estimator
    X : table, optional
        Count these rows, not those of training.
    y : array-like, optional
        Take rates and means from these targets. They are NaN where no row arrives.

    Returns
    -------
    list of Segment

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeRegressor().fit([[1], [2], [2]], [10, 20, 30])
    >>> [(leaf.rule, leaf.rows, leaf.prediction) for leaf in cart.segments(model)]
    [('x0 <= 1.5', 1, 10.0), ('x0 > 1.5', 2, 25.0)]
    """
    splits, nodes = Splits(model), NodeValues(model)
    if X is None and y is not None:
        raise ValueError("segments needs X to go with y.")
    rows, total, means = nodes.rows, nodes.rows[0], None
    if X is not None:
        leaves, y = model._call_aligned("apply", X, y)
        counts, total = np.bincount(leaves, minlength=len(rows)), len(leaves)
        rows = counts.tolist()
        means = None if y is None else _leaf_means(nodes, leaves, counts, y)
    result = []
    for leaf, rule in _rules(splits):
        prediction, rates = nodes.prediction(leaf), None
        if nodes.labels:
            rates = nodes.by_label(nodes.rates[leaf] if means is None else means[leaf])
        elif means is not None:
            prediction = per_output(means[leaf, :, 0].tolist())
        result.append(Segment(leaf, rule, rows[leaf], rows[leaf] / (total or 1), prediction, rates))
    return result


def _rules(splits: Splits) -> Iterator[tuple[int, str]]:
    formatter = ConditionFormat()
    # For each column on the path to a node: its combined condition and the alternatives in words.
    stack: list[tuple[int, dict[int, tuple[Condition, list[str]]]]] = [(0, {})]
    while stack:
        node, path = stack.pop()
        if splits.is_leaf(node):
            parts = []
            for _, alternatives in path.values():
                text = " or ".join(alternatives)
                parts.append(f"({text})" if len(alternatives) > 1 and len(path) > 1 else text)
            yield node, " and ".join(parts) or "all rows"
            continue
        split = splits[node]
        for is_left in (False, True):
            condition, column = branch_condition(split, is_left), split.rule.column
            if column in path:
                condition = path[column][0] & condition
            merged = path | {column: (condition, formatter.alternatives(condition))}
            stack.append((splits.child(node, is_left), merged))


def _leaf_means(
    nodes: NodeValues, leaves: NDArray[np.intp], counts: NDArray[np.intp], y: Any
) -> Floats:
    tree, targets = nodes.tree, read_y(nodes, y, len(leaves))
    means = np.zeros((tree.node_count, tree.n_outputs, tree.max_n_classes))
    outputs = np.arange(tree.n_outputs)
    if nodes.labels:
        np.add.at(means, (leaves[:, None], outputs, targets), 1)
        means /= counts.clip(1)[:, None, None]
    else:
        # Divide first, so that no sum overflows.
        np.add.at(means[:, :, 0], (leaves[:, None], outputs), targets / counts[leaves, None])
    means[counts == 0] = np.nan
    return means
