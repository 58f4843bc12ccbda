"""The part of a large tree that is worth showing first."""

from heapq import heappop, heappush
from typing import Any

from cart._inspect.splits import Splits


def top_splits(model: Any, splits: Splits, n_leaves: int, max_depth: int | None = None) -> set[int]:
    """The splits of a subtree with at most `n_leaves` leaves: those that pruning removes last."""
    steps = model._links(splits.tree).lifetimes()[0]
    rows = splits.tree.n_node_samples
    chosen: set[int] = set()
    stack = [(0, 0, 0, 0)]
    while stack and len(chosen) + 1 < n_leaves:
        *_, node, depth = heappop(stack)
        if not splits.is_leaf(node) and depth != max_depth:
            chosen.add(node)
            for child in (node + 1, splits.rights[node]):
                heappush(stack, (-steps[child], -rows[child], child, depth + 1))
    return chosen
