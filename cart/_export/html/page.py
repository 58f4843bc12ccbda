"""The tree as one page that folds."""

import json
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from cart._export.colours import Colours
from cart._export.top_splits import top_splits
from cart._inspect.conditions import ConditionFormat, fallback_note
from cart._inspect.formatting import count_text
from cart._inspect.node_values import NodeValues
from cart._inspect.splits import Splits

N_OPEN_LEAVES = 16


def export_html(model: Any) -> str:
    """Return a page with a foldable tree. It loads nothing, and holds only splits and totals.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    str
    """
    splits, node_values = Splits(model), NodeValues(model)
    colours = Colours(node_values, splits.tree.feature < 0)
    condition_format = ConditionFormat(has_symbols=True, is_plain=True)
    opened = top_splits(model, splits, N_OPEN_LEAVES)
    # A flat list, because browsers limit how deep elements may nest.
    nodes = [
        {
            "right": splits.rights[node],
            "open": node in opened,
            "cells": [
                condition_format.edge(splits, parent, node) if node else "All rows",
                node_values.size_text(node, has_unit=False),
                node_values.prediction_text(node),
                node_values.rate_text(node, 1),
            ],
            "bar": [[round(length, 3), colour] for length, colour in colours.bar(node)],
        }
        for node, parent, _ in splits.walk()
    ]
    page = Template(Path(__file__).with_name("template.html").read_text(encoding="utf-8"))
    return page.substitute(
        summary=f"{count_text(splits.tree.n_leaves, 'leaf', 'leaves')}, {node_values.size_text(0)}",
        legend="".join(
            f'<span><i style="background:{colour}"></i>{escape(name)}</span>'
            for name, colour in colours.legend
        ),
        rate="Rate" if node_values.labels else "",
        note=fallback_note(splits),
        # With no "<", nothing in the data can end the script.
        nodes=json.dumps(nodes, separators=(",", ":")).replace("<", "\\u003c"),
    )
