"""X in the forms that the searches read."""

from threading import Lock

from cart._engine.data.binning import Bins, choose_bins, encode
from cart._engine.data.sparse_entries import SparseEntries
from cart._input.table import Table
from cart._utils.thread_pool import ThreadPool


class Dataset:
    """A table and its encodings, each of which is made once, when a builder first needs it.

    Builders only read a dataset, so any number of them can use it, in turn or in parallel.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self._bins: dict[int, Bins] = {}
        self._sparse_entries: SparseEntries | None = None
        self._lock = Lock()

    def bins(self, max_bins: int, pool: ThreadPool) -> Bins:
        with self._lock:
            if max_bins not in self._bins:
                layout = choose_bins(self.table, max_bins, pool)
                self._bins[max_bins] = Bins(self.table, layout, encode(self.table, layout, pool))
            return self._bins[max_bins]

    def sparse_entries(self, pool: ThreadPool) -> SparseEntries:
        with self._lock:
            if self._sparse_entries is None:
                self._sparse_entries = SparseEntries(self.table, pool)
            return self._sparse_entries
