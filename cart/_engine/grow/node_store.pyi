from typing import Any

from numpy.typing import NDArray

from cart._utils.thread_pool import ThreadPool

type TreeArrays = tuple[NDArray[Any], dict[str, NDArray[Any]]]

class NodeStore:
    def __init__(self, n_rows: int) -> None: ...
    def add_subtree(self, start: int, depth: int, arrays: TreeArrays) -> None: ...

def assemble(stores: list[NodeStore], pool: ThreadPool) -> TreeArrays: ...
