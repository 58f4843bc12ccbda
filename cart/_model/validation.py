"""Checks of a tree from a pickle or a file, since prediction and the exports trust its arrays."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from cart._input.features import NANOSECONDS, Feature, Kind, Origin
from cart._input.raw import TIMES
from cart._input.targets import MAX_CLASSES
from cart._model.arrays import TreeArrays
from cart._tree import checked_depths


def check_tree(tree: TreeArrays) -> None:
    checked_depths(tree._nodes, tree.n_features)
    require(tree._schema.naming in (None, "text", "other"), "naming")
    features = tree._schema._features or ()
    for feature in features:
        _check_feature(feature)
    require(len({feature.name for feature in features}) == len(features), "names of columns")
    _check_indices(tree)
    _check_numbers(tree)


def _check_indices(tree: TreeArrays) -> None:
    tables, n_keys = tree._side_tables, tree.n_outputs * tree.max_n_classes
    require(n_keys <= MAX_CLASSES or not tree._n_classes, "classes")
    require(0 < tree.n_outputs <= max(1, len(tree._n_classes), len(tables["values"])), "outputs")
    require(len(tree._n_classes) in (0, tree.n_outputs) and min(tree.n_classes) > 0, "outputs")
    for name, entries in tables.items():
        require(_within(entries["node"], tree.node_count), name)
        require((np.diff(entries["node"]) >= 0).all(), name)
    require(_within(tables["class_weights"]["key"], n_keys), "class_weights")
    require(_within(tables["surrogates"]["feature"], tree.n_features), "surrogates")
    if tree._n_classes:
        require(_within(tree._nodes["value"], tree.max_n_classes), "classes")
        require(not len(tables["values"]) or tree._n_classes == [2], "values")
    elif tree.n_outputs > 1:
        require(len(tables["values"]) == tree.node_count * tree.n_outputs, "values")

    sides, surrogates = tables["level_sides"], tables["surrogates"]
    first, end = (np.searchsorted(surrogates["node"], sides["node"], s) for s in ("left", "right"))
    require(_within(sides["rule"], end - first + 1), "level_sides")
    features, is_surrogate = tree._nodes["feature"][sides["node"]], sides["rule"] > 0
    features[is_surrogate] = surrogates["feature"][(first + sides["rule"] - 1)[is_surrogate]]
    require(_within(features, tree.n_features), "level_sides")
    require(_within(sides["level"], tree._schema.n_categories[features]), "level_sides")


def _within(indices: NDArray[Any], end: Any) -> bool:
    return bool(((indices >= 0) & (indices < end)).all())


def require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"The model is damaged: it has bad {part}.")


def _check_feature(feature: Feature) -> None:
    categories = feature.categories
    require(
        isinstance(feature.name, str)
        and feature.kind in get_args(Kind)
        and feature.unit in NANOSECONDS
        and isinstance(feature.zone, str | None)
        and isinstance(feature.is_whole, bool)
        and feature.origin in (None, *get_args(Origin))
        and isinstance(feature.pools, bool)
        and isinstance(feature.converts_values, bool)
        and (feature.kind == "category" or not feature.pools)
        and bool(categories) == (feature.kind in ("category", "ordered"))
        and all(isinstance(value, str | int | float) and value == value for value in categories)
        and len(set(categories)) == len(categories),
        f"column {feature.name!r}",
    )


def _check_numbers(tree: TreeArrays) -> None:
    nodes, sides = tree._nodes, tree._side_tables["level_sides"]
    require(are_finite(nodes["weight"]) and (nodes["weight"] > 0).all(), "weights")
    require(are_finite(nodes["value"]), "values")
    require(are_finite(tree._side_tables["values"]["value"]), "values")
    require((nodes["n_rows"] > 0).all() and (nodes["missing_left"] <= 1).all(), "nodes")
    require((nodes["feature"][nodes["to_right"] == 0] == -2).all(), "leaves")
    kinds = np.array([feature.kind for feature in tree._schema._features or ()], str)
    for splits in (nodes[nodes["to_right"] > 0], tree._side_tables["surrogates"]):
        at, kind = splits["threshold"], kinds[splits["feature"]] if len(kinds) else np.array([""])
        require((np.isnan(at) == (kind == "category")).all() and "id" not in kind, "thresholds")
        require(not (np.isin(kind, TIMES) & (abs(at) > 2**63) & (at < np.inf)).any(), "times")
        # A residual is the rounding error of its threshold.
        require((abs(splits["residual"]) <= np.fmax(abs(at) * 2.0**-51, 0)).all(), "residuals")
        require(are_finite(splits["residual"]), "residuals")
    # Prediction finds a category by binary search.
    by_node, by_rule, by_category = (np.diff(sides[key]) for key in ("node", "rule", "level"))
    is_sorted = (by_node > 0) | (by_rule > 0) | ((by_rule == 0) & (by_category > 0))
    require(is_sorted.all() and np.isin(sides["goes_right"], (0, 1)).all(), "level_sides")


def are_finite(values: NDArray[Any]) -> bool:
    return values.dtype == np.float64 and bool(np.isfinite(values).all())
