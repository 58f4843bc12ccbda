import numpy as np
from numpy.typing import NDArray

from cart._engine.criteria.statement import Statement

def measure(
    statement: Statement, ids: NDArray[np.uint32], targets: NDArray[np.float64], starts: list[int]
) -> tuple[float, float]: ...
