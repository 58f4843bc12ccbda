"""The tree as a self-contained HTML page whose branches can be folded."""

import json
from html import escape
from pathlib import Path
from string import Template

from cart._estimators.base import BaseTree
from cart._export.colours import Colours
from cart._inspect.conditions import ConditionFormat, fallback_note
from cart._inspect.formatting import leaves_text
from cart._inspect.node_values import NodeValues
from cart._inspect.splits import Splits

N_OPEN_LEAVES = 16


def export_html(model: BaseTree) -> str:
    """Return a page with a foldable tree. It loads nothing, and holds no training rows.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    str

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> cart.export_html(model).splitlines()[0]
    '<!DOCTYPE html>'
    """
    splits, node_values = Splits(model), NodeValues(model)
    colours = Colours(node_values, splits.tree.feature < 0)
    formatter = ConditionFormat(has_symbols=True, lists_seen=True)
    opened = splits.top_splits(N_OPEN_LEAVES)
    # A flat list, because browsers limit how deep elements may nest.
    nodes = [
        {
            "right": splits.rights[node],
            "open": node in opened,
            "cells": [
                formatter.edge(splits, parent, node) if node else "All rows",
                f"{node_values.rows[node]:,}",
                node_values.prediction_text(node),
                node_values.rate_text(node, 1),
            ],
            "bar": [[round(length, 3), colour] for length, colour in colours.bar(node)],
        }
        for node, parent, _ in splits.walk()
    ]
    page = Template(Path(__file__).with_name("template.html").read_text(encoding="utf-8"))
    return page.substitute(
        summary=f"{leaves_text(splits.tree.n_leaves)}, {node_values.size_text(0)}",
        legend="".join(
            f'<span><i style="background:{colour}"></i>{escape(name)}</span>'
            for name, colour in colours.legend
        ),
        rate="Rate" if node_values.labels else "",
        note=fallback_note(splits),
        # With no "<", nothing in the data can end the script.
        nodes=json.dumps(nodes, separators=(",", ":")).replace("<", "\\u003c"),
    )
