from typing import Any

from numpy.typing import NDArray

class Table:
    n_rows: int
    n_columns: int
    has_wide_cells: bool
    def __init__(self, matrix: NDArray[Any], mask: NDArray[Any] | None = None) -> None: ...
    def rank_column(self, index: int, ranks: NDArray[Any], values: NDArray[Any]) -> None: ...
