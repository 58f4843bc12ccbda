"""Chooses the part of a large tree to show first."""

from heapq import heappop, heappush
from typing import Any

from cart._inspect.splits import Splits


def top_splits(model: Any, splits: Splits, n_leaves: int, max_depth: int | None = None) -> set[int]:
    """Return the splits that pruning removes last, which make at most `n_leaves` leaves."""
    pruning_step = model._links(splits.tree).lifetimes()[0]
    rows = splits.tree.n_node_samples
    chosen: set[int] = set()
    heap = [(0, 0, 0, 0)]
    while heap and len(chosen) + 1 < n_leaves:
        *_, node, depth = heappop(heap)
        if not splits.is_leaf(node) and depth != max_depth:
            chosen.add(node)
            for child in (node + 1, splits.rights[node]):
                heappush(heap, (-pruning_step[child], -rows[child], child, depth + 1))
    return chosen
