from cart._input.table import Table
from cart._utils.thread_pool import ThreadPool

class SparseEntries:
    def __init__(self, table: Table, pool: ThreadPool) -> None: ...
