"""The package's own exceptions, and the import of optional packages."""

from importlib import import_module
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before it was fitted."""


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {module.partition('.')[0]}. Install it, or cart's extra [{extra}]."
        ) from error
