"""The columns of a table, both as the user gave them and as the splits compare them."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.raw import TIMES, Raw
from cart._input.sources import is_lazy
from cart._inspect.splits import Splits


class Column(NamedTuple):
    raw: Raw
    codes: NDArray[Any]  # Numbers, times as counts of their unit, or indices of categories.
    is_missing: NDArray[np.bool_]
    residuals: NDArray[np.float64] | None = None  # What rounding took from each code.

    def value(self, row: int) -> Any:
        if self.is_missing[row]:
            return None
        cell = self.raw.cells[row]
        if self.raw.values is not None:
            return self.raw.values[cell]
        if self.raw.form == "date":
            return cell.astype("M8[D]")
        return cell if self.raw.form in TIMES else cell.item()

    def exact_code(self, row: int) -> Any:
        code = self.codes[row].item()
        if self.residuals is not None:
            return Fraction(code) + Fraction(self.residuals[row])
        if self.codes.itemsize > 8:  # A float wider than 64 bits has no Python type.
            return Fraction(*code.as_integer_ratio()) if np.isfinite(code) else float(code)
        return code


def read_columns(splits: Splits, X: Any, indices: Iterable[int]) -> dict[int, Column]:
    if is_lazy(X):
        raise TypeError("X must be in memory here. Pass X.compute(), or some of its rows.")
    schema, wanted = splits.tree._schema, np.unique(np.fromiter(indices, np.intp))
    source = schema.open(X, wanted)
    positions = schema._positions(source, "the tree", wanted)
    sparse = None if source.sparse is None else source.sparse.tocsc()
    columns = {}
    for index in wanted.tolist():
        feature, title = splits.feature(index), schema.title(index)
        if sparse is None:
            raw = source.read_column(positions[index], title)
        else:
            raw = Raw("number", sparse[:, [index]].toarray()[:, 0])
        read = feature.read(raw, title)
        if read is None:
            columns[index] = Column(raw, np.zeros(len(raw.cells)), np.ones(len(raw.cells), bool))
            continue
        codes = read.cells if read.lookup is None else np.append(read.lookup, np.nan)[read.cells]
        is_missing = codes != codes if read.mask is None else (codes != codes) | read.mask
        columns[index] = Column(raw, codes, is_missing, read.residuals)
    return columns
