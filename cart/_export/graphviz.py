"""The tree in Graphviz's DOT language."""

import os
from pathlib import Path
from typing import Any

from cart._export.colours import Colours
from cart._inspect.conditions import ConditionFormat, fallback_note, wrap
from cart._inspect.formatting import count_text
from cart._inspect.node_values import NodeValues, check_view
from cart._inspect.splits import Splits
from cart._utils.checks import check_choice

# Graphviz reads entities and backslash escapes even in a plain string.
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
EDGE_WIDTH = 32  # In characters.


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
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
    """
    check_view(max_depth, precision=precision)
    check_choice("label", label, ("all", "root", "none"))
    splits = Splits(decision_tree, feature_names)
    node_values = NodeValues(decision_tree, class_names, precision)
    condition_format = ConditionFormat(
        precision, has_symbols=special_characters, is_plain=True, is_short=True
    )
    steps = list(splits.walk(max_depth))
    leaves = {node for node, _, depth in steps if splits.is_leaf(node) or depth == max_depth}
    colours = Colours(node_values, list(leaves), fill_colors) if filled else None
    font, styles = f"fontname={_quoted(fontname)}", ["filled"] * filled + ["rounded"] * rounded
    note = _quoted(fallback_note(splits))
    lines = [
        "digraph Tree {",
        f"graph [rankdir={'LR' if rotate else 'TB'}, {font}, label={note}];",
        f'node [shape=box, style="{",".join(styles)}", {font}];',
        f'edge [arrowhead=none, color="#9aa3ab", {font}];',
    ]
    for node, parent, _ in steps:
        text = [node_values.prediction_text(node)]
        text += node_values.details(node, label, impurity, node_ids, proportion)
        more = f', fillcolor="{colours.tint(node)}"' if colours else ""
        if node in leaves and not splits.is_leaf(node):
            text.append(f"splits into {count_text(splits.n_leaves[node], 'leaf', 'leaves')}")
            more += f', style="{",".join([*styles, "dashed"])}"'
        lines.append(f"{node} [label={_quoted(*text)}{more}];")
        if node:
            # The spaces keep the text off the line.
            text = [
                f" {line} "
                for line in wrap(condition_format.edge(splits, parent, node), EDGE_WIDTH)
            ]
            width = 1 + 7 * node_values.rows[node] / node_values.rows[0]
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
