"""`plot_tree`: which nodes it shows, and their text."""

from typing import Any, Literal

from cart._estimators.base import BaseTree
from cart._export.colours import Colours
from cart._export.plot.canvas import Canvas, matplotlib
from cart._export.plot.layouts import DrawnNode, Sideways, TopDown
from cart._inspect.conditions import ConditionFormat, wrap
from cart._inspect.formatting import leaves_text
from cart._inspect.node_values import NodeValues, check_view_options
from cart._inspect.splits import Splits
from cart._utils.checks import check_choice, is_number, refuse

MAX_TOP_DOWN_LEAVES = 10
MAX_LEAVES = 40
N_OUTLINE_LEAVES = 30  # The leaves shown if the tree has more than MAX_LEAVES.
FONT_SIZE = 10


def plot_tree(
    decision_tree: BaseTree,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: Literal["all", "root", "none"] = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Any = None,
) -> list[Any]:
    """Draw the tree with Matplotlib, and return its texts. The figure grows to fit.

    Up to 10 leaves run from top to bottom, and up to 40 from left to right. Of a larger tree the
    best subtree of 30 leaves is drawn, with a dashed box for each branch that is left out.

    Parameters
    ----------
    decision_tree : fitted estimator
    max_depth : int, optional
        Nodes at this depth are drawn as dashed boxes.
    feature_names, class_names : list of str, optional
        By default the columns' names and the labels.
    label : {"all", "root", "none"}, default="all"
        Which nodes name their numbers, as in "52 rows".
    filled : bool, default=False
        Tint each leaf by its prediction.
    impurity, node_ids : bool, default=True, False
        Show each leaf's impurity, and each node's index.
    proportion : bool, default=False
        Show rows as a percentage of all rows.
    rounded : bool, default=False
        Round the corners of the leaves.
    precision : int, default=3
        Minimum decimals. A threshold gets more if it needs them to select the same rows.
    ax : matplotlib.axes.Axes, optional
        By default the current axes. They are cleared.
    fontsize : float, default=10
    fill_colors : list of colours, optional
        One for each class, or for regression that of the highest value.

    Returns
    -------
    list of matplotlib artists

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> texts = cart.plot_tree(model, filled=True)
    """
    check_view_options(max_depth, precision=precision)
    check_choice("label", label, ("all", "root", "none"))
    if fontsize is not None and not (is_number(fontsize) and 0 < fontsize < 1000):
        refuse("fontsize", fontsize, "None or a size in points")
    splits = Splits(decision_tree, feature_names)
    nodes = NodeValues(decision_tree, class_names, precision)
    opened = splits.top_splits(MAX_LEAVES + 1, max_depth)
    if len(opened) == MAX_LEAVES:
        opened = splits.top_splits(N_OUTLINE_LEAVES, max_depth)
    layout = TopDown if len(opened) < MAX_TOP_DOWN_LEAVES else Sideways
    formatter = ConditionFormat(precision, has_symbols=True, lists_seen=True, is_short=True)

    def drawn(node: int, parent: DrawnNode | None, text: list[str]) -> DrawnNode:
        details = nodes.details(node, label, impurity, node_ids, proportion)
        if node in opened and node_ids:
            text.append(details[-1])
        elif node not in opened and not splits.is_leaf(node):
            details.append(f"+ {leaves_text(splits.n_leaves[node])}")
        return DrawnNode(node, parent, text, nodes.prediction_text(node), details)

    summary = nodes.rate_text(0) or f"{nodes.statistic} {nodes.prediction_text(0)}"
    by_node = {0: drawn(0, None, [f"All {nodes.size_text(0)}", summary])}
    for parent in sorted(opened):
        for node in splits.children(parent):
            text = wrap(formatter.edge(splits, parent, node), layout.label_characters)
            by_node[node] = drawn(node, by_node[parent], text)
            by_node[parent].children.append(by_node[node])
    shown = [by_node[node] for node in sorted(by_node)]
    colours = Colours(nodes, [item.node for item in shown if not item.children], fill_colors)
    canvas = Canvas(ax or matplotlib("pyplot").gca(), fontsize or FONT_SIZE)
    layout(canvas, shown, splits, colours, filled, rounded).draw(may_shrink=ax is None)
    return canvas.texts
