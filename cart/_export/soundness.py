"""What a model from a file must meet, beyond the indices that restoring any tree checks."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from cart._base import BaseTree
from cart._export.figures import classes_of
from cart._export.numerals import PER_SECOND
from cart._fitted_tree import Tree
from cart._input.features import Feature, Kind
from cart._input.raw import TIMES
from cart._threads import check_n_jobs
from cart._tree import ANNEXES, NODE


def require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"bad {part}")


def check_state(state: dict[str, Any]) -> None:
    """Before anything is cast, or sized by a number in the file."""
    annexes = state["annexes"]
    tables = [(state["nodes"], NODE), *((annexes[name], own) for name, own in ANNEXES.items())]
    for fields, dtype in tables:
        for name in dtype.names or ():
            require(fields[name].dtype == dtype[name] and fields[name].ndim == 1, f"array {name!r}")
    most = max(1, len(state["n_classes"]), len(annexes["values"]["node"]))
    require(type(state["n_outputs"]) is int and 0 < state["n_outputs"] <= most, "n_outputs")
    factor, exponent = state["weight_unit"]
    require(0 < factor < np.inf and type(exponent) is int and abs(exponent) < 2**15, "weight_unit")


def check_model(model: BaseTree) -> None:
    tree = model.tree_
    check_n_jobs(model.n_jobs)
    counts = [model.n_features_in_, model.n_outputs_]
    require(counts == [tree.n_features, tree.n_outputs], "counts of columns")
    require(bool(tree._n_classes) == (model._estimator_type == "classifier"), "estimator")
    if tree._n_classes:
        _check_classes(model)
    require(tree._schema.naming in (None, "text", "other"), "naming")
    features = tree._schema._features or ()
    for feature in features:
        _check_feature(feature)
    require(len({feature.name for feature in features}) == len(features), "names of columns")
    _check_numbers(tree)
    if hasattr(model, "cv"):
        results = vars(model)["cv_results_"]
        columns = [results[key] for key in ("ccp_alpha", "n_leaves", "mean_loss", "std_error")]
        require(all(own.shape == (len(columns[0]),) for own in columns), "cv_results_")


def _check_classes(model: Any) -> None:
    tree, factors = model.tree_, model.tree_._class_factors
    shapes = [classes.shape for classes in classes_of(model)]
    require(shapes == [(count,) for count in tree._n_classes], "classes_")
    counts = np.atleast_1d(model.n_classes_)
    require(counts.dtype.kind == "i" and counts.tolist() == tree._n_classes, "n_classes_")
    listed = tree._annexes["class_weights"]
    outputs, classes = np.divmod(listed["key"], tree.max_n_classes)
    require((classes < tree.n_classes[outputs]).all(), "class_weights")
    require(_are_finite(listed["value"]) and (listed["value"] > 0).all(), "class_weights")
    if tree.n_outputs > 1:
        n_listed = len(np.unique(listed["node"].astype(np.int64) * tree.n_outputs + outputs))
        is_complete = n_listed == tree.n_leaves * tree.n_outputs
        require(is_complete and not tree._nodes["to_right"][listed["node"]].any(), "class_weights")
    shares = tree._annexes["values"]["value"]
    require(((shares >= 0) & (shares <= 1)).all(), "values")
    if factors is not None:
        require(tree.n_outputs == 1 and (factors.costs > 0).all(), "class_factors")
        for name, own in factors._asdict().items():
            if name != "cost_matrix" or own is not None:
                shape = shapes[0] * (2 if name == "cost_matrix" else 1)
                require(own.shape == shape and _are_finite(own) and (own >= 0).all(), name)


def _check_feature(feature: Feature) -> None:
    levels = feature.levels
    require(
        isinstance(feature.name, str)
        and feature.kind in get_args(Kind)
        and feature.unit in PER_SECOND
        and isinstance(feature.zone, str | None)
        and isinstance(feature.is_whole, bool)
        and bool(levels) == (feature.kind in ("category", "ordered"))
        and all(isinstance(level, str | int | float) and level == level for level in levels)
        and len(set(levels)) == len(levels),
        f"column {feature.name!r}",
    )


def _check_numbers(tree: Tree) -> None:
    nodes, sides = tree._nodes, tree._annexes["level_sides"]
    require(_are_finite(nodes["weight"]) and (nodes["weight"] > 0).all(), "weights")
    require(_are_finite(nodes["value"]) and _are_finite(tree._annexes["values"]["value"]), "values")
    require((nodes["n_rows"] > 0).all() and (nodes["missing_left"] <= 1).all(), "nodes")
    require((nodes["feature"][nodes["to_right"] == 0] == -2).all(), "leaves")
    kinds = np.array([feature.kind for feature in tree._schema._features or ()], str)
    for rules in (nodes[nodes["to_right"] > 0], tree._annexes["surrogates"]):
        cuts, own = rules["threshold"], kinds[rules["feature"]] if len(kinds) else np.array([""])
        require((np.isnan(cuts) == (own == "category")).all() and "id" not in own, "thresholds")
        require(not (np.isin(own, TIMES) & (abs(cuts) > 2**63) & (cuts < np.inf)).any(), "times")
        require(_are_finite(rules["residual"]), "residuals")
    # Levels are found by bisection.
    by_node, by_rule, by_level = (np.diff(sides[key]) for key in ("node", "rule", "level"))
    is_sorted = (by_node > 0) | (by_rule > 0) | ((by_rule == 0) & (by_level > 0))
    require(is_sorted.all() and np.isin(sides["goes_right"], (0, 1)).all(), "level_sides")


def _are_finite(values: NDArray[Any]) -> bool:
    return values.dtype == np.float64 and bool(np.isfinite(values).all())
