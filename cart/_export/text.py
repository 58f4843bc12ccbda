"""The tree as indented text."""

from typing import Any

from cart._estimators.base import BaseTree
from cart._inspect.conditions import ConditionFormat, rule_condition
from cart._inspect.formatting import leaves_text, number_text, printable
from cart._inspect.node_values import NodeValues, check_view_options
from cart._inspect.splits import Split, Splits
from cart._utils.checks import is_count, refuse


def export_text(
    decision_tree: BaseTree,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Return the tree's rules as indented text, with each leaf's rows and its rate or mean.

    Parameters
    ----------
    decision_tree : fitted estimator
    feature_names, class_names : list of str, optional
        By default the columns' names and the labels.
    max_depth : int or None, default=10
        Splits deeper than this are summarised in one line. None shows all.
    spacing : int, default=3
        The width of one indent.
    decimals : int, default=2
        Minimum decimals. A threshold gets more if it needs them to select the same rows.
    show_weights : bool, default=False
        Show the weight of each class in each leaf, or for regression the leaf's weight.

    Returns
    -------
    str

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> print(cart.export_text(model), end="")
    |--- x0 <= 1.50
    |   |--- class: no (1 row, 0.0% yes)
    |--- x0 > 1.50
    |   |--- class: yes (1 row, 100.0% yes)
    """
    check_view_options(max_depth, decimals=decimals)
    if not is_count(spacing, 1):
        refuse("spacing", spacing, "an int of at least 1")
    splits = Splits(decision_tree, feature_names)
    nodes = NodeValues(decision_tree, class_names, decimals)
    condition_format, lines = ConditionFormat(decimals, keeps_zeros=True), []
    last_depth = None if max_depth is None else max_depth + 1
    weights = _weights(nodes) if show_weights else None

    def write(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n")

    for node, parent, depth in splits.walk(last_depth):
        if node:
            text = condition_format.edge(splits, parent, node)
            if node == parent + 1 and splits.has_surrogates:
                text += _surrogates(splits[parent], condition_format)
            write(depth - 1, text)
        if splits.is_leaf(node) or depth == last_depth:
            notes = [nodes.size_text(node)]
            if nodes.labels:
                notes.append(nodes.rate_text(node, max(decimals - 1, 0)))
            if weights is not None:
                listed = (number_text(weight, decimals) for weight in weights[node].tolist())
                notes.append(f"weights: [{'; '.join(listed)}]")
            if splits.is_leaf(node):
                title = f"{'class' if nodes.labels else 'value'}: {nodes.prediction_text(node)}"
            else:
                title = f"truncated branch of {leaves_text(splits.n_leaves[node])}"
            write(depth, f"{title} ({', '.join(notes)})")
    return "".join(lines)


def _weights(nodes: NodeValues) -> Any:
    tree = nodes.tree
    if not nodes.labels:
        return tree.weighted_n_node_samples[:, None]
    weights = tree.value * tree.weighted_n_node_samples[:, None, None]
    return weights[:, tree.n_classes[:, None] > range(tree.max_n_classes)]


def _surrogates(split: Split, condition_format: ConditionFormat) -> str:
    if not split.surrogates:
        return ""
    tests = [condition_format.text(rule_condition(rule, True)) for rule in split.surrogates]
    last = "this branch" if split.missing_left else "the other branch"
    return f"  [without {printable(split.rule.feature.name)}: {'; then '.join([*tests, last])}]"
