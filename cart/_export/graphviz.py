"""The tree in Graphviz's DOT language."""

import os
from pathlib import Path
from typing import Any, Literal

from cart._estimators.base import BaseTree
from cart._export.colours import Colours
from cart._inspect.conditions import ConditionFormat, fallback_note, wrap
from cart._inspect.formatting import leaves_text
from cart._inspect.node_values import NodeValues, check_view_options
from cart._inspect.splits import Splits
from cart._utils.checks import check_choice

# Graphviz reads entities and backslash escapes even in a plain string.
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
EDGE_WIDTH = 32  # In characters.


def export_graphviz(
    decision_tree: BaseTree,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: Literal["all", "root", "none"] = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: Any = None,
) -> str | None:
    """Return the tree as DOT, with conditions on its edges, or write it to `out_file`.

    Parameters
    ----------
    decision_tree : fitted estimator
    out_file : path or text file, optional
    max_depth, feature_names, class_names, label, filled, impurity, node_ids, proportion
        As for `plot_tree`.
    leaves_parallel : bool, default=False
        Put all leaves in one rank.
    rotate : bool, default=False
        Run from left to right.
    special_characters : bool, default=False
        Write ≤ and ≠ for <= and !=.
    fontname : str, default="helvetica"
    rounded, precision, fill_colors
        As for `plot_tree`.

    Returns
    -------
    str or None

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> cart.export_graphviz(model).splitlines()[0]
    'digraph Tree {'
    """
    check_view_options(max_depth, precision=precision)
    check_choice("label", label, ("all", "root", "none"))
    splits = Splits(decision_tree, feature_names)
    nodes = NodeValues(decision_tree, class_names, precision)
    formatter = ConditionFormat(
        precision, has_symbols=special_characters, lists_seen=True, is_short=True
    )
    shown = list(splits.walk(max_depth))
    leaves = {node for node, _, depth in shown if splits.is_leaf(node) or depth == max_depth}
    colours = Colours(nodes, list(leaves), fill_colors) if filled else None
    font = f"fontname={_quoted(fontname)}"
    styles = [style for style, is_on in (("filled", filled), ("rounded", rounded)) if is_on]
    note = _quoted(fallback_note(splits))
    lines = [
        "digraph Tree {",
        f"graph [rankdir={'LR' if rotate else 'TB'}, {font}, label={note}];",
        f'node [shape=box, style="{",".join(styles)}", {font}];',
        f'edge [arrowhead=none, color="#9aa3ab", {font}];',
    ]
    for node, parent, _ in shown:
        text = [nodes.prediction_text(node)]
        text += nodes.details(node, label, impurity, node_ids, proportion)
        style = f', fillcolor="{colours.tint(node)}"' if colours else ""
        if node in leaves and not splits.is_leaf(node):
            text.append(f"splits into {leaves_text(splits.n_leaves[node])}")
            style += f', style="{",".join([*styles, "dashed"])}"'
        lines.append(f"{node} [label={_quoted(*text)}{style}];")
        if node:
            # The spaces keep the text off the line.
            text = [f" {line} " for line in wrap(formatter.edge(splits, parent, node), EDGE_WIDTH)]
            width = 1 + 7 * nodes.rows[node] / nodes.rows[0]
            lines.append(f"{parent} -> {node} [label={_quoted(*text)}, penwidth={width:.2f}];")
    if leaves_parallel:
        lines.append(f"{{rank=same; {'; '.join(map(str, sorted(leaves)))}}}")
    dot = "\n".join([*lines, "}\n"])
    if out_file is None:
        return dot
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(dot, encoding="utf-8")
    else:
        out_file.write(dot)
    return None


def _quoted(*lines: str) -> str:
    return '"' + "\n".join(lines).translate(ESCAPES) + '"'
