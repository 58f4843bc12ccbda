"""A tree as plain dicts, lists, numbers and flat arrays: the form that saved models hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._fitted_tree import Tree
from cart._input.class_weights import ClassFactors
from cart._input.sample import WeightUnit
from cart._input.schema import restore_schema
from cart._nodes import checked_depths
from cart._tree import ANNEXES, NODE


def tree_state(tree: Tree) -> dict[str, Any]:
    factors = tree._class_factors
    return {
        "nodes": _fields(tree._nodes),
        "annexes": {name: _fields(items) for name, items in tree._annexes.items()},
        "schema": tree._schema.state(),
        "n_classes": list(tree._n_classes),
        "n_outputs": tree.n_outputs,
        "weight_unit": tuple(tree._weight_unit),
        "class_factors": None if factors is None else factors._asdict(),
    }


def restore_tree(state: dict[str, Any]) -> Tree:
    """Raises ValueError if any index in the state is out of place."""
    factors = state["class_factors"]
    tree = Tree(
        _records(state["nodes"], NODE),
        {name: _records(state["annexes"][name], dtype) for name, dtype in ANNEXES.items()},
        restore_schema(state["schema"]),
        [int(count) for count in state["n_classes"]],
        int(state["n_outputs"]),
        WeightUnit(*state["weight_unit"]),
        None if factors is None else ClassFactors(**factors),
    )
    checked_depths(tree._nodes, tree.n_features)
    _check_annexes(tree)
    return tree


def _check_annexes(tree: Tree) -> None:
    annexes, n_keys = tree._annexes, tree.n_outputs * tree.max_n_classes
    _require(
        len(tree._n_classes) in (0, tree.n_outputs) and min(tree.n_classes, default=0) > 0,
        "outputs",
    )
    for name, items in annexes.items():
        _require(
            _within(items["node"], tree.node_count) and (np.diff(items["node"]) >= 0).all(), name
        )
    _require(_within(annexes["class_weights"]["key"], n_keys), "class_weights")
    _require(_within(annexes["surrogates"]["feature"], tree.n_features), "surrogates")
    if tree._n_classes:
        _require(_within(tree._nodes["value"], tree.max_n_classes), "classes")
        _require(not len(annexes["values"]) or tree._n_classes == [2], "values")
    elif tree.n_outputs > 1:
        _require(len(annexes["values"]) == tree.node_count * tree.n_outputs, "values")

    sides, surrogates = annexes["level_sides"], annexes["surrogates"]
    first, end = (np.searchsorted(surrogates["node"], sides["node"], s) for s in ("left", "right"))
    _require(_within(sides["rule"], end - first + 1), "level_sides")
    features, is_surrogate = tree._nodes["feature"][sides["node"]], sides["rule"] > 0
    features[is_surrogate] = surrogates["feature"][(first + sides["rule"] - 1)[is_surrogate]]
    _require(_within(features, tree.n_features), "level_sides")
    _require(_within(sides["level"], tree._schema.n_levels[features]), "level_sides")


def _within(indices: NDArray[Any], end: Any) -> bool:
    return bool(((indices >= 0) & (indices < end)).all())


def _require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"The model is damaged: its {part} do not fit its tree.")


def _fields(records: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {name: records[name] for name in records.dtype.names or ()}


def _records(fields: dict[str, Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    names = dtype.names or ()
    records = np.empty(len(fields[names[0]]), dtype)
    for name in names:
        if np.shape(fields[name]) != records.shape:
            raise ValueError(f"The model is damaged: its array {name!r} has the wrong length.")
        records[name] = fields[name]
    return records
