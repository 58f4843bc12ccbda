from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from cart._input.table import Table
from cart._model.router import Router

def route(
    router: Router, table: Table, payloads: NDArray[Any] | None, count_threads: Callable[[], int]
) -> NDArray[Any]: ...
