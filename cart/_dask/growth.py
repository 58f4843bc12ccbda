"""The driver's part in growing a tree: rounds of tasks, each of which serves many large nodes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from operator import getitem
from typing import Any

import numpy as np

from cart._dask import cells, work
from cart._dask.cluster import Keeper, compute, gather, share, task
from cart._dask.merging import Piece, piece_of
from cart._dask.partitions import join_distinct
from cart._dask.split_finder import Arbiter
from cart._engine.criteria.statement import Statement
from cart._engine.data.binning import Bins
from cart._engine.parameters import Rules
from cart._utils.progress import Report

ROUND_BYTES = 1 << 25  # Of histograms in one answer.
ROUND_COLUMNS = 64  # In doubt, that get the whole budget of cells each.
TASKS_A_ROUND = 16
MAX_RECENTRINGS = 48


class Sums:
    """A node's tally, with the frame of each numeric output and its moments in that."""

    def __init__(self, tally: work.Tally) -> None:
        self.count, self.weight, self.row_weight, self.class_weights = tally[:4]
        self.lows, self.highs, self.moments = tally.lows, tally.highs, np.empty((0, 3))
        self.frames: work.Frames = [(0, 0.0)] * len(tally.class_weights)
        for low, high, mean in zip(tally.lows, tally.highs, tally.means, strict=True):
            exponent = min(max(math.frexp(max(-low, high))[1], -1020), 1020)
            self.frames.append((exponent, math.ldexp(min(max(mean, low), high), -exponent)))

    def recentre(self) -> bool:
        """Returns whether a centre moved, because it was too far off for precise sums."""
        frames = self.frames
        self.frames = [
            (
                exponent,
                centre + total / self.weight
                if total * (total / self.weight) > squares / 2
                else centre,
            )
            for (exponent, centre), (total, squares, _) in zip(
                frames, self.moments.tolist(), strict=True
            )
        ]
        return self.frames != frames


@dataclass
class Bud:
    key: int
    arbiter: Arbiter
    sums: Sums
    columns: list[cells.Cells] = field(default_factory=list)
    split: Any = None


@dataclass
class Growth:
    """`bins` are of a sample, and stand for the encoding that every partition has."""

    keeper: Keeper
    parts: Sequence[Any]
    states: Sequence[Any]
    encoding: work.Encoding
    bins: Bins
    statement: Statement
    rules: Rules
    report: Report | None

    def grow(self, root: work.Tally) -> dict[int, Piece]:
        """Returns the tree's pieces by key, from 0."""
        self._pieces: dict[int, Piece] = {}
        self._keys, self._root, self._rows_done = count(1), root, 0
        self._shared = share(self.encoding), share(self.rules)
        buds = [Bud(0, Arbiter(self.statement, self.rules.seed), Sums(root))]
        self._summarise(buds)
        small: list[Bud] = []
        while buds:
            large: list[Bud] = []
            orders: dict[int, Any] = {}
            for bud in buds:
                if not bud.arbiter.may_split:
                    self._close(bud)
                    orders[bud.key] = None
                elif self._cells(bud) <= self.encoding.tuning.task_cells:
                    small.append(bud)
                else:
                    large.append(bud)
            for at in range(0, len(large), self._nodes_a_round):
                self._find_splits(large[at : at + self._nodes_a_round])
            buds = self._divide(large, orders)
        self._finish(small)
        return self._pieces

    @cached_property
    def _nodes_a_round(self) -> int:
        schema, n_outputs = self.encoding.schema, len(Sums(self._root).frames)
        n_records = 256 * schema.n_features + int(schema.n_categories.sum())
        record_bytes = 8 * n_outputs * (2 + max(self.encoding.n_classes, 2))
        return max(1, ROUND_BYTES // (n_records * record_bytes))

    def _cells(self, bud: Bud) -> int:
        return bud.sums.count * self.encoding.schema.n_features

    def _on_each_part(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [
            task(function, *pair, *arguments) for pair in zip(self.parts, self.states, strict=True)
        ]

    def _round(
        self, function: Callable[..., Any], combine: Callable[..., Any], *arguments: Any
    ) -> Any:
        answer = compute(gather(combine, self._on_each_part(function, *arguments)))[0]
        if self.report is not None:
            self.report(self._rows_done / self._root.n_rows)
        return answer

    def _close(self, bud: Bud) -> None:
        self._pieces[bud.key] = piece_of(bud.arbiter, bud.arbiter.as_leaf(), bud.sums.class_weights)
        self._rows_done += bud.sums.count

    def _summarise(self, buds: list[Bud]) -> None:
        waiting = [] if self.encoding.n_classes else buds
        for turn in range(MAX_RECENTRINGS, 0, -1):
            if not waiting:
                break
            frames = share({bud.key: bud.sums.frames for bud in waiting})
            moments = self._round(work.sum_moments, work.join_sums, frames, self._shared[1])
            for bud in waiting:
                bud.sums.moments = moments[bud.key]
            waiting = [bud for bud in waiting if turn > 1 and bud.sums.recentre()]
        for bud in buds:
            bud.arbiter.summarise(bud.sums)

    def _find_splits(self, buds: list[Bud]) -> None:
        frames = share({bud.key: bud.sums.frames for bud in buds})
        histograms = self._round(work.build_histograms, work.join_sums, *self._shared, frames)
        features = self.encoding.schema.features
        n_categories = [len(f.categories) if f.kind == "category" else 0 for f in features]
        layout = [self.bins.edges_of(column) for column in range(len(features))]
        starts = np.cumsum([len(edges) + 1 for edges, _ in layout])[:-1]
        for bud in buds:
            parts = zip(layout, np.split(histograms[bud.key], starts), strict=True)
            bud.columns = [cells.from_histogram(*own, records) for own, records in parts]
        waiting = buds
        while True:
            for bud in waiting:
                bud.split = bud.arbiter.choose(bud.columns)
            waiting = [bud for bud in waiting if bud.arbiter.wanted]
            if not waiting:
                break
            budget = min(1, ROUND_COLUMNS / sum(len(bud.arbiter.wanted) for bud in waiting))
            queries = {
                bud.key: (
                    bud.sums.frames,
                    {
                        column: cells.ask(bud.columns[column], wanted, n_categories[column], budget)
                        for column, wanted in bud.arbiter.wanted.items()
                    },
                )
                for bud in waiting
            }
            answers = self._round(
                work.answer_queries, work.join_answers, *self._shared, share(queries)
            )
            for bud in waiting:
                for column, query in queries[bud.key][1].items():
                    lows, highs, records = answers[bud.key, column][1:]
                    bud.columns[column] = cells.refine(
                        bud.columns[column], query, lows, highs, records, n_categories[column]
                    )
        for bud in buds:
            if bud.split is not None and self.rules.max_p_value and not self._is_significant(bud):
                bud.split = None
            bud.arbiter.forget_cells()
            bud.columns = []

    def _is_significant(self, bud: Bud) -> bool:
        column, limit, level_sides, missing_left, _ = bud.split
        own = bud.columns[column]
        is_left = own.highs <= limit if level_sides is None else level_sides == 0
        is_left = np.append(is_left, bool(missing_left))
        allowed = bud.arbiter.log_splits_allowed(
            np.array([own.records[is_left].sum(0), own.records[~is_left].sum(0)])
        )
        # Each column's distinct values are counted only while bounds on them leave a doubt.
        gaps = [own.records[-1, 0] > 0 for own in bud.columns]
        bounds = []
        for column, own in enumerate(bud.columns):
            counts = own.records[:-1, 0]
            most = float(np.where(own.lows == own.highs, counts > 0, counts).sum())
            bounds.append(
                [
                    bud.arbiter.log_splits(column, n, gaps[column])
                    for n in (np.count_nonzero(counts), most)
                ]
            )
        for column in range(len(bounds)):
            least, most = np.logaddexp.reduce(np.array(bounds), axis=0).tolist()
            if not least <= allowed < most:
                break
            if bounds[column][0] < bounds[column][1]:
                tasks = self._on_each_part(work.distinct_values, *self._shared, bud.key, column)
                distinct = compute(task(len, gather(join_distinct, tasks)))[0]
                bounds[column] = [bud.arbiter.log_splits(column, distinct, gaps[column])] * 2
        return bool(np.logaddexp.reduce(np.array(bounds), axis=0).tolist()[1] <= allowed)

    def _divide(self, buds: list[Bud], orders: dict[int, Any]) -> list[Bud]:
        for bud in buds:
            if bud.split is None:
                self._close(bud)
            orders[bud.key] = bud.split and (bud.split[:4], (next(self._keys), next(self._keys)))
        buds = [bud for bud in buds if bud.split is not None]
        if not buds:
            return []
        earlier = self.states
        self.states = self.keeper.keep(
            self._on_each_part(work.split_nodes, self._shared[0], share(orders))
        )
        keys = [key for bud in buds for key in orders[bud.key][1]]
        tallies, neighbours = self._round(
            work.tally_nodes, work.join_tallies, self._shared[0], share(keys)
        )
        self.keeper.release(earlier)
        children = [
            Bud(key, Arbiter(self.statement, 0, bud.arbiter, side), Sums(tallies[key]))
            for bud in buds
            for side, key in enumerate(orders[bud.key][1])
        ]
        self._summarise(children)
        for bud, left, right in zip(buds, children[::2], children[1::2], strict=True):
            node = bud.arbiter.as_split(left.arbiter, right.arbiter, *neighbours[bud.key])
            rank = None if self.rules.max_leaves is None else bud.split[4]
            piece = piece_of(bud.arbiter, node, bud.sums.class_weights, bud.split[2], rank)
            self._pieces[bud.key] = piece._replace(children=(left.key, right.key))
        return children

    def _bundles(self, buds: list[Bud]) -> Iterator[list[Bud]]:
        bundle, size = list[Bud](), 0
        for bud in sorted(buds, key=self._cells, reverse=True):
            if bundle and size + self._cells(bud) > self.encoding.tuning.task_cells:
                yield bundle
                bundle, size = [], 0
            bundle.append(bud)
            size += self._cells(bud)
        if bundle:
            yield bundle

    def _finish(self, buds: list[Bud]) -> None:
        bundles = list(self._bundles(buds))
        for at in range(0, len(bundles), TASKS_A_ROUND):
            own, tasks = bundles[at : at + TASKS_A_ROUND], []
            keys = share([[bud.key for bud in bundle] for bundle in own])
            taken = self._on_each_part(work.take_nodes, keys)
            for index, bundle in enumerate(own):
                rules = share({bud.key: self._rules_below(bud) for bud in bundle})
                pieces = [task(getitem, blocks, index) for blocks in taken]
                tasks.append(
                    task(work.finish_nodes, self._shared[0], rules, self._root.weight, *pieces)
                )
                self._rows_done += sum(bud.sums.count for bud in bundle)
            for subtrees in compute(*tasks):
                self._pieces.update((key, Piece(*subtree)) for key, subtree in subtrees.items())
            if self.report is not None:
                self.report(self._rows_done / self._root.n_rows)

    def _rules_below(self, bud: Bud) -> Rules:
        depth, seed, lowest, highest = bud.arbiter.where
        max_leaves = self.rules.max_leaves
        return self.rules._replace(
            max_depth=self.rules.max_depth - depth,
            max_leaves=max_leaves and max(max_leaves - depth, 2),
            seed=seed,
            lowest=lowest,
            highest=highest,
        )
