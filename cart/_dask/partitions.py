"""Dask's collections as aligned partitions, and their reading on the workers."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.features import MIN_KEPT_ROWS, Cells
from cart._input.objects import index_values
from cart._input.raw import TIMES, Raw, as_categories
from cart._input.schema import (
    Schema,
    learn_columns,
    listed_columns,
    matrix_table,
    title_of,
    training_table,
)
from cart._input.sources import Source, open_source
from cart._input.table import Table
from cart._input.targets import read_targets
from cart._input.weights import Weights, kept_rows, read_weights
from cart._input.wide import is_rounded_by_float64


class Block(NamedTuple):
    """Rows in the model's terms. They are a matrix if X is a plain one."""

    matrix: NDArray[Any] | None
    columns: list[Cells | None]
    targets: NDArray[np.float64]
    weights: Weights

    def table(self, schema: Schema, distinct: Mapping[int, NDArray[Any]] | None = None) -> Table:
        """`distinct` has the values, in all blocks, of the columns that float64 would blur."""
        if self.matrix is not None:
            return matrix_table(self.matrix, None)
        table = training_table(schema, len(self.targets), self.columns, distinct is None)
        for index, values in (distinct or {}).items():
            column = self.columns[index] or Cells(np.full(len(self.targets), np.nan))
            ranks = np.searchsorted(values, column.cells).astype(np.uint32)
            table.rank_column(index, ranks, _gaps(column), values)
        return table

    def checksum(self) -> list[int]:
        cells = [column.cells for column in self.columns if column is not None]
        arrays = [self.matrix, self.targets, self.weights, *cells]
        return [zlib.crc32(np.ascontiguousarray(own)) for own in arrays if own is not None]

    def take(self, rows: NDArray[np.intp] | slice) -> Block:
        def of(array: Any) -> Any:
            if array is None or isinstance(rows, slice) or not array.flags.c_contiguous:
                return None if array is None else array[rows]
            return array.take(rows, axis=0, mode="clip")  # Several times faster than indexing.

        columns = [c and Cells(of(c.cells), of(c.mask), c.lookup) for c in self.columns]
        return Block(of(self.matrix), columns, of(self.targets), of(self.weights))


def _gaps(column: Cells) -> NDArray[np.bool_]:
    return np.asarray(
        (column.cells != column.cells) | (False if column.mask is None else column.mask)
    )


def join_blocks(blocks: Sequence[Block]) -> Block:
    def joined(arrays: Sequence[Any]) -> Any:
        return None if arrays[0] is None else np.concatenate(arrays)

    columns: list[Cells | None] = []
    for pieces in zip(*(block.columns for block in blocks), strict=True):
        known = next((piece for piece in pieces if piece is not None), None)
        if known is None:
            columns.append(None)
            continue
        sizes = [len(block.targets) for block in blocks]
        filled = [
            piece or Cells(np.zeros(size, known.cells.dtype), np.ones(size, bool))
            for piece, size in zip(pieces, sizes, strict=True)
        ]
        masks = [np.zeros(len(c.cells), bool) if c.mask is None else c.mask for c in filled]
        has_mask = any(piece.mask is not None for piece in filled)
        cells = joined([piece.cells for piece in filled])
        columns.append(Cells(cells, joined(masks) if has_mask else None, known.lookup))
    matrices, _, targets, weights = zip(*blocks, strict=True)
    return Block(joined(matrices), columns, joined(targets), joined(weights))


class Digest(NamedTuple):
    """As much of some partitions as decides the schema and the classes."""

    labels: Sequence[Any] | None
    columns: list[Raw]  # A few cells of each, or each of its levels a few times.
    is_matrix: bool
    classes: list[NDArray[Any]]
    n_outputs: int
    target_range: tuple[float, float]
    heaviest: float


def digest(X: Any, y: Any, weights: Any, categorical_features: Any, are_labels: bool) -> Digest:
    source = open_source(X)
    n_rows, listed = source.shape[0], listed_columns(categorical_features, source) or ()
    targets = read_targets(y, n_rows, are_labels=are_labels)
    weights = read_weights(weights, n_rows, False)
    columns, has_blurred = [], False
    for index in range(source.shape[1]):
        raw = source.read_column(index, title_of(index, source.labels and source.labels[index]))
        if index in listed or raw.values is not None:
            raw = as_categories(raw).only(kept_rows(weights))
            counts = np.append(raw.missing().any(), raw.counts().clip(0, MIN_KEPT_ROWS))
            cells = np.arange(-1, len(counts) - 1).repeat(counts)
            columns.append(raw._replace(cells=cells, mask=None))
            continue
        rows = np.arange(1)
        if raw.form in TIMES or raw.cells[0] != raw.cells[0]:
            rows = np.flatnonzero(~raw.missing())
        if raw.form in TIMES and len(rows):  # The one most likely to need nanoseconds.
            rows = rows[[(raw.cells.view(np.int64)[rows] % 1000).argmax()]]
        has_blurred |= raw.form not in TIMES and is_rounded_by_float64(raw.cells)
        columns.append(raw._replace(cells=raw.cells[rows[:1]], mask=None))
    is_matrix = source.matrix is not None and source.mask is None and not listed and not has_blurred
    return Digest(
        source.labels,
        columns,
        is_matrix,
        targets.classes,
        targets.n_outputs,
        targets.range_among(weights),
        1.0 if weights is None else float(weights.max()),
    )


def join_digests(*digests: Digest) -> Digest:
    return Digest(
        digests[0].labels,
        [
            _join_columns(own, title_of(index, digests[0].labels and digests[0].labels[index]))
            for index, own in enumerate(zip(*(each.columns for each in digests), strict=True))
        ],
        all(each.is_matrix for each in digests),
        [
            np.unique(np.concatenate(own))
            for own in zip(*(each.classes for each in digests), strict=True)
        ],
        digests[0].n_outputs,
        (
            min(each.target_range[0] for each in digests),
            max(each.target_range[1] for each in digests),
        ),
        max(each.heaviest for each in digests),
    )


def _join_columns(columns: Sequence[Raw], title: str) -> Raw:
    seen = [raw for raw in columns if len(raw.cells)] or columns[:1]
    first = next((raw for raw in seen if raw.values), seen[0])
    alike = [raw for raw in seen if raw.form == first.form]
    if first.values is None:
        return first._replace(cells=np.concatenate([raw.cells for raw in alike]))
    if first.is_ordered:
        if any(raw.values and raw.values != first.values for raw in alike):
            raise ValueError(
                f"The ordered categories of {title} differ between partitions. "
                "Give it one CategoricalDtype."
            )
        return first
    values = [None] * any(raw.values is None for raw in columns)  # Such a partition is all gaps.
    for raw in alike:
        values += map([*(raw.values or ()), None].__getitem__, raw.cells.tolist())
    return index_values(first.form, values)._replace(is_clock=first.is_clock)


def conclude(whole: Digest, parameters: Mapping[str, Any]) -> tuple[Schema, Digest]:
    """On a worker, so that a column of ids never reaches the driver."""
    source = Source((1, len(whole.columns)), lambda index, _: whole.columns[index], whole.labels)
    schema = Schema(source.shape[1]) if whole.is_matrix else learn_columns(source, parameters)[0]
    return schema, whole._replace(columns=[])


def read_block(X: Any, y: Any, weights: Any, terms: tuple[Schema, Digest]) -> Block:
    (schema, whole), source = terms, open_source(X)
    n_rows = source.shape[0]
    targets = read_targets(y, n_rows, are_labels=bool(whole.classes))
    labels = targets.values.reshape(n_rows, -1)
    for output, (own, classes) in enumerate(zip(targets.classes, whole.classes, strict=True)):
        if len(own) < len(classes):
            labels[:, output] = np.searchsorted(classes, own)[labels[:, output].astype(np.intp)]
    weights = read_weights(weights, n_rows, False)
    if whole.is_matrix:
        return Block(source.matrix, [], targets.values, weights)
    columns: list[Cells | None] = []
    for index, feature in enumerate(schema.features):
        title = schema.title(index)
        column = (
            None if feature.kind == "id" else feature.read(source.read_column(index, title), title)
        )
        if feature.categories and column is not None and column.lookup is not None:
            # Every block gets the model's own codes, so that blocks can be joined.
            codes = np.nan_to_num(np.append(column.lookup, -1), nan=-1)
            dtype = np.min_scalar_type(-len(feature.categories) - 1)
            lookup = np.arange(len(feature.categories), dtype=np.float64)
            column = Cells(codes.astype(dtype)[column.cells], None, lookup)
        columns.append(column)
    return Block(None, columns, targets.values, weights)


def blurred_columns(block: Block) -> set[int]:
    return {
        i for i, c in enumerate(block.columns) if c is not None and is_rounded_by_float64(c.cells)
    }


def distinct_cells(block: Block, index: int) -> NDArray[Any] | None:
    column = block.columns[index]
    return None if column is None else np.unique(column.cells[~_gaps(column)])


def join_distinct(*pieces: NDArray[Any] | None) -> NDArray[Any] | None:
    known = [piece for piece in pieces if piece is not None]
    return np.unique(np.concatenate(known)) if known else None
