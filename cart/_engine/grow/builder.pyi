from collections.abc import Callable

from cart._engine.data.dataset import Dataset
from cart._engine.data.sample import Sample
from cart._engine.grow.node_store import TreeArrays
from cart._engine.parameters import Parameters
from cart._engine.tuning import Tuning
from cart._utils.thread_pool import ThreadPool

class TreeBuilder:
    def __init__(
        self,
        dataset: Dataset,
        sample: Sample,
        parameters: Parameters,
        tuning: Tuning,
        pool: ThreadPool,
        mean_bounds: tuple[float, float] = ...,
    ) -> None: ...
    def build(self, report: Callable[[float], object] | None = None) -> TreeArrays: ...
