from typing import Any

import numpy as np
from numpy.typing import NDArray

def checked_depths(nodes: NDArray[Any], n_features: int) -> NDArray[np.int32]: ...
def sum_upwards(nodes: NDArray[Any], n_features: int, table: NDArray[np.float64]) -> None: ...
