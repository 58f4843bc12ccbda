"""Learning one schema from all partitions, and encoding each of them on its worker."""

from collections.abc import Mapping, Sequence
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._dask import alignment, cluster
from cart._dask.blocks import Block
from cart._dask.cluster import Keeper, compute, map_tasks, reduce_tasks, share, task
from cart._engine.parameters import Parameters
from cart._input.features import MIN_KEPT_ROWS, Cells, Feature
from cart._input.raw import TIMES, Raw, as_categories
from cart._input.readers.objects import index_values, join_encoded
from cart._input.schema import (
    Schema,
    check_shape,
    learn_columns,
    listed_columns,
    title_of,
)
from cart._input.sources import Source, open_source
from cart._input.targets import read_targets
from cart._input.weights import kept_rows, read_weights
from cart._input.wide import is_rounded_by_float64

MAX_ROWS = 2**31 - 1
WIDER_FORM = {"boolean": "number", "date": "datetime"}


class Digest(NamedTuple):
    """As much of some partitions as is needed to learn the schema and the classes."""

    labels: Sequence[Any] | None
    columns: list[Raw]  # One value of each, or each of its categories a few times.
    mixed: set[int]  # The columns whose type differs between partitions.
    is_matrix: bool
    classes: list[NDArray[Any]]
    n_outputs: int
    target_range: tuple[float, float]
    max_weight: float


class Partitions(NamedTuple):
    """The training data on the workers. The lists have an entry for each non-empty partition."""

    schema: Schema
    digest: Digest
    lengths: list[int]
    blocks: list[Any]  # Tasks that hold a `Block`.
    cv_inputs: list[Any]  # Tasks that hold y and groups as they were given, if there are folds.


def read_partitions(
    keeper: Keeper,
    X: Any,
    others: Sequence[Any],
    parameters: Parameters,
    are_labels: bool,
    has_folds: bool,
) -> Partitions:
    """Read X and `others`, which are y, the weights and the groups."""
    inputs, lengths, given = alignment.align(keeper, X, others)
    check_shape((sum(lengths), X.shape[1]), MAX_ROWS)
    options = share(parameters._asdict())

    def learn(mixed: set[int]) -> Any:
        digests = map_tasks(_digest, *inputs[:3], options, are_labels, mixed)
        return compute(task(_learn_schema, reduce_tasks(_join_digests, digests), options))

    schema, digest = learn(set())
    if digest.mixed:
        schema, digest = learn(digest.mixed)
    if not digest.max_weight:
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")

    can_be_lost = bool(cluster.worker_addresses())
    tasks = map_tasks(_read_partition, *inputs, share(schema), share(digest), can_be_lost)
    read = keeper.keep(tasks)
    checksums = compute(map_tasks(getitem, read, "checksum"))
    blocks = keeper.keep(map_tasks(_if_unchanged, read, checksums, "block"))
    cv_inputs = []
    if has_folds:
        cv_inputs = keeper.keep(map_tasks(_if_unchanged, read, checksums, "cv_inputs"))
    keeper.release(given + read)
    return Partitions(schema, digest, lengths, blocks, cv_inputs)


def _digest(
    X: Any, y: Any, weights: Any, parameters: Mapping[str, Any], are_labels: bool, mixed: set[int]
) -> Digest:
    """The `mixed` columns are read as objects, as they would be if X were in one piece."""
    source = open_source(X)
    n_rows = source.shape[0]
    listed = listed_columns(parameters["categorical_features"], source) or ()
    targets = read_targets(y, n_rows, are_labels=are_labels)
    weights = read_weights(weights, n_rows, False)
    columns, is_kept = [], kept_rows(weights)
    is_matrix = source.matrix is not None and source.mask is None and not listed
    for index in range(source.shape[1]):
        if index in mixed:
            raw = index_values("text", getattr(X, "iloc", X)[:, index].tolist())
        else:
            raw = source.read_column(index, title_of(index, source.labels and source.labels[index]))
        if index in listed or raw.values is not None:
            raw = as_categories(raw).only(is_kept)
            counts = np.append(raw.missing().any(), raw.counts().clip(0, MIN_KEPT_ROWS))
            columns.append(raw._replace(cells=np.arange(-1, len(counts) - 1).repeat(counts)))
            continue
        rows = np.arange(1)
        if raw.form in TIMES or raw.cells[0] != raw.cells[0]:
            rows = np.flatnonzero(~raw.missing())
        if raw.form in TIMES and len(rows):  # Take the time most likely to need nanoseconds.
            rows = rows[[(raw.cells.view(np.int64)[rows] % 1000).argmax()]]
        is_matrix = is_matrix and not is_rounded_by_float64(raw.cells)
        columns.append(raw._replace(cells=raw.cells[rows[:1]], mask=None, exact=None))
    max_weight = 1.0 if weights is None else float(weights.max())
    of_y = targets.classes, targets.n_outputs, targets.range_among(weights)
    return Digest(source.labels, columns, set(), is_matrix, *of_y, max_weight)


def _join_digests(*digests: Digest) -> Digest:
    labels, columns, mixed, is_matrix, classes, _, ranges, max_weight = zip(*digests, strict=True)
    joined = [
        _join_columns(own, title_of(index, labels[0] and labels[0][index]))
        for index, own in enumerate(zip(*columns, strict=True))
    ]
    return digests[0]._replace(
        columns=[raw for raw, _ in joined],
        mixed={index for index, (_, is_mixed) in enumerate(joined) if is_mixed}.union(*mixed),
        is_matrix=all(is_matrix),
        classes=[np.unique(np.concatenate(own)) for own in zip(*classes, strict=True)],
        target_range=(min(low for low, _ in ranges), max(high for _, high in ranges)),
        max_weight=max(max_weight),
    )


def _join_columns(columns: Sequence[Raw], title: str) -> tuple[Raw, bool]:
    """Return the joined column, and whether the types were too different to join."""
    seen = [raw for raw in columns if len(raw.cells if raw.values is None else raw.values)]
    first = max(seen or columns, key=lambda raw: raw.form not in WIDER_FORM)
    if len({WIDER_FORM.get(raw.form, raw.form) for raw in seen}) > 1:
        return first, True
    if first.values is None:
        cells = np.concatenate([raw.cells for raw in seen or [first]])
        return first._replace(cells=cells), False
    if not first.is_ordered:
        # A partition with no categories has only missing values.
        parts = [(raw.cells, raw.values) if raw.values else (np.full(1, -1), []) for raw in columns]
        return join_encoded(first.form, parts)._replace(is_clock=first.is_clock), False
    if any(raw.values != first.values for raw in seen):
        raise ValueError(
            f"The ordered categories of {title} differ between partitions. "
            "Give it one CategoricalDtype."
        )
    return first, False


def _learn_schema(digest: Digest, parameters: Mapping[str, Any]) -> tuple[Schema, Digest]:
    """This runs on a worker, so that a column of ids never reaches the client."""
    source = Source((1, len(digest.columns)), lambda index, _: digest.columns[index], digest.labels)
    if digest.is_matrix or digest.mixed:  # With mixed columns, the caller has to digest X again.
        return Schema(source.shape[1]), digest._replace(columns=[])
    return learn_columns(source, parameters)[0], digest._replace(columns=[])


def _read_partition(
    X: Any, y: Any, weights: Any, groups: Any, schema: Schema, digest: Digest, can_be_lost: bool
) -> dict[str, Any]:
    block = _read_block(X, y, weights, schema, digest)
    checksum = block.checksum() if can_be_lost else []
    return {"checksum": checksum, "block": block, "cv_inputs": (y, groups)}


def _if_unchanged(partition: dict[str, Any], checksum: list[int], key: str) -> Any:
    """Refuse a recomputed partition whose rows have moved, since other tasks hold positions."""
    if partition["checksum"] != checksum:
        raise RuntimeError(cluster.ROWS_CHANGED)
    return partition[key]


def _read_block(X: Any, y: Any, weights: Any, schema: Schema, digest: Digest) -> Block:
    source = open_source(X)
    n_rows = source.shape[0]
    targets = read_targets(y, n_rows, are_labels=bool(digest.classes))
    labels = targets.values.reshape(n_rows, -1)
    for output, (own, classes) in enumerate(zip(targets.classes, digest.classes, strict=True)):
        if len(own) < len(classes):
            labels[:, output] = np.searchsorted(classes, own)[labels[:, output].astype(np.intp)]
    weights = read_weights(weights, n_rows, False)
    if digest.is_matrix:
        return Block(source.matrix, [], targets.values, weights)
    is_kept = kept_rows(weights)

    def read_column(index: int, feature: Feature) -> Cells | None:
        if feature.kind == "id":
            return None
        raw = source.read_column(index, schema.title(index))
        if is_kept is not None and raw.values is not None:  # The schema ignored the other rows.
            raw = raw._replace(cells=np.where(is_kept, raw.cells, -1))
        column = feature.read(raw, schema.title(index))
        if not feature.categories or column is None or column.lookup is None:
            return column
        # Every block gets the model's own codes, so that blocks can be joined.
        codes = np.nan_to_num(np.append(column.lookup, -1), nan=-1)
        codes = codes.astype(np.min_scalar_type(-len(feature.categories) - 1))
        return Cells(codes[column.cells], None, np.arange(len(feature.categories), dtype=float))

    columns = [read_column(*pair) for pair in enumerate(schema.features)]
    return Block(None, columns, targets.values, weights)
