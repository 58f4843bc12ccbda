"""One tree from the driver's nodes and the workers' subtrees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._dask.split_finder import Arbiter
from cart._model.tree import Floats
from cart._tree import SIDE_TABLES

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
    items: dict[str, list[Any]] = {name: [] for name in SIDE_TABLES}
    predictions, (_, _, lowest, highest) = arbiter.predictions, arbiter.where
    if not class_weights.size:
        items["values"] = [(0, *pair) for pair in enumerate(predictions)] * (len(predictions) > 1)
    elif not lowest <= predictions[0] <= highest:
        items["values"] = [(0, 1, min(max(predictions[0], lowest), highest))]
    if node["feature"][0] < 0 or rank is not None:
        items["class_weights"] = [
            (0, key, class_weights.flat[key]) for key in np.flatnonzero(class_weights)
        ]
    if level_sides is not None:
        items["level_sides"] = [
            (0, level, 0, level_sides[level]) for level in np.flatnonzero(level_sides < 2)
        ]
    if rank is not None:
        items["gains"] = [(0, 1, rank)]
    return Piece(node, {name: np.array(items[name], dtype) for name, dtype in SIDE_TABLES.items()})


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
    for name in SIDE_TABLES:
        own = [piece.annexes[name] for piece in order]
        annexes[name] = np.concatenate(own)
        annexes[name]["node"] += np.repeat(list(starts.values()), list(map(len, own)))
    return nodes, annexes
