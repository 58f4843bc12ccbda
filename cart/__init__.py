"""Exact classification and regression trees, faster than approximate ones."""

import sys as _sys
import typing as _typing
from importlib.util import find_spec as _find_spec

if _find_spec("cart._splitter") is None:
    raise ImportError(
        f"Python found cart's source folder, {__path__[0]}, which holds no compiled kernels and "
        "hides the installed package. Run from another folder, or use `python -P`. "
        "For the tests, run `pytest` rather than `python -m pytest`."
    )

from cart._estimators.cross_validated import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from cart._estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from cart._export.graphviz import export_graphviz
from cart._export.html.page import export_html
from cart._export.onnx.model import export_onnx
from cart._export.plot.partition import plot_partition
from cart._export.plot.pruning import plot_pruning
from cart._export.plot.tree import plot_tree
from cart._export.sklearn import to_sklearn
from cart._export.sql.expression import export_sql
from cart._export.storage.files import load, save
from cart._export.text import export_text
from cart._inspect.error_bounds import error_bound, pac_sample_size
from cart._inspect.explain import Step as Step
from cart._inspect.explain import explain
from cart._inspect.impurity import impurity, information_gain
from cart._inspect.segments import Segment as Segment
from cart._inspect.segments import segments
from cart._model.pruning import Bunch as Bunch
from cart._model.tree import Surrogate as Surrogate
from cart._model.tree import Tree as Tree
from cart._utils.errors import InvalidParameterError as InvalidParameterError
from cart._utils.errors import NotFittedError, UnseenCategoryWarning
from cart._utils.errors import make_error as _make_error  # noqa: F401
from cart._utils.pickling import Public as _Public
from cart._utils.pickling import public_class as _public_class  # noqa: F401

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "NotFittedError",
    "UnseenCategoryWarning",
    "error_bound",
    "explain",
    "export_graphviz",
    "export_html",
    "export_onnx",
    "export_sql",
    "export_text",
    "impurity",
    "information_gain",
    "load",
    "pac_sample_size",
    "plot_partition",
    "plot_pruning",
    "plot_tree",
    "save",
    "segments",
    "to_sklearn",
]

# Pickles refer to everything imported above by its name here, so keep these names. Functions
# need their module changed for that. Classes have the metaclass `Public` instead.
for _name in dir():
    _value = getattr(_sys.modules[__name__], _name)  # Unlike globals(), it resolves a lazy import.
    if getattr(_value, "__module__", "").startswith("cart.") and not isinstance(_value, _Public):
        _value.__module__, _value.__qualname__ = __name__, _name
del _name, _value

__version__: str

if not _typing.TYPE_CHECKING:  # A type checker would otherwise accept any name.

    def __getattr__(name: str) -> str:
        if name == "__version__":
            from importlib import metadata  # It is slow to import.

            for distribution in metadata.distributions(name="cart-trees"):
                return distribution.version
        raise AttributeError(f"module 'cart' has no attribute {name!r}")
