"""Settings that decide the speed of a fit and never its result. Tests force each path with them."""

from collections import Counter
from typing import Literal, NamedTuple


class Tuning(NamedTuple):
    strategy: Literal["histogram", "sort", "presort"] | None = None  # None picks the cheapest.
    small_rows: int = 0  # A forced strategy leaves nodes of up to this size to presorting.
    max_bins: int = 255
    cache_bytes: int = 24 << 20  # For the histograms that nodes keep for their children.
    batch_bytes: int = 2 << 20  # For each thread's histogram of a batch of columns.
    n_sub_bins: int = 0  # For each bin. With 0, it depends on the number of rows.
    sub_bin_fraction: float = 0.4  # A column with more of its rows to sort tries sub-bins first.
    min_sub_bin_rows: int = 1  # On average, for each float in the sub-bins' records.
    task_values: int = 1 << 26  # On Dask, a node with at most so many values is grown as one task.
    min_threaded_values: int = 1 << 15  # A smaller table uses only one thread.
    min_parallel_work: int = 1 << 17  # So does a smaller step.
    searches: Counter[str] | None = None  # If given, it counts how often each search runs.


TUNING = Tuning()
