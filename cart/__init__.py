"""Exact classification and regression trees, faster than approximate ones."""

from importlib.util import find_spec as _find_spec

if _find_spec("cart._splitter") is None:
    raise ImportError(
        f"Python found cart's source folder, {__path__[0]}, which holds no compiled kernels and "
        "hides the installed package. Run from another folder, or use `python -P`. "
        "For the tests, run `pytest` rather than `python -m pytest`."
    )

from cart._bounds import error_bound, pac_sample_size
from cart._cv import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from cart._errors import NotFittedError, UnseenCategoryWarning
from cart._estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cart._measures import impurity, information_gain

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "NotFittedError",
    "UnseenCategoryWarning",
    "error_bound",
    "impurity",
    "information_gain",
    "pac_sample_size",
]

# Pickles then name `cart` itself, so that they outlive any move of a private module.
for _name in __all__:
    globals()[_name].__module__ = __name__
