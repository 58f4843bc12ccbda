"""The subtree that is left when some splits of a tree are pruned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._model.tree import Tree
from cart._tree import KEYED_VALUE

LEAF_FIELDS = {"feature": -2, "threshold": -2} | dict.fromkeys(
    ("to_right", "residual", "margin", "missing_left", "saw_missing"), 0
)


def subtree(
    tree: Tree, is_kept: NDArray[np.bool_], is_split: NDArray[np.bool_], merges_leaves: bool = True
) -> Tree:
    # In preorder, the last kept node at or before a dropped one is the leaf that replaces it.
    new_index, kept = is_kept.cumsum() - 1, np.flatnonzero(is_kept)
    nodes = tree._nodes[kept]
    nodes["to_right"] = new_index[kept + nodes["to_right"]] - np.arange(len(kept))
    for field, value in LEAF_FIELDS.items():
        nodes[field][~is_split[kept]] = value

    tables, keeps_entries = {}, {"values": is_kept, "class_weights": is_kept & ~is_split}
    for name, entries in tree._side_tables.items():
        tables[name] = entries[keeps_entries.get(name, is_split)[entries["node"]]]
        tables[name]["node"] = new_index[tables[name]["node"]]
    if tree._n_classes and merges_leaves:
        tables["class_weights"] = _merged_class_weights(tree, new_index)
    unit, factors = tree._weight_unit, tree._class_factors
    return Tree(nodes, tables, tree._schema, tree._n_classes, tree.n_outputs, unit, factors)


def _merged_class_weights(tree: Tree, new_index: NDArray[np.intp]) -> NDArray[Any]:
    listed, n_keys = tree._side_tables["class_weights"], tree.n_outputs * tree.max_n_classes
    is_pure = tree._nodes["to_right"] == 0
    is_pure[listed["node"]] = False
    leaves = np.concatenate([new_index[is_pure], new_index[listed["node"]]])
    keys = np.concatenate([tree._nodes["value"][is_pure].astype(np.intp), listed["key"]])
    pairs, indices = np.unique(leaves * n_keys + keys, return_inverse=True)
    merged = np.empty(len(pairs), KEYED_VALUE)
    merged["node"], merged["key"] = np.divmod(pairs, n_keys)
    merged["value"] = np.bincount(
        indices, np.concatenate([tree._nodes["weight"][is_pure], listed["value"]])
    )
    return merged
