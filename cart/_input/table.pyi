from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

class Table:
    n_rows: int
    n_columns: int
    is_csc: bool
    def __init__(self, n_rows: int, n_columns: int, is_csr: bool = False) -> None: ...
    def set_matrix(self, matrix: _Array, mask: _Array | None = None) -> None: ...
    def set_column(
        self,
        index: int,
        cells: _Array,
        mask: _Array | None = None,
        lookup: _Array | None = None,
        n_categories: int = 0,
        residuals: _Array | None = None,
    ) -> None: ...
    def rank_column(
        self, index: int, ranks: _Array, mask: _Array | None, values: _Array
    ) -> None: ...
    def set_sparse(self, cells: _Array, indices: _Array, starts: _Array) -> bool: ...

def count_codes(codes: _Array, n_codes: int) -> NDArray[np.intp]: ...
