"""Exact classification and regression trees, faster than approximate ones."""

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
from cart._inspect.explain import explain
from cart._inspect.impurity import impurity, information_gain
from cart._inspect.segments import segments
from cart._utils.errors import NotFittedError, UnseenCategoryWarning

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

# Pickles then name `cart` itself, so that they outlive any move of a private module.
for _name in __all__:
    globals()[_name].__module__ = __name__
