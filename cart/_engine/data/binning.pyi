import numpy as np
from numpy.typing import NDArray

from cart._input.table import Table
from cart._utils.thread_pool import ThreadPool

type _Floats = NDArray[np.float64]

def choose_bins(table: Table, max_bins: int, pool: ThreadPool) -> _Floats: ...
def encode(table: Table, layout: _Floats, pool: ThreadPool) -> NDArray[np.uint8]: ...
def edges_of(layout: _Floats, column: int) -> tuple[_Floats, NDArray[np.bool_]]: ...

class Bins:
    table: Table
    def __init__(self, table: Table, layout: _Floats, codes: NDArray[np.uint8]) -> None: ...
