"""The driver's part in growing a tree: rounds of tasks, each of which serves many large nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from operator import getitem
from typing import Any

from cart._dask import ranges, work
from cart._dask.cluster import Keeper, compute, map_tasks, reduce_tasks, share, task
from cart._dask.node_step import RemoteNode, RemoteNodeStep
from cart._engine.data.sample import Sample
from cart._engine.grow.node_store import NodeStore, assemble
from cart._engine.node.context import Context
from cart._engine.parameters import Parameters
from cart._utils.progress import Report
from cart._utils.thread_pool import ThreadPool

ROUND_BYTES = 1 << 25  # For all the histograms in one answer.
ROUND_COLUMNS = 64  # So many columns in doubt each get the whole budget of ranges.
TASKS_PER_ROUND = 16


@dataclass
class Growth:
    """`partitions` and `states` are tasks, and `sample` gives only the size of the data."""

    keeper: Keeper
    partitions: list[Any]
    states: list[Any]
    encoding: work.Encoding
    sample: Sample
    parameters: Parameters
    report: Report

    def grow(self, context: Context) -> Any:
        """Return the tree's nodes and side tables."""
        self._store, self._rows_done = NodeStore(self.sample.n_rows), 0
        self._step = RemoteNodeStep(context, None, self._store, self.encoding.layout)
        self._shared = share((self.encoding, self.parameters))
        schema = self.encoding.schema
        n_records = 256 * schema.n_features + int(schema.n_categories.sum())
        record_bytes = 8 * self.sample.n_outputs * (2 + max(self.sample.n_classes, 2))
        nodes_per_round = max(1, ROUND_BYTES // (n_records * record_bytes))

        nodes = self._expand([self._step.root(self.sample.n_rows, self.parameters.random_state)])
        small: list[RemoteNode] = []
        while nodes:
            small += filter(self._is_small, nodes)
            large = [node for node in nodes if not self._is_small(node)]
            batches = batched(large, nodes_per_round, strict=False)
            nodes = [child for batch in batches for child in self._expand(batch)]
        for bundles in batched(self._bundles(small), TASKS_PER_ROUND, strict=False):
            self._grow_subtrees(bundles)
        self.keeper.release(self.states)
        return assemble([self._store], ThreadPool())

    def _is_small(self, node: RemoteNode) -> bool:
        n_values = node.count * self.encoding.schema.n_features
        return node.may_split and n_values <= self.encoding.tuning.task_values

    def _expand(self, nodes: Sequence[RemoteNode]) -> list[RemoteNode]:
        """Take the node step for each node, and return their children."""
        children = []
        while True:
            results = [(node, self._step.attempt(node)) for node in nodes]
            children += [child for _, own in results for child in own or ()]
            self._rows_done += sum(node.count for node, own in results if own == [])
            if not (nodes := [node for node, own in results if own is None]):
                return children
            # Splitting gives every partition a new state, so it waits until all nodes are ready.
            searching = [node for node in nodes if node.requests[0][1] != "split"]
            if searching:
                self._answer(searching)
            else:
                self._split(nodes)
            self.report(self._rows_done / self.sample.n_rows)

    def _split(self, nodes: list[RemoteNode]) -> None:
        earlier, splits = self.states, share([node.requests[0] for node in nodes])
        tasks = map_tasks(work.split_nodes, self.partitions, earlier, self._shared, splits)
        self.states = self.keeper.keep(tasks)
        self._answer(nodes)
        self.keeper.release(earlier)

    def _answer(self, nodes: list[RemoteNode]) -> None:
        """Run one round of tasks, which answers the requests of all these nodes."""
        requesters = [node for node in nodes for _ in node.requests]
        requests = [request for node in nodes for request in node.requests]
        refinements = [index for index, request in enumerate(requests) if request[1] == "refine"]
        n_categories = [
            len(feature.categories) if feature.kind == "category" else 0
            for feature in self.encoding.schema.features
        ]
        for index in refinements:
            *head, column, wanted = requests[index]
            fraction = min(1, ROUND_COLUMNS / len(refinements))
            known = requesters[index].ranges[column]
            query = ranges.make_query(known, wanted, n_categories[column], fraction)
            requests[index] = (*head, column, query)
        tasks = map_tasks(work.answer, self.partitions, self.states, self._shared, share(requests))
        answers = compute(task(work.count_distinct, reduce_tasks(work.merge_answers, tasks)))
        for (index, method), answer in answers.items():
            node = requesters[index]
            if method == "refine":
                column, query = requests[index][-2:]
                node.ranges[column] = ranges.apply_answer(
                    node.ranges[column], query, answer, n_categories[column]
                )
            else:
                node.answers[requests[index]] = answer

    def _bundles(self, nodes: list[RemoteNode]) -> Iterator[list[RemoteNode]]:
        """Group the small nodes into tasks of about the largest size allowed."""
        bundle, n_rows = list[RemoteNode](), 0
        max_rows = self.encoding.tuning.task_values // self.encoding.schema.n_features
        for node in sorted(nodes, key=lambda node: -node.count):
            if n_rows + node.count > max_rows:
                yield bundle
                bundle, n_rows = [], 0
            bundle.append(node)
            n_rows += node.count
        if bundle:
            yield bundle

    def _grow_subtrees(self, bundles: Sequence[list[RemoteNode]]) -> None:
        keys = share([[node.key for node in bundle] for bundle in bundles])
        taken = map_tasks(work.take_nodes, self.partitions, self.states, keys)
        encoding = share(self.encoding)
        tasks = [
            task(
                work.grow_subtrees,
                encoding,
                share({node.key: self._root_of_subtree(node) for node in bundle}),
                self.sample.total_weight,
                *map_tasks(getitem, taken, index),
            )
            for index, bundle in enumerate(bundles)
        ]
        for bundle, subtrees in zip(bundles, compute(tasks), strict=True):
            for node in bundle:
                self._store.add_subtree(*node.position[:2], subtrees[node.key])
                self._rows_done += node.count
        self.report(self._rows_done / self.sample.n_rows)

    def _root_of_subtree(self, node: RemoteNode) -> tuple[Parameters, tuple[float, float]]:
        (_, depth, seed, mean_bounds), whole = node.position, self.parameters
        return whole._replace(
            max_depth=whole.max_depth - depth,
            max_leaf_nodes=whole.max_leaf_nodes and whole.max_leaf_nodes - depth,
            random_state=seed,
        ), mean_bounds
