from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from cart._input.table import Table
from cart._model.compact_tree import CompactTree

def predict_rows(
    tree: CompactTree, table: Table, outputs: NDArray[Any] | None, count_threads: Callable[[], int]
) -> NDArray[Any]: ...
