import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float64]

class CriterionEntry:
    is_regression: bool
    degree: int
    unit: float
    uses_medians: bool
    needs_positive_mean: bool
    def sum_path_losses(
        self,
        parents: NDArray[np.int32],
        leaves: NDArray[np.intp],
        targets: _Floats,
        weights: _Floats,
        predictions: _Floats,
    ) -> _Floats: ...

CRITERIA: dict[str, CriterionEntry]
