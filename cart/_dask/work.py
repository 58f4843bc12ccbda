"""What workers do with a partition in each round, and how their answers combine.

A partition's state is the ids of its rows in each open node. It is never changed in place, so
that Dask can make it again if a worker is lost.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._dask.cells import Query
from cart._dask.partition_kernels import Shard, half_deviances, sides_of
from cart._dask.partitions import Block, join_blocks
from cart._engine.criteria.problem import Criterion
from cart._engine.criteria.statement import Statement
from cart._engine.data.binning import Bins
from cart._engine.data.sample import Sample
from cart._engine.grow.builder import Builder
from cart._engine.grow.growth import grow
from cart._engine.parameters import Rules
from cart._engine.tuning import Tuning
from cart._input.schema import Schema
from cart._input.weights import Weights, WeightUnit
from cart._model.tree import Floats
from cart._utils.thread_pool import Team

Ids = NDArray[np.uint32]
Frames = list[tuple[int, float]]  # The exponent and centre of each output.


class Encoding(NamedTuple):
    schema: Schema
    distinct: dict[int, NDArray[Any]]
    layout: Floats
    n_classes: int
    tuning: Tuning

    def bins(self, block: Block, codes: NDArray[np.uint8] | None = None) -> Bins:
        table = block.table(self.schema, self.distinct)
        return Bins(table, Team(1, 0), self.tuning.max_bins, self.layout, codes)

    def sample(self, block: Block, weights: Weights, ids: Ids, total_weight: float) -> Sample:
        outputs = block.targets if block.targets.ndim == 2 else None
        targets = block.targets[ids] if outputs is None else ids.astype(np.float64)
        return Sample(
            ids, targets, outputs, weights, None, total_weight, WeightUnit(), self.n_classes, None
        )


class Part(NamedTuple):
    block: Block
    codes: NDArray[np.uint8]


class State(NamedTuple):
    weights: Weights  # In the engine's units.
    ids: dict[int, Ids]
    neighbours: dict[int, tuple[float, float]]  # Of the splits just made.


class Tally(NamedTuple):
    """Of a node's rows. Arrays have an entry for each output."""

    n_rows: int
    weight: float
    row_weight: float
    class_weights: Floats
    lows: Floats
    highs: Floats
    means: Floats


def encode(block: Block, encoding: Encoding) -> Part:
    return Part(block, encoding.bins(block).matrix)


def split_nodes(part: Part, state: State, encoding: Encoding, orders: Mapping[int, Any]) -> State:
    """An order is None to close a node, or its split and its children's keys."""
    ids, neighbours, bins = dict(state.ids), {}, encoding.bins(*part)
    for key, order in orders.items():
        own = ids.pop(key, None)
        if order is not None and own is not None:
            split, children = order
            goes_right, low, high = sides_of(bins, own, *split)
            neighbours[key] = low, high
            for child, side in zip(children, (~goes_right, goes_right), strict=True):
                if side.any():
                    ids[child] = own.compress(side)
    return State(state.weights, ids, neighbours)


def tally_nodes(
    part: Part, state: State, encoding: Encoding, keys: Sequence[int]
) -> tuple[dict[int, Tally], dict[int, tuple[float, float]]]:
    tallies = {}
    for key in state.ids.keys() & keys:
        ids = state.ids[key]
        targets = part.block.targets.take(ids, axis=0).reshape(len(ids), -1).T
        weights = None if state.weights is None else state.weights[ids]
        weight = len(ids) if weights is None else weights.sum()
        with np.errstate(under="ignore"):
            shares = 1 / weight if weights is None else weights / weight
            row_weight = 1 if weights is None else (weights * shares).sum()
            if encoding.n_classes:
                totals = [
                    np.bincount(own.astype(np.intp), weights, encoding.n_classes) for own in targets
                ]
                numbers = np.zeros((3, 0))
            else:
                totals, numbers = (
                    [],
                    np.array([(own.min(), own.max(), (own * shares).sum()) for own in targets]).T,
                )
        tallies[key] = Tally(len(ids), weight, row_weight, np.array(totals, np.float64), *numbers)
    return tallies, state.neighbours


def join_tallies(*answers: Any) -> tuple[dict[int, Tally], dict[int, tuple[float, float]]]:
    tallies = {}
    for key, own in _by_key([answer[0] for answer in answers]).items():
        counts, weights, row_weights, totals, lows, highs, means = map(
            np.array, zip(*own, strict=True)
        )
        with np.errstate(under="ignore"):
            shares = weights / weights.sum()
            tallies[key] = Tally(
                int(counts.sum()),
                weights.sum(),
                shares @ row_weights,
                totals.sum(0),
                lows.min(0),
                highs.max(0),
                shares @ means,
            )
    neighbours = {
        key: (max(low for low, _ in own), min(high for _, high in own))
        for key, own in _by_key([answer[1] for answer in answers]).items()
    }
    return tallies, neighbours


def sum_moments(
    part: Part, state: State, frames: Mapping[int, Frames], rules: Rules
) -> dict[int, Floats]:
    """For each output, the weighted sums of deviations, their squares and Poisson's losses."""
    moments = {}
    for key in state.ids.keys() & frames:
        ids = state.ids[key]
        weights = 1 if state.weights is None else state.weights[ids]
        targets = part.block.targets.take(ids, axis=0).reshape(len(ids), -1).T
        moments[key] = np.zeros((len(targets), 3))
        for sums, own, (exponent, centre) in zip(moments[key], targets, frames[key], strict=True):
            with np.errstate(under="ignore"):
                offsets = own * 2.0**-exponent - centre
                weighted = offsets * weights
                sums[:2] = weighted.sum(), (weighted * offsets).sum()
                if rules.criterion is Criterion.POISSON and centre > 0:
                    sums[2] = (half_deviances(offsets / centre) * weights).sum() * centre
    return moments


def _shard_maker(
    part: Part, state: State, encoding: Encoding, rules: Rules
) -> Callable[[int, Frames], Shard]:
    """Makes the shard of each node, from one table and statement for them all."""
    bins = encoding.bins(*part)
    no_rows = encoding.sample(part.block, state.weights, np.empty(0, np.uint32), 0)
    statement = Statement(bins.table, no_rows, rules)

    def shard_of(key: int, frames: Frames) -> Shard:
        sample = encoding.sample(part.block, state.weights, state.ids[key], 0)
        return Shard(statement, bins, sample.ids, sample.targets, frames)

    return shard_of


def build_histograms(
    part: Part, state: State, encoding: Encoding, rules: Rules, frames: Mapping[int, Frames]
) -> dict[int, Floats]:
    shard_of = _shard_maker(part, state, encoding, rules)
    return {key: shard_of(key, frames[key]).histogram() for key in state.ids.keys() & frames}


def join_sums(*answers: Mapping[int, Floats]) -> dict[int, Floats]:
    return {key: sum(own[1:], own[0]) for key, own in _by_key(answers).items()}


def answer_queries(
    part: Part,
    state: State,
    encoding: Encoding,
    rules: Rules,
    queries: Mapping[int, tuple[Frames, Mapping[int, Query]]],
) -> dict[tuple[int, int], tuple[Any, ...]]:
    answers, shard_of = {}, _shard_maker(part, state, encoding, rules)
    for key in state.ids.keys() & queries:
        frames, by_column = queries[key]
        shard = shard_of(key, frames)
        for column, query in by_column.items():
            positions, cells, values = shard.pick(column, query.lows, query.highs)
            n_cells = len(query.lows)
            if query.by_value:
                distinct, indices = np.unique(values, return_inverse=True)
                cells, n_cells = indices.astype(np.int32), len(distinct)
            answers[key, column] = query.by_value, *shard.tally(positions, cells, values, n_cells)
    return answers


def join_answers(*answers: Any) -> dict[tuple[int, int], tuple[Any, ...]]:
    joined = {}
    for key, own in _by_key(answers).items():
        (by_value, *_), lows, highs, records = zip(*own, strict=True)
        if not by_value:
            joined[key] = False, np.min(lows, 0), np.max(highs, 0), sum(records[1:], records[0])
            continue
        values = np.concatenate(lows)
        order = values.argsort(kind="stable")
        distinct, starts = np.unique(values[order], return_index=True)
        joined[key] = (
            True,
            distinct,
            distinct,
            np.add.reduceat(np.concatenate(records)[order], starts),
        )
    return joined


def distinct_values(
    part: Part, state: State, encoding: Encoding, rules: Rules, key: int, column: int
) -> Floats | None:
    if key not in state.ids:
        return None
    everything = np.array([-np.inf]), np.array([np.inf])
    shard_of = _shard_maker(part, state, encoding, rules)
    return np.unique(shard_of(key, []).pick(column, *everything)[2])


def take_nodes(
    part: Part, state: State, bundles: Sequence[Sequence[int]]
) -> list[dict[int, Block]]:
    """All at once, so that each column is fetched into cache only once."""
    keys = [key for bundle in bundles for key in bundle if key in state.ids]
    ids = [state.ids[key] for key in keys]
    rows = np.concatenate([np.empty(0, np.intp), *ids], dtype=np.intp)
    taken, ends = part.block._replace(weights=state.weights).take(rows), accumulate(map(len, ids))
    blocks = {
        key: taken.take(slice(end - len(own), end))
        for key, own, end in zip(keys, ids, ends, strict=True)
    }
    return [{key: blocks[key] for key in bundle if key in blocks} for bundle in bundles]


def finish_nodes(
    encoding: Encoding,
    rules: Mapping[int, Rules],
    total_weight: float,
    *pieces: Mapping[int, Block],
) -> dict[int, tuple[NDArray[Any], dict[str, NDArray[Any]]]]:
    """Grows whole subtrees with the local engine."""
    subtrees = {}
    for key, blocks in _by_key(pieces).items():
        block = join_blocks(blocks)
        ids = np.arange(len(block.targets), dtype=np.uint32)
        sample = encoding.sample(block, block.weights, ids, total_weight)
        # Ranks, and so random cuts, must be those of the whole table.
        table = block.table(encoding.schema, encoding.distinct)
        builder = Builder(table, sample, rules[key], encoding.tuning, Team(1, 0), None)
        subtrees[key] = grow(builder, None)
    return subtrees


def _by_key(answers: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    grouped: dict[Any, list[Any]] = {}
    for answer in answers:
        for key, value in answer.items():
            grouped.setdefault(key, []).append(value)
    return grouped
