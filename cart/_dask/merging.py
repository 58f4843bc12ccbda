"""One tree from the driver's nodes and the workers' subtrees."""

import heapq
import math
from functools import cmp_to_key
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._arbiter import Arbiter
from cart._fitted_tree import Floats, Tree
from cart._pruning import TIE, cut_tree
from cart._tree import ANNEXES

Annexes = dict[str, NDArray[Any]]


class Piece(NamedTuple):
    """A subtree, or one split with the keys of its children."""

    nodes: NDArray[Any]
    annexes: Annexes
    children: tuple[int, ...] = ()


def piece_of(
    arbiter: Arbiter,
    node: NDArray[Any],
    class_weights: Floats,
    level_sides: NDArray[np.uint8] | None = None,
    rank: float | None = None,
) -> Piece:
    items: dict[str, list[Any]] = {name: [] for name in ANNEXES}
    predictions, (_, _, lowest, highest) = arbiter.predictions, arbiter.where
    if not class_weights.size:
        items["values"] = [(0, *pair) for pair in enumerate(predictions)] * (len(predictions) > 1)
    elif not lowest <= predictions[0] <= highest:
        items["values"] = [(0, 1, min(max(predictions[0], lowest), highest))]
    if node["feature"][0] < 0:
        items["class_weights"] = [
            (0, key, class_weights.flat[key]) for key in np.flatnonzero(class_weights)
        ]
    if level_sides is not None:
        items["level_sides"] = [
            (0, level, 0, level_sides[level]) for level in np.flatnonzero(level_sides < 2)
        ]
    if rank is not None:
        items["gains"] = [(0, 1, rank)]
    return Piece(node, {name: np.array(items[name], dtype) for name, dtype in ANNEXES.items()})


def merge(pieces: dict[int, Piece]) -> tuple[NDArray[Any], Annexes]:
    order, starts, waiting, n_nodes = [], {}, [0], 0
    while waiting:
        key = waiting.pop()
        order.append(pieces[key])
        starts[key] = n_nodes
        n_nodes += len(pieces[key].nodes)
        waiting.extend(reversed(pieces[key].children))
    nodes = np.concatenate([piece.nodes for piece in order])
    for key, piece in pieces.items():
        if piece.children:
            nodes["to_right"][starts[key]] = starts[piece.children[1]] - starts[key]
    annexes = {}
    for name in ANNEXES:
        own = [piece.annexes[name] for piece in order]
        annexes[name] = np.concatenate(own)
        annexes[name]["node"] += np.repeat(list(starts.values()), list(map(len, own)))
    return nodes, annexes


def best_first(tree: Tree, max_leaves: int) -> Tree:
    """The part of a tree that best-first growth makes, by its splits' noted gains."""
    nodes, ranks = tree._nodes, tree._annexes["gains"]
    gains = dict(zip(ranks["node"].tolist(), ranks["value"].tolist(), strict=True))
    losses, exponents = (nodes["weight"] * nodes["impurity"]).tolist(), nodes["exponent"].tolist()

    def compare(first: tuple[int, int], second: tuple[int, int]) -> int:
        pair = first[0], second[0]
        shifts = [exponents[node] - max(exponents[other] for other in pair) for node in pair]
        own = [math.ldexp(gains[node], shift) for node, shift in zip(pair, shifts, strict=True)]
        tolerance = TIE * max(
            math.ldexp(losses[n], shift) for n, shift in zip(pair, shifts, strict=True)
        )
        return (
            first[1] - second[1]
            if abs(own[0] - own[1]) <= tolerance
            else -1
            if own[0] > own[1]
            else 1
        )

    key, births = cmp_to_key(compare), count()
    is_kept, is_split = np.zeros((2, len(nodes)), bool)
    is_kept[0] = True
    heap: list[Any] = [key((0, next(births)))] if 0 in gains else []
    for _ in range(max_leaves - 1):
        if not heap:
            break
        node = heapq.heappop(heap).obj[0]
        is_split[node] = True
        for child in (node + 1, node + int(nodes["to_right"][node])):
            is_kept[child] = True
            if child in gains:
                heapq.heappush(heap, key((child, next(births))))
    result = cut_tree(tree, is_kept, is_split)
    result._annexes["gains"] = ranks[:0]
    return result
