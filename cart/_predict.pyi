from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from cart._columns import Table

class Router:
    def __init__(self, nodes: NDArray[Any], n_features: int) -> None: ...
    def route(
        self, table: Table, payloads: NDArray[Any] | None, count_threads: Callable[[], int]
    ) -> NDArray[Any]: ...
