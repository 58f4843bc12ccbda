"""The checks of a model from a file, in addition to those of any restored tree."""

from typing import Any

import numpy as np

from cart._estimators.base import BaseTree
from cart._inspect.node_values import classes_of
from cart._model.validation import are_finite, require
from cart._tree import NODE, SIDE_TABLES
from cart._utils.threads import check_n_jobs


def check_state(state: dict[str, Any]) -> None:
    """Check the state before anything is cast, or allocated with a size from the file."""
    side_tables = [(state["annexes"][name], dtype) for name, dtype in SIDE_TABLES.items()]
    for fields, dtype in [(state["nodes"], NODE), *side_tables]:
        for name in dtype.names or ():
            require(fields[name].dtype == dtype[name] and fields[name].ndim == 1, f"array {name!r}")
    require(type(state["n_outputs"]) is int, "n_outputs")
    factor, exponent = state["weight_unit"]
    require(0 < factor < np.inf and type(exponent) is int and abs(exponent) < 2**15, "weight_unit")


def check_model(model: BaseTree) -> None:
    tree = model.tree_
    check_n_jobs(model.n_jobs)
    counts = [model.n_features_in_, model.n_outputs_]
    require(counts == [tree.n_features, tree.n_outputs], "counts of columns")
    require(bool(tree._n_classes) == (model._estimator_type == "classifier"), "estimator")
    if (names := vars(model).get("output_names_")) is not None:
        are_text = all(isinstance(name, str) for name in names)
        require(names.shape == (tree.n_outputs,) and are_text, "output_names_")
    if tree._n_classes:
        _check_classes(model)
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
    listed = tree._side_tables["class_weights"]
    outputs, classes = np.divmod(listed["key"], tree.max_n_classes)
    require((classes < tree.n_classes[outputs]).all(), "class_weights")
    require(are_finite(listed["value"]) and (listed["value"] > 0).all(), "class_weights")
    if tree.n_outputs > 1:
        n_listed = len(np.unique(listed["node"].astype(np.int64) * tree.n_outputs + outputs))
        is_complete = n_listed == tree.n_leaves * tree.n_outputs
        require(is_complete and not tree._nodes["to_right"][listed["node"]].any(), "class_weights")
    probabilities = tree._side_tables["values"]["value"]
    require(((probabilities >= 0) & (probabilities <= 1)).all(), "values")
    if factors is not None:
        require(tree.n_outputs == 1 and (factors.costs > 0).all(), "class_factors")
        for name, own in factors._asdict().items():
            if name != "cost_matrix" or own is not None:
                shape = shapes[0] * (2 if name == "cost_matrix" else 1)
                require(own.shape == shape and are_finite(own) and (own >= 0).all(), name)
