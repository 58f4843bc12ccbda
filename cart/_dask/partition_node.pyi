import numpy as np
from numpy.typing import NDArray

from cart._engine.data.binning import Bins
from cart._engine.node.context import Context

class PartitionNode:
    def __init__(self, context: Context, bins: Bins) -> None: ...
    def load(self, ids: NDArray[np.uint32], targets: NDArray[np.float64] | None) -> None: ...
    def sides(
        self, column: int, threshold: float | None, category_sides: bytes | None, missing_side: int
    ) -> tuple[NDArray[np.bool_], float, float]: ...
