"""The tree as indented text."""

from typing import Any

from cart._inspect.conditions import ConditionFormat, rule_condition
from cart._inspect.formatting import count_text, number_text, printable
from cart._inspect.node_values import NodeValues, check_view
from cart._inspect.splits import Split, Splits
from cart._utils.checks import is_count, refuse


def export_text(
    decision_tree: Any,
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
        Splits deeper than this are summed up in one line. None shows all.
    spacing : int, default=3
        The width of a level's indent.
    decimals : int, default=2
        The fewest decimals. A cut gets as many more as select the same training rows.
    show_weights : bool, default=False
        Show the weight of each class in each leaf, or for regression the leaf's weight.

    Returns
    -------
    str
    """
    check_view(max_depth, decimals=decimals)
    if not is_count(spacing, 1):
        refuse("spacing", spacing, "an int of at least 1")
    splits = Splits(decision_tree, feature_names)
    node_values = NodeValues(decision_tree, class_names, decimals)
    condition_format, lines = ConditionFormat(decimals, keeps_zeros=True), []
    last_depth = None if max_depth is None else max_depth + 1
    weights = _weights(node_values) if show_weights else None

    def write(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n")

    for node, parent, depth in splits.walk(last_depth):
        if node:
            text = condition_format.edge(splits, parent, node)
            if node == parent + 1 and len(splits.tree._side_tables["surrogates"]):
                text += _surrogates(splits[parent], condition_format)
            write(depth - 1, text)
        if splits.is_leaf(node) or depth == last_depth:
            notes = [node_values.size_text(node)]
            if node_values.labels:
                notes.append(node_values.rate_text(node, max(decimals - 1, 0)))
            if weights is not None:
                listed = (number_text(weight, decimals) for weight in weights[node].tolist())
                notes.append(f"weights: [{'; '.join(listed)}]")
            if splits.is_leaf(node):
                title = f"{'class' if node_values.labels else 'value'}: {node_values.prediction_text(node)}"
            else:
                title = f"truncated branch of {count_text(splits.n_leaves[node], 'leaf', 'leaves')}"
            write(depth, f"{title} ({', '.join(notes)})")
    return "".join(lines)


def _weights(node_values: NodeValues) -> Any:
    tree = node_values.tree
    if not node_values.labels:
        return tree.weighted_n_node_samples[:, None]
    weights = tree.value * tree.weighted_n_node_samples[:, None, None]
    return weights[:, tree.n_classes[:, None] > range(tree.max_n_classes)]


def _surrogates(split: Split, condition_format: ConditionFormat) -> str:
    if not split.surrogates:
        return ""
    tests = [condition_format.phrase(rule_condition(rule, True)) for rule in split.surrogates]
    last = "this branch" if split.missing_left else "the other branch"
    return f"  [without {printable(split.rule.feature.name)}: {'; then '.join([*tests, last])}]"
