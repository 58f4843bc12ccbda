"""The tree as one of scikit-learn's estimators."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np

from cart._engine.parameters import directions_by_position
from cart._estimators.base import LEARNED, BaseTree
from cart._inspect.splits import Splits
from cart._model.arrays import ROUNDING
from cart._model.class_table import Floats
from cart._model.tree import Tree
from cart._utils.checks import is_by_name
from cart._utils.optional_imports import import_extra

NOT_COPIED = {"criterion", "categorical_features", "is_categorical_", "output_names_"}
NODE_FIELDS = {
    "left_child": "children_left",
    "right_child": "children_right",
    "missing_go_to_left": "missing_go_to_left",
}


def to_sklearn(model: BaseTree) -> Any:
    """Return a fitted scikit-learn tree with the same nodes, for SHAP, dtreeviz and the like.

    It warns if scikit-learn would predict differently: because it rounds X to float32, or
    because it has no `cost_matrix`. A criterion that it lacks is replaced by its default.

    Parameters
    ----------
    model : fitted estimator
        With no split on categories or times, and no surrogates.

    Returns
    -------
    sklearn.tree.DecisionTreeClassifier or DecisionTreeRegressor

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> cart.to_sklearn(model).predict([[7]]).tolist()
    ['yes']
    """
    splits = Splits(model)
    tree = splits.tree
    _check_is_numeric(splits)
    trees = import_extra("sklearn.tree", "sklearn", "to_sklearn")
    kind = trees.DecisionTreeClassifier if tree._n_classes else trees.DecisionTreeRegressor
    # A fit on one row gives whatever private attributes and node layout this release has.
    X, y = np.zeros((1, tree.n_features)), np.ones((1, tree.n_outputs))
    try:
        result = kind().set_params(criterion=model.criterion).fit(X, y)
    except ValueError:  # scikit-learn lacks the criterion, which matters only to a later fit.
        result = kind().fit(X, y)
    tree_kind, (_, _, _, *more), state = result.tree_.__reduce__()
    nodes = np.zeros(tree.node_count, state["nodes"].dtype)
    for field in nodes.dtype.names or ():
        nodes[field] = getattr(tree, NODE_FIELDS.get(field, field), 0)
    result.tree_ = tree_kind(tree.n_features, tree.n_classes, tree.n_outputs, *more)
    result.tree_.__setstate__(
        state
        | {"max_depth": tree.max_depth, "node_count": tree.node_count}
        | {"nodes": nodes, "values": _values(tree)}
    )
    shared = {*result.get_params(), *LEARNED} - NOT_COPIED
    vars(result).update({name: deepcopy(vars(model)[name]) for name in shared & set(vars(model))})
    result.max_features = "sqrt" if result.max_features == "auto" else result.max_features
    if is_by_name(result.monotonic_cst):
        result.monotonic_cst = directions_by_position(result.monotonic_cst, tree._schema)
    result.ccp_alpha = getattr(model, "ccp_alpha_", result.ccp_alpha)
    for difference in _differences(splits):
        warnings.warn(difference, stacklevel=2)
    return result


def _check_is_numeric(splits: Splits) -> None:
    if splits.has_surrogates:
        raise ValueError("to_sklearn cannot express surrogate splits. Fit with missing='learn'.")
    for feature in splits.used_features.values():
        if feature.kind not in ("number", "boolean"):
            held = "categories" if feature.categories else "times"
            raise ValueError(
                f"to_sklearn needs a tree on numbers, but column {feature.name!r} holds {held}. "
                "Convert it to numbers and refit."
            )


def _values(tree: Tree) -> Floats:
    values = np.array(tree.value)
    if tree._n_classes:
        # cart takes the first of classes that tie up to rounding, and scikit-learn the largest.
        top = values.max(axis=2, keepdims=True)
        values = np.where(values >= top * (1 - ROUNDING), top, values)
    return values


def _differences(splits: Splits) -> list[str]:
    tree, nodes, messages = splits.tree, splits.internal_nodes, []
    nodes = nodes[tree.threshold[nodes] < np.inf]
    thresholds, margins = tree.threshold[nodes], tree._nodes["margin"][nodes]
    # Rounding keeps order, so it is enough that the nearest possible values stay on their sides.
    with np.errstate(all="ignore"):
        below, above = ((thresholds + step).astype(np.float32) for step in (-margins, margins))
    unsafe = nodes[(below > thresholds) | (above <= thresholds) | np.isinf(below) | np.isinf(above)]
    if len(unsafe):
        names = [splits.feature(column).name for column in np.unique(tree.feature[unsafe])[:5]]
        messages.append(
            f"scikit-learn rounds X to float32, which may send training rows the other way at "
            f"{len(unsafe):,} of the splits, on {', '.join(map(repr, names))}. "
            "Fit on float32, or shift those columns towards zero."
        )
    factors = tree._class_factors
    if factors is not None and factors.cost_matrix is not None:
        differs = tree._predictions != _values(tree)[:, 0].argmax(1)
        if n_changed := differs[tree.feature < 0].sum():
            messages.append(
                f"scikit-learn has no cost_matrix, so its predict differs in {n_changed:,} of "
                "the leaves. Its predict_proba is the same."
            )
    return messages
