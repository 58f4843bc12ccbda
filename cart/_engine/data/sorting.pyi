import numpy as np
from numpy.typing import NDArray

def argsort(values: NDArray[np.float64]) -> NDArray[np.uint32]: ...
