import numpy as np
from numpy.typing import NDArray

from cart._engine.node.context import Context

def measure(
    context: Context, ids: NDArray[np.uint32], targets: NDArray[np.float64], starts: list[int]
) -> tuple[float, float]: ...
