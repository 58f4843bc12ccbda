from cart._engine.data.sample import Sample
from cart._engine.parameters import Parameters
from cart._input.table import Table
from cart._utils.thread_pool import ThreadPool

class Context:
    def __init__(
        self, table: Table, sample: Sample, parameters: Parameters, pool: ThreadPool
    ) -> None: ...
