from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from cart._engine.grow.builder import Builder

def grow(
    builder: Builder, report: Callable[[float], object] | None
) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]: ...
