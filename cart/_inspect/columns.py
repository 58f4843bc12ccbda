"""The columns of a table, both as the user knows them and as the splits compare them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.raw import TIMES, Raw
from cart._input.sources import is_lazy, open_source
from cart._inspect.splits import Splits


class Column(NamedTuple):
    raw: Raw
    codes: NDArray[Any]  # Numbers, counts of time, or indices of levels.
    is_missing: NDArray[np.bool_]

    def value(self, row: int) -> Any:
        if self.is_missing[row]:
            return None
        cell = self.raw.cells[row]
        if self.raw.values is not None:
            return self.raw.values[cell]
        if self.raw.form == "date":
            return cell.astype("M8[D]")
        return cell if self.raw.form in TIMES else cell.item()


class Columns:
    """By index, read on first use. The table must be one that the model has accepted."""

    def __init__(self, splits: Splits, X: Any) -> None:
        if is_lazy(X):
            raise TypeError("This needs the cells of X at hand. Compute some of its rows first.")
        self._splits, self._source = splits, open_source(X)
        self._positions = splits.tree._schema._positions(
            self._source, "the tree", splits.tree._used
        )
        self._sparse = None if self._source.sparse is None else self._source.sparse.tocsc()
        self._known: dict[int, Column] = {}

    def __getitem__(self, index: int) -> Column:
        if index not in self._known:
            self._known[index] = self._read(index)
        return self._known[index]

    def _read(self, index: int) -> Column:
        feature = self._splits.feature(index)
        title = f"column {feature.name!r}"
        if self._sparse is None:
            raw = self._source.read_column(self._positions[index], title)
        else:
            raw = Raw("number", self._sparse[:, [index]].toarray()[:, 0])
        read = feature.read(raw, title)
        if read is None:
            return Column(raw, np.zeros(len(raw.cells)), np.ones(len(raw.cells), bool))
        codes = read.cells if read.lookup is None else np.append(read.lookup, np.nan)[read.cells]
        is_missing = codes != codes
        return Column(raw, codes, is_missing if read.mask is None else is_missing | read.mask)
