"""Pairing the rows of X with those of y, the weights and the groups.

Rows are paired by position, but a shuffle, which merges and sorts also use, may order them
differently each time it runs. So all inputs must come from one run of it. That means computing
them in one call, and without optimization, which would give each input a shuffle of its own.
"""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, compress, islice, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.task_spec import Task

from cart._dask.cluster import Keeper, compute, map_tasks, refuse_lost_workers, share, task
from cart._input.sources import is_lazy

NAMES = ("y", "sample_weight", "groups")
SHUFFLE = re.compile("(disk|p2p|task|simple)shuffle|hashjoinp2p|broadcastjoin")


def to_partitions(values: Any) -> list[Any]:
    """Return a task for each partition of a collection, or none for values in memory."""
    if isinstance(values, da.Array):
        return list(whole_rows(values).to_delayed(optimize_graph=False).ravel())
    return list(values.to_delayed(optimize_graph=False)) if is_lazy(values) else []


def whole_rows(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 else array


def check_same_shuffles(X: Any, others: Sequence[Any]) -> bool:
    """Raise unless all inputs went through the same shuffles. Return whether there were any."""
    ours, *theirs = (
        set(_shuffles(values.__dask_graph__())) if is_lazy(values) else set()
        for values in (X, *others)
    )
    for name, values, own in zip(NAMES, others, theirs, strict=False):
        if own != ours and values is not None and not np.isscalar(values):
            raise ValueError(
                f"X and {name} do not come from the same run of a Dask merge, shuffle or sort, so "
                "their rows may be in different orders. Select both from one Dask DataFrame, as in "
                f"table[columns] and table['{name}'], without .values or .compute(); or first "
                "fix its order with table = table.persist()."
            )
    return bool(ours)


def _shuffles(graph: Mapping[Any, Any]) -> Iterator[str]:
    """Yield the names of the steps in a task graph that decide an order of rows."""
    for key, node in graph.items():
        if not (isinstance(key, tuple) and isinstance(node, Task | tuple)):
            continue  # Not a partition, or one that is persisted and so has a fixed order.
        if SHUFFLE.search(key[0]):
            yield key[0]
        elif isinstance(node, tuple):
            continue
        elif node.has_subgraph():
            yield from _shuffles(node.args[0])
        elif key[0].startswith("blockwisemerge") and node.args[0].key[1] != key[1]:
            yield key[0]  # The left frame is broadcast, so the order depends on the partitioning.


def compute_together(X: Any, others: Sequence[Any], tasks: list[Any]) -> tuple[Any, Any]:
    """Return the results of tasks on X's partitions, and y, weights and groups in memory."""
    with refuse_lost_workers(check_same_shuffles(X, others)):
        results, *computed = compute([tasks, *map(to_partitions, others)])
    pairs = zip(others, computed, strict=True)
    return results, [concatenate(own) if own else given for given, own in pairs]


def align(keeper: Keeper, X: Any, others: Sequence[Any]) -> tuple[list[Any], list[int], list[Any]]:
    """Return each input divided like X's non-empty partitions, their lengths, and kept tasks."""
    by_input = [to_partitions(values) or _in_memory(values) for values in (X, *others)]
    # Each goes through a new task, so that releasing it spares what the caller persisted.
    kept = keeper.keep([task(_same, each) for own in by_input for each in own])
    remaining = iter(kept)
    by_input = [list(islice(remaining, len(own))) for own in by_input]
    lengths, *other_lengths = compute([map_tasks(len, own) for own in by_input])
    inputs = [list(compress(by_input[0], lengths))]
    lengths, n_rows = list(filter(None, lengths)), sum(lengths)
    for name, values, own, sizes in zip(NAMES, others, by_input[1:], other_lengths, strict=True):
        if own and sum(sizes) != n_rows:
            raise ValueError(f"{name} has {sum(sizes)} rows but X has {n_rows}. They must match.")
        inputs.append(list(_repartition(own, sizes, lengths)) if own else [values] * len(lengths))
    check_index_order(compute(map_tasks(index_differences, *inputs)))
    return inputs, lengths, kept


def _in_memory(values: Any) -> list[Any]:
    if values is None or np.isscalar(values):
        return []
    return [share(values if hasattr(values, "__getitem__") else np.atleast_1d(values))]


def _same(value: Any) -> Any:
    return value


def _repartition(partitions: list[Any], sizes: list[int], lengths: list[int]) -> Iterator[Any]:
    starts = np.cumsum([0, *sizes])
    for first, end in pairwise(accumulate(lengths, initial=0)):
        used = np.flatnonzero((starts[:-1] < end) & (starts[1:] > first))
        spans = [(max(first - start, 0), end - start) for start in starts[used].tolist()]
        yield dask.delayed(_splice)(spans, *(partitions[index] for index in used))


def _splice(spans: list[tuple[int, int]], *partitions: Any) -> Any:
    pairs = zip(partitions, spans, strict=True)
    return concatenate([getattr(each, "iloc", each)[first:end] for each, (first, end) in pairs])


def concatenate(partitions: Sequence[Any]) -> Any:
    partitions = [each for each in partitions if len(each)] or partitions[:1]
    if len(partitions) == 1:
        return partitions[0]
    if hasattr(partitions[0], "iloc"):
        return sys.modules["pandas"].concat(partitions)
    return (np.ma if any(map(np.ma.isMA, partitions)) else np).concatenate(partitions)


def index_differences(X: Any, *others: Any) -> dict[str, int]:
    """For each pandas index that differs from X's, subtract the sums of their labels' hashes."""
    differences = {}
    for name, values in zip(NAMES, others, strict=False):
        if hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
            hashes = sys.modules["pandas"].util.hash_pandas_object
            differences[name] = int(hashes(X.index).sum()) - int(hashes(values.index).sum())
    return differences


def check_index_order(by_partition: Sequence[dict[str, int]]) -> None:
    """Raise if an index differs from X's in some partition, but has the same labels overall."""
    for name in NAMES:
        differences = [own[name] for own in by_partition if name in own]
        if differences and sum(differences) % 2**64 == 0:
            raise ValueError(
                f"The index of {name} has the labels of X's index in another order, so their rows "
                f"may not correspond. Select X and {name} from one DataFrame, or pass "
                f"{name}.values to pair them by position."
            )
