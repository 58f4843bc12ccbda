import numpy as np
from numpy.typing import NDArray

from cart._engine.criteria.statement import Statement
from cart._engine.data.binning import Bins

_Floats = NDArray[np.float64]
_Ids = NDArray[np.uint32]

def half_deviances(excesses: _Floats) -> _Floats: ...
def sides_of(
    bins: Bins,
    ids: _Ids,
    column: int,
    limit: float,
    level_sides: NDArray[np.uint8] | None,
    missing_left: bool,
) -> tuple[NDArray[np.bool_], float, float]: ...

class Shard:
    def __init__(
        self,
        statement: Statement,
        bins: Bins,
        ids: _Ids,
        targets: _Floats,
        frames: list[tuple[int, float]],
    ) -> None: ...
    def histogram(self) -> _Floats: ...
    def pick(
        self, column: int, lows: _Floats, highs: _Floats
    ) -> tuple[_Ids, NDArray[np.int32], _Floats]: ...
    def tally(
        self, positions: _Ids, cells: NDArray[np.int32], values: _Floats, n_cells: int
    ) -> tuple[_Floats, _Floats, _Floats]: ...
