"""The import of optional packages."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {module.partition('.')[0]}. Install it, or from cart's "
            f'checkout its extra: pip install ".[{extra}]"'
        ) from error
