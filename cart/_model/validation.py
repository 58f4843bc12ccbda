"""What a tree from a pickle or a file must meet, since prediction and the views rely on it."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from cart._input.features import NANOSECONDS, Feature, Kind, Origin
from cart._input.raw import TIMES
from cart._input.targets import MAX_CLASSES
from cart._model.nodes import checked_depths


def check_tree(tree: Any) -> None:
    checked_depths(tree._nodes, tree.n_features)
    require(tree._schema.naming in (None, "text", "other"), "naming")
    features = tree._schema._features or ()
    for feature in features:
        _check_feature(feature)
    require(len({feature.name for feature in features}) == len(features), "names of columns")
    _check_indices(tree)
    _check_numbers(tree)


def _check_indices(tree: Any) -> None:
    annexes, n_keys = tree._side_tables, tree.n_outputs * tree.max_n_classes
    require(n_keys <= MAX_CLASSES or not tree._n_classes, "classes")
    require(0 < tree.n_outputs <= max(1, len(tree._n_classes), len(annexes["values"])), "outputs")
    require(
        len(tree._n_classes) in (0, tree.n_outputs) and min(tree.n_classes, default=0) > 0,
        "outputs",
    )
    for name, items in annexes.items():
        require(
            _within(items["node"], tree.node_count) and (np.diff(items["node"]) >= 0).all(), name
        )
    require(_within(annexes["class_weights"]["key"], n_keys), "class_weights")
    require(_within(annexes["surrogates"]["feature"], tree.n_features), "surrogates")
    if tree._n_classes:
        require(_within(tree._nodes["value"], tree.max_n_classes), "classes")
        require(not len(annexes["values"]) or tree._n_classes == [2], "values")
    elif tree.n_outputs > 1:
        require(len(annexes["values"]) == tree.node_count * tree.n_outputs, "values")

    sides, surrogates = annexes["level_sides"], annexes["surrogates"]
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
    levels = feature.categories
    require(
        isinstance(feature.name, str)
        and feature.kind in get_args(Kind)
        and feature.unit in NANOSECONDS
        and isinstance(feature.zone, str | None)
        and isinstance(feature.is_whole, bool)
        and feature.origin in (None, *get_args(Origin))
        and isinstance(feature.pools, bool)
        and (feature.kind == "category" or not feature.pools)
        and bool(levels) == (feature.kind in ("category", "ordered"))
        and all(isinstance(level, str | int | float) and level == level for level in levels)
        and len(set(levels)) == len(levels),
        f"column {feature.name!r}",
    )


def _check_numbers(tree: Any) -> None:
    nodes, sides = tree._nodes, tree._side_tables["level_sides"]
    require(are_finite(nodes["weight"]) and (nodes["weight"] > 0).all(), "weights")
    require(
        are_finite(nodes["value"]) and are_finite(tree._side_tables["values"]["value"]), "values"
    )
    require((nodes["n_rows"] > 0).all() and (nodes["missing_left"] <= 1).all(), "nodes")
    require((nodes["feature"][nodes["to_right"] == 0] == -2).all(), "leaves")
    kinds = np.array([feature.kind for feature in tree._schema._features or ()], str)
    for rules in (nodes[nodes["to_right"] > 0], tree._side_tables["surrogates"]):
        cuts, own = rules["threshold"], kinds[rules["feature"]] if len(kinds) else np.array([""])
        require((np.isnan(cuts) == (own == "category")).all() and "id" not in own, "thresholds")
        require(not (np.isin(own, TIMES) & (abs(cuts) > 2**63) & (cuts < np.inf)).any(), "times")
        # A residual is what rounding took from its threshold.
        require((abs(rules["residual"]) <= np.fmax(abs(cuts) * 2.0**-51, 0)).all(), "residuals")
        require(are_finite(rules["residual"]), "residuals")
    # Levels are found by bisection.
    by_node, by_rule, by_level = (np.diff(sides[key]) for key in ("node", "rule", "level"))
    is_sorted = (by_node > 0) | (by_rule > 0) | ((by_rule == 0) & (by_level > 0))
    require(is_sorted.all() and np.isin(sides["goes_right"], (0, 1)).all(), "level_sides")


def are_finite(values: NDArray[Any]) -> bool:
    return values.dtype == np.float64 and bool(np.isfinite(values).all())
