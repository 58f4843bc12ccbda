"""A tree cut back to some of its splits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._engine.grow.best_first import best_first_splits
from cart._model.tree import Tree
from cart._tree import FIGURE

RANK = 1  # The key of a gain that only best-first growth wants.


def trim_best_first(tree: Tree, max_leaves: int) -> Tree:
    """Of a tree whose splits all noted their rank, and their classes as a leaf would."""
    nodes, annexes = tree._nodes, tree._side_tables
    is_rank, gains = annexes["gains"]["key"] == RANK, np.zeros(len(nodes))
    ranks, annexes["gains"] = annexes["gains"][is_rank], annexes["gains"][~is_rank]
    gains[ranks["node"]] = ranks["value"]
    is_split = best_first_splits(nodes, gains, max_leaves)
    splits, is_kept = np.flatnonzero(is_split), np.zeros(len(nodes), bool)
    is_kept[0] = is_kept[splits + 1] = is_kept[splits + nodes["to_right"][splits]] = True
    return cut_tree(tree, is_kept, is_split, pools_classes=False)


def cut_tree(
    tree: Tree, is_kept: NDArray[np.bool_], is_split: NDArray[np.bool_], pools_classes: bool = True
) -> Tree:
    # In preorder, the last kept node at or before a dropped one is the leaf that takes it in.
    new_index, kept = is_kept.cumsum() - 1, np.flatnonzero(is_kept)
    nodes = tree._nodes[kept]
    nodes["to_right"] = new_index[kept + nodes["to_right"]] - np.arange(len(kept))
    for field, value in (
        *(("to_right", 0), ("feature", -2), ("threshold", -2), ("residual", 0), ("margin", 0)),
        *(("missing_left", 0), ("saw_missing", 0)),
    ):
        nodes[field][~is_split[kept]] = value

    annexes, holders = {}, {"values": is_kept, "class_weights": is_kept & ~is_split}
    for name, items in tree._side_tables.items():
        annexes[name] = items[holders.get(name, is_split)[items["node"]]]
        annexes[name]["node"] = new_index[annexes[name]["node"]]
    if tree._n_classes and pools_classes:
        annexes["class_weights"] = _pooled_class_weights(tree, new_index)
    return Tree(
        nodes,
        annexes,
        tree._schema,
        tree._n_classes,
        tree.n_outputs,
        tree._weight_unit,
        tree._class_factors,
    )


def _pooled_class_weights(tree: Tree, new_index: NDArray[np.intp]) -> NDArray[Any]:
    listed, n_keys = tree._side_tables["class_weights"], tree.n_outputs * tree.max_n_classes
    is_pure = tree._nodes["to_right"] == 0
    is_pure[listed["node"]] = False
    leaves = np.concatenate([new_index[is_pure], new_index[listed["node"]]])
    keys = np.concatenate([tree._nodes["value"][is_pure].astype(np.intp), listed["key"]])
    pairs, indices = np.unique(leaves * n_keys + keys, return_inverse=True)
    pooled = np.empty(len(pairs), FIGURE)
    pooled["node"], pooled["key"] = np.divmod(pairs, n_keys)
    pooled["value"] = np.bincount(
        indices, np.concatenate([tree._nodes["weight"][is_pure], listed["value"]])
    )
    return pooled
