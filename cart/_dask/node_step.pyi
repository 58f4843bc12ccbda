from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._dask.ranges import Ranges
from cart._engine.grow.node_store import NodeStore
from cart._engine.node.context import Context

class RemoteNode:
    key: int
    count: int
    may_split: bool
    position: tuple[int, int, int, tuple[float, float]]
    requests: list[tuple[Any, ...]]
    answers: dict[tuple[Any, ...], Any]
    ranges: list[Ranges]

class RemoteNodeStep:
    def __init__(
        self, context: Context, same_thread: None, store: NodeStore, layout: NDArray[np.float64]
    ) -> None: ...
    def root(self, n_rows: int, seed: int) -> RemoteNode: ...
    def attempt(self, node: RemoteNode) -> list[RemoteNode] | None: ...
