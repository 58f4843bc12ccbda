"""What a worker does with a partition in each round, and how the answers are merged.

A partition's state is never changed in place, so that Dask can make it again if a worker is lost.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._dask.blocks import Block, join_blocks
from cart._dask.partition_node import PartitionNode
from cart._engine.data.binning import Bins, encode
from cart._engine.data.dataset import Dataset
from cart._engine.data.sample import Ids, Sample
from cart._engine.grow.builder import TreeBuilder
from cart._engine.node.context import Context
from cart._engine.parameters import Parameters
from cart._engine.tuning import Tuning
from cart._input.schema import Schema
from cart._input.table import Table
from cart._input.weights import Weights
from cart._model.class_table import Floats
from cart._utils.thread_pool import ThreadPool

type Request = tuple[Any, ...]  # See node_step.pyx.
type Answers = dict[tuple[int, str], Any]  # The key is a request's index and its method.


class Encoding(NamedTuple):
    """What every partition needs in order to encode its rows in the same way."""

    schema: Schema
    distinct: dict[int, NDArray[Any]]
    layout: Floats
    n_classes: int
    tuning: Tuning

    def table(self, block: Block) -> Table:
        return block.table(self.schema, self.distinct)


class Partition(NamedTuple):
    block: Block
    codes: NDArray[np.uint8]


class State(NamedTuple):
    weights: Weights  # In the engine's units.
    ids: dict[int, Ids]  # The partition's rows in each node.
    splits: dict[int, tuple[int, float, float]]  # The results of the splits that were just made.


def bin_block(block: Block, encoding: Encoding) -> Partition:
    return Partition(block, encode(encoding.table(block), encoding.layout, ThreadPool()))


def _open(
    partition: Partition, state: State, encoding: Encoding, parameters: Parameters
) -> tuple[PartitionNode, Sample]:
    table = encoding.table(partition.block)
    sample = Sample(None, 0, partition.block.targets, encoding.n_classes, state.weights)
    context = Context(table, sample, parameters, ThreadPool())
    return PartitionNode(context, Bins(table, encoding.layout, partition.codes)), sample


def split_nodes(
    partition: Partition, state: State, shared: tuple[Encoding, Parameters], requests: list[Request]
) -> State:
    node, _ = _open(partition, state, *shared)
    ids, splits = dict(state.ids), {}
    for key, _, *rule in requests:
        if (rows := ids.pop(key, None)) is not None:
            node.load(rows, None)
            goes_right, low, high = node.sides(*rule)
            splits[key] = len(rows) - int(np.count_nonzero(goes_right)), low, high
            for child, is_in_child in ((2 * key, ~goes_right), (2 * key + 1, goes_right)):
                if is_in_child.any():
                    ids[child] = rows.compress(is_in_child)
    return State(state.weights, ids, splits)


def answer(
    partition: Partition, state: State, shared: tuple[Encoding, Parameters], requests: list[Request]
) -> Answers:
    node, sample = _open(partition, state, *shared)
    answers, loaded = {}, None
    for index, (key, method, *arguments) in enumerate(requests):
        if method == "split" and key in state.splits:
            answers[index, method] = state.splits[key]
        elif key in state.ids:
            if key != loaded:
                node.load(state.ids[key], sample.targets_of(state.ids[key]))
            answers[index, method], loaded = getattr(node, method)(*arguments), key
    return answers


def _merge_fields(*merges: Callable[[Any], Any]) -> Callable[[list[Any]], tuple[Any, ...]]:
    return lambda answers: tuple(
        merge(field) for merge, field in zip(merges, zip(*answers, strict=True), strict=True)
    )


def _merge_ranges(answers: list[Any]) -> tuple[Any, ...]:
    lows, highs, records, (by_value, *_) = zip(*answers, strict=True)
    if not by_value:
        return np.min(lows, 0), np.max(highs, 0), sum(records), False
    values = np.concatenate(lows)
    order = values.argsort(kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return distinct, distinct, np.add.reduceat(np.concatenate(records)[order], starts), True


# The answers of any other method are added.
MERGE: dict[str, Callable[[list[Any]], Any]] = {
    "largest_target": max,
    "sum_targets": _merge_fields(math.fsum, math.fsum, math.fsum, min, max),
    "nearest_target": min,
    "split": _merge_fields(sum, max, min),
    "distinct_values": lambda answers: np.unique(np.concatenate(answers)),
    "refine": _merge_ranges,
}


def merge_answers(*answers: Answers) -> Answers:
    return {key: MERGE.get(key[1], sum)(values) for key, values in _by_key(answers).items()}


def count_distinct(answers: Answers) -> Answers:
    """Replace lists of distinct values by their lengths, so that they need not reach the driver."""
    return {key: len(own) if key[1] == "distinct_values" else own for key, own in answers.items()}


def take_nodes(
    partition: Partition, state: State, bundles: Sequence[Sequence[int]]
) -> list[dict[int, Block]]:
    """Copy out the rows of all the bundles' nodes at once, so that each column is read once."""
    keys = [key for bundle in bundles for key in bundle if key in state.ids]
    ids = [state.ids[key] for key in keys]
    rows = np.concatenate([np.empty(0, np.intp), *ids], dtype=np.intp)
    taken = partition.block._replace(weights=state.weights).take(rows)
    blocks = {
        key: taken.take(slice(end - len(own), end))
        for key, own, end in zip(keys, ids, accumulate(map(len, ids)), strict=True)
    }
    return [{key: blocks[key] for key in bundle if key in blocks} for bundle in bundles]


def grow_subtrees(
    encoding: Encoding,
    roots: Mapping[int, tuple[Parameters, tuple[float, float]]],
    total_weight: float,
    *pieces: Mapping[int, Block],
) -> dict[int, Any]:
    """Grow the whole subtree of each node with the local engine."""
    subtrees = {}
    for key, blocks in _by_key(pieces).items():
        block, (parameters, mean_bounds) = join_blocks(blocks), roots[key]
        sample = Sample(
            None, len(block.targets), block.targets, encoding.n_classes, block.weights, total_weight
        )
        dataset = Dataset(encoding.table(block))
        subtrees[key] = TreeBuilder(
            dataset, sample, parameters, encoding.tuning, ThreadPool(), mean_bounds
        ).build()
    return subtrees


def _by_key[K, V](mappings: Sequence[Mapping[K, V]]) -> dict[K, list[V]]:
    grouped: dict[K, list[V]] = {}
    for mapping in mappings:
        for key, value in mapping.items():
            grouped.setdefault(key, []).append(value)
    return grouped
