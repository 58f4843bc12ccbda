"""Learning one schema from all partitions, and encoding each of them on its worker."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.features import MIN_KEPT_ROWS, Cells, Feature
from cart._input.raw import TIMES, Raw, as_categories
from cart._input.readers.objects import index_values, join_encoded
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

WIDER_FORM = {"boolean": "number", "date": "datetime"}


class Block(NamedTuple):
    """The encoded rows of a partition: a matrix if X is a plain one, or else columns."""

    matrix: NDArray[Any] | None
    columns: list[Cells | None]
    targets: NDArray[np.float64]
    weights: Weights

    def table(self, schema: Schema, distinct: Mapping[int, NDArray[Any]] | None = None) -> Table:
        """`distinct` has the sorted values, in all blocks, of columns that float64 would round."""
        if self.matrix is not None:
            return matrix_table(self.matrix, None)
        table = training_table(schema, len(self.targets), self.columns, distinct is None)
        for index, values in (distinct or {}).items():
            column = self.columns[index] or Cells(np.full(len(self.targets), np.nan))
            ranks = np.searchsorted(values, column.cells).astype(np.uint32)
            table.rank_column(index, ranks, _is_missing(column), values)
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


def _is_missing(column: Cells) -> NDArray[np.bool_]:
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
    """The little of some partitions that is needed to learn the schema and the classes."""

    labels: Sequence[Any] | None
    columns: list[Raw]  # One value of each, or each of its categories a few times.
    mixed: set[int]  # The columns whose type differs between partitions.
    is_matrix: bool
    classes: list[NDArray[Any]]
    n_outputs: int
    target_range: tuple[float, float]
    heaviest: float  # The largest weight.


def digest(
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
        columns.append(raw._replace(cells=raw.cells[rows[:1]], mask=None))
    heaviest = 1.0 if weights is None else float(weights.max())
    of_y = targets.classes, targets.n_outputs, targets.range_among(weights)
    return Digest(source.labels, columns, set(), is_matrix, *of_y, heaviest)


def join_digests(*digests: Digest) -> Digest:
    labels, columns, mixed, is_matrix, classes, _, ranges, heaviest = zip(*digests, strict=True)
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
        heaviest=max(heaviest),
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


def learn_from_digest(whole: Digest, parameters: Mapping[str, Any]) -> tuple[Schema, Digest]:
    """This runs on a worker, so that a column of ids never reaches the client."""
    source = Source((1, len(whole.columns)), lambda index, _: whole.columns[index], whole.labels)
    if whole.is_matrix or whole.mixed:  # With mixed columns, the caller has to digest X again.
        return Schema(source.shape[1]), whole._replace(columns=[])
    return learn_columns(source, parameters)[0], whole._replace(columns=[])


def read_block(X: Any, y: Any, weights: Any, schema: Schema, whole: Digest) -> Block:
    source = open_source(X)
    n_rows = source.shape[0]
    targets = read_targets(y, n_rows, are_labels=bool(whole.classes))
    labels = targets.values.reshape(n_rows, -1)
    for output, (own, classes) in enumerate(zip(targets.classes, whole.classes, strict=True)):
        if len(own) < len(classes):
            labels[:, output] = np.searchsorted(classes, own)[labels[:, output].astype(np.intp)]
    weights = read_weights(weights, n_rows, False)
    if whole.is_matrix:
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


def rounded_columns(block: Block) -> set[int]:
    return {
        i for i, c in enumerate(block.columns) if c is not None and is_rounded_by_float64(c.cells)
    }


def distinct_cells(block: Block, index: int) -> NDArray[Any] | None:
    column = block.columns[index]
    return None if column is None else np.unique(column.cells[~_is_missing(column)])


def join_distinct(*pieces: NDArray[Any] | None) -> NDArray[Any] | None:
    known = [piece for piece in pieces if piece is not None]
    return np.unique(np.concatenate(known)) if known else None
