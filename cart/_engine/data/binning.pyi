from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.table import Table
from cart._utils.thread_pool import Team

class Bins:
    table: Table
    layout: NDArray[np.float64]
    matrix: NDArray[np.uint8]
    def __init__(
        self,
        table: Table,
        team: Team,
        max_bins: int,
        layout: NDArray[np.float64] | None = None,
        matrix: NDArray[np.uint8] | None = None,
    ) -> None: ...
    def edges_of(self, column: int) -> tuple[NDArray[np.float64], NDArray[Any]]: ...
