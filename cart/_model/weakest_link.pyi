from typing import Any

import numpy as np
from numpy.typing import NDArray

def collapse_alphas(
    nodes: NDArray[Any], n_features: int, gains: NDArray[np.float64]
) -> NDArray[np.float64]: ...
