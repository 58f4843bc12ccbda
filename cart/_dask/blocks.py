"""The encoded rows of a partition, as its worker holds them."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.features import Cells
from cart._input.schema import (
    Schema,
    matrix_table,
    training_table,
)
from cart._input.table import Table
from cart._input.weights import Weights
from cart._input.wide import is_rounded_by_float64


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
    is_nan: NDArray[np.bool_] = column.cells != column.cells
    return is_nan if column.mask is None else is_nan | column.mask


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


def sample_block(block: Block, step: int) -> tuple[Block, set[int]]:
    """Return about one row in every `step`, and the columns that float64 would round."""
    size = len(block.targets)
    rows = np.sort(np.random.default_rng(size).integers(size, size=size // step + 1))
    rounded = {i for i, own in enumerate(block.columns) if own and is_rounded_by_float64(own.cells)}
    return block.take(rows), rounded


def distinct_cells(block: Block, index: int) -> NDArray[Any] | None:
    column = block.columns[index]
    return None if column is None else np.unique(column.cells[~_is_missing(column)])


def join_distinct(*pieces: NDArray[Any] | None) -> NDArray[Any] | None:
    known = [piece for piece in pieces if piece is not None]
    return np.unique(np.concatenate(known)) if known else None
