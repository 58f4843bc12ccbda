"""What sets the speed of a fit."""

from typing import NamedTuple

from cart._engine.grow.strategy import Strategy


class Tuning(NamedTuple):
    """What decides the speed of a fit and never its result. Tests force each path with it."""

    strategy: Strategy = Strategy.AUTOMATIC
    small_rows: int = 0  # A forced strategy leaves nodes up to this size to presorting.
    max_bins: int = 255
    pool_bytes: int = 24 << 20
    batch_bytes: int = 2 << 20
    tighten_share: float = 0.4  # Of a column's rows: with more to sort, slice its bins first.
    min_slice_rows: int = 1  # On average, for each float of a slice's record.
    task_cells: int = 1 << 26  # On Dask, a node of at most this many is finished as one task.
    min_threaded_cells: int = 1 << 15  # Of the whole table.
    min_shared_cells: int = 1 << 17  # Of one step.


TUNING = Tuning()
