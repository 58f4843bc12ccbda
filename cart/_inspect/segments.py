"""The tree as a table with a row for each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._inspect.conditions import Condition, ConditionFormat, branch_condition
from cart._inspect.node_values import NodeValues, one_or_all, read_outcomes
from cart._inspect.splits import Splits
from cart._model.tree import Floats


@dataclass(frozen=True)
class Segment:
    """One leaf. With several outputs, `prediction` and `rates` are tuples.

    Attributes
    ----------
    leaf : int
        The node, as `apply` gives it.
    rule : str
        What a row must meet, with one condition a column.
    rows : int
    share : float
        Of all rows.
    prediction : label or float
        What `predict` gives; but for regression with `y` given, the mean of `y` in the leaf.
    rates : dict or None
        The share of each label, without class weights or priors. None for regression.
    """

    leaf: int
    rule: str
    rows: int
    share: float
    prediction: Any
    rates: Any


def segments(model: Any, X: Any = None, y: Any = None) -> list[Segment]:
    """Return a `Segment` for each leaf, from left to right. `pandas.DataFrame` takes the list.

    Parameters
    ----------
    model : fitted estimator
    X : table, optional
        Count these rows, not those of training.
    y : array-like, optional
        Take rates and means from these outcomes of `X`. They are NaN where no row arrives.

    Returns
    -------
    list of Segment
    """
    splits, node_values = Splits(model), NodeValues(model)
    if X is None and y is not None:
        raise ValueError("segments needs X to go with y.")
    rows, means = node_values.rows, None
    rates = node_values.rates if node_values.labels else None
    total = rows[0]
    if X is not None:
        leaves, y = model._beside("apply", X, y)
        counts, total = np.bincount(leaves, minlength=len(rows)), len(leaves)
        rows = counts.tolist()
        if y is not None and node_values.labels:
            rates = _mean_outcomes(node_values, leaves, counts, y)
        elif y is not None:
            means = _mean_outcomes(node_values, leaves, counts, y)[:, :, 0]
    return [
        Segment(
            leaf,
            rule,
            rows[leaf],
            rows[leaf] / (total or 1),
            node_values.prediction(leaf) if means is None else one_or_all(means[leaf].tolist()),
            None if rates is None else node_values.by_label(rates[leaf]),
        )
        for leaf, rule in _rules(splits)
    ]


def _rules(splits: Splits) -> Iterator[tuple[int, str]]:
    condition_format = ConditionFormat()
    # For each column on the way to a node: its merged condition, and the ways to meet that.
    stack: list[tuple[int, dict[int, tuple[Condition, list[str]]]]] = [(0, {})]
    while stack:
        node, path = stack.pop()
        if splits.is_leaf(node):
            parts = [
                f"({' or '.join(ways)})" if len(ways) > 1 and len(path) > 1 else " or ".join(ways)
                for _, ways in path.values()
            ]
            yield node, " and ".join(parts) or "all rows"
            continue
        split = splits[node]
        for is_left in (False, True):
            condition, column = branch_condition(split, is_left), split.rule.column
            if column in path:
                condition = path[column][0] & condition
            merged = path | {column: (condition, condition_format.choices(condition))}
            stack.append((splits.child(node, is_left), merged))


def _mean_outcomes(
    node_values: NodeValues, leaves: NDArray[np.intp], counts: NDArray[np.intp], y: Any
) -> Floats:
    tree, outcomes = node_values.tree, read_outcomes(node_values, y, len(leaves))
    means = np.zeros((tree.node_count, tree.n_outputs, tree.max_n_classes))
    outputs = np.arange(tree.n_outputs)
    if node_values.labels:
        np.add.at(means, (leaves[:, None], outputs, outcomes), 1)
        means /= counts.clip(1)[:, None, None]
    else:
        # Divided first, so that no sum overflows.
        np.add.at(means[:, :, 0], (leaves[:, None], outputs), outcomes / counts[leaves, None])
    means[counts == 0] = np.nan
    return means
