from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._engine.criteria.problem import Criterion

_Floats = NDArray[np.float64]

class Paths:
    def __init__(self, nodes: NDArray[Any], n_features: int) -> None: ...
    def to(self, leaves: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def sum_losses(
        self,
        leaves: NDArray[np.intp],
        truths: _Floats,
        weights: _Floats,
        predictions: _Floats,
        criterion: Criterion,
    ) -> _Floats: ...
