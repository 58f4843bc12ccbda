from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from cart._columns import Table
from cart._exact_walk import ExactWalk

class Router:
    def __init__(self, exact: ExactWalk) -> None: ...
    def route(
        self, table: Table, payloads: NDArray[Any] | None, count_threads: Callable[[], int]
    ) -> NDArray[Any]: ...
