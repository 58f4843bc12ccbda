"""The package's own exceptions and warnings."""

import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from cart._utils.pickling import Public


class NotFittedError(ValueError, AttributeError, metaclass=Public):
    """An estimator was used before it was fitted.

    Examples
    --------
    >>> import cart
    >>> try:
    ...     cart.DecisionTreeClassifier().predict([[0]])
    ... except cart.NotFittedError as error:
    ...     print(error)
    This DecisionTreeClassifier is not fitted yet. Call fit first.
    """


class InvalidParameterError(ValueError, TypeError, metaclass=Public):
    """A parameter has a value or type that it cannot take."""


class UnseenCategoryWarning(UserWarning, metaclass=Public):
    """A column holds new categories. They go to the child with more training weight.

    Examples
    --------
    >>> import cart, warnings
    >>> model = cart.DecisionTreeClassifier().fit([["a"], ["a"], ["b"]], [0, 0, 1])
    >>> with warnings.catch_warnings(action="ignore", category=cart.UnseenCategoryWarning):
    ...     model.predict([["c"]])
    array([0])
    """


SKLEARN_MODULES = {
    "NotFittedError": "sklearn.exceptions",
    "InvalidParameterError": "sklearn.utils._param_validation",
}


def make_error(kind: Any, message: str) -> Exception:
    """An error that is also scikit-learn's error of that name, if the program uses scikit-learn."""
    module = SKLEARN_MODULES[kind.__name__]
    # A lazy import may not run until the `except` clause that is meant to catch this error.
    if not {"sklearn", module}.isdisjoint(getattr(sys, "lazy_modules", ())):
        with suppress(ImportError):
            import_module(module)
    theirs = getattr(sys.modules.get(module), kind.__name__, None)
    error: Exception = (kind if theirs is None else _subclass_of_both(kind, theirs))(message)
    return error


@cache
def _subclass_of_both(kind: Any, theirs: Any) -> type[Exception]:
    def reduce(error: Exception) -> tuple[Any, ...]:
        return make_error, (kind, str(error))

    return type(kind.__name__, (kind, theirs), {"__reduce__": reduce, "__module__": "cart"})
