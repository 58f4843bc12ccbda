"""The tree as a picture: which nodes it shows, and what they say."""

from typing import Any

from cart._export.colours import Colours
from cart._export.plot.canvas import Canvas, axes_or_current
from cart._export.plot.layouts import Shown, Sideways, TopDown
from cart._export.top_splits import top_splits
from cart._inspect.conditions import ConditionFormat, wrap
from cart._inspect.formatting import count_text
from cart._inspect.node_values import NodeValues, check_view
from cart._inspect.splits import Splits
from cart._utils.checks import check_choice, is_number, refuse

MAX_TOP_DOWN_LEAVES = 10
MAX_LEAVES = 40
N_OUTLINE_LEAVES = 30  # Shown of a tree with more than MAX_LEAVES.
FONT_SIZE = 10


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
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
    best subtree of 30 leaves is drawn, with a dashed stub for each branch that is left out.

    Parameters
    ----------
    decision_tree : fitted estimator
    max_depth : int, optional
        Nodes at this depth are drawn as stubs.
    feature_names, class_names : list of str, optional
        By default the columns' names and the labels.
    label : {"all", "root", "none"}, default="all"
        Where figures are named, as in "52 rows".
    filled : bool, default=False
        Tint each leaf by its prediction.
    impurity, node_ids : bool, default=True, False
        Show each leaf's impurity, and each node's index.
    proportion : bool, default=False
        Show rows as a share of all.
    rounded : bool, default=False
        Round the corners of the leaves.
    precision : int, default=3
        The fewest decimals. A cut gets as many more as select the same training rows.
    ax : matplotlib.axes.Axes, optional
        By default the current axes. They are cleared.
    fontsize : float, default=10
    fill_colors : list of colours, optional
        One for each class, or for regression that of the highest value.

    Returns
    -------
    list of matplotlib artists
    """
    check_view(max_depth, precision=precision)
    check_choice("label", label, ("all", "root", "none"))
    if fontsize is not None and not (is_number(fontsize) and 0 < fontsize < 1000):
        refuse("fontsize", fontsize, "None or a size in points")
    splits = Splits(decision_tree, feature_names)
    node_values = NodeValues(decision_tree, class_names, precision)
    opened = top_splits(decision_tree, splits, MAX_LEAVES + 1, max_depth)
    if len(opened) == MAX_LEAVES:
        opened = top_splits(decision_tree, splits, N_OUTLINE_LEAVES, max_depth)
    kind = TopDown if len(opened) < MAX_TOP_DOWN_LEAVES else Sideways
    condition_format = ConditionFormat(precision, has_symbols=True, is_plain=True, is_short=True)

    shown: list[Shown] = []
    stack: list[tuple[int, Shown | None]] = [(0, None)]
    while stack:
        node, parent = stack.pop()
        details = node_values.details(node, label, impurity, node_ids, proportion)
        if parent:
            text = wrap(condition_format.edge(splits, parent.node, node), kind.label_characters)
        else:
            text = [
                f"All {node_values.size_text(0)}",
                node_values.rate_text(0)
                or f"{node_values.statistic} {node_values.prediction_text(0)}",
            ]
        own = Shown(node, parent, text + details[-1:] * (node_ids and node in opened), details)
        shown.append(own)
        if parent:
            parent.children.append(own)
        if node in opened:
            stack += [(splits.rights[node], own), (node + 1, own)]
        elif not splits.is_leaf(node):
            details.append(f"+ {count_text(splits.n_leaves[node], 'leaf', 'leaves')}")

    colours = Colours(node_values, [own.node for own in shown if not own.children], fill_colors)
    may_shrink = ax is None
    canvas = Canvas(axes_or_current(ax, "plot_tree"), fontsize or FONT_SIZE)
    kind(canvas, shown, splits, colours, filled, rounded).draw(may_shrink)
    return canvas.texts
