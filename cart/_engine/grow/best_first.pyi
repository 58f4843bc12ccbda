from typing import Any

import numpy as np
from numpy.typing import NDArray

def best_first_splits(
    nodes: NDArray[Any], gains: NDArray[np.float64], max_leaves: int
) -> NDArray[np.bool_]: ...
