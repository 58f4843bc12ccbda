from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.table import Table

class Traversal:
    def __init__(
        self,
        nodes: NDArray[Any],
        category_sides: NDArray[Any],
        surrogates: NDArray[Any],
        n_categories: NDArray[np.int32],
    ) -> None: ...
    def leaves_of(self, table: Table, rows: NDArray[np.intp]) -> NDArray[np.intp]: ...
