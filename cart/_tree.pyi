from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

NODE: np.dtype[np.void]
KEYED_VALUE: np.dtype[np.void]
SIDE_TABLES: dict[str, np.dtype[np.void]]

class GainKey(IntEnum):
    BEST_FIRST_GAIN = ...

def checked_depths(nodes: NDArray[Any], n_features: int) -> NDArray[np.int32]: ...
def sum_upwards(nodes: NDArray[Any], n_features: int, table: NDArray[np.float64]) -> None: ...

class Paths:
    parents: NDArray[np.int32]
    def __init__(self, nodes: NDArray[Any], n_features: int) -> None: ...
    def to(self, leaves: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]: ...
