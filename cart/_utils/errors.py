"""The package's own exceptions and warnings."""

import sys
from functools import cache
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before it was fitted."""


class InvalidParameterError(ValueError, TypeError):
    """A parameter has a value or type that it cannot take."""


class UnseenCategoryWarning(UserWarning):
    """A column holds levels that the model never saw. They follow the heavier children."""


SKLEARN_HOMES = {
    "NotFittedError": "sklearn.exceptions",
    "InvalidParameterError": "sklearn.utils._param_validation",
}


def make_error(kind: Any, message: str) -> Exception:
    """An error that is also scikit-learn's of that name, if scikit-learn is loaded."""
    twin = getattr(sys.modules.get(SKLEARN_HOMES[kind.__name__]), kind.__name__, None)
    error: Exception = (kind if twin is None else _joined(kind, twin))(message)
    return error


@cache
def _joined(kind: Any, twin: Any) -> type[Exception]:
    def reduce(error: Exception) -> tuple[Any, ...]:
        return make_error, (kind, str(error))

    return type(kind.__name__, (kind, twin), {"__reduce__": reduce, "__module__": "cart"})
