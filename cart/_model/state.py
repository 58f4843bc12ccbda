"""A tree as plain dicts, lists, numbers and flat arrays: the form that saved models hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.class_weights import ClassFactors
from cart._input.schema import restore_schema
from cart._input.weights import WeightUnit
from cart._model.arrays import TreeArrays
from cart._model.validation import check_tree
from cart._tree import NODE, SIDE_TABLES

FORMAT_VERSION = 3


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model has format {version}, and this cart reads up to {FORMAT_VERSION}. "
            "Upgrade cart."
        )


def tree_state(tree: TreeArrays) -> dict[str, Any]:
    factors = tree._class_factors
    return {
        "nodes": _fields(tree._nodes),
        "annexes": {name: _fields(entries) for name, entries in tree._side_tables.items()},
        "schema": tree._schema.state(),
        "n_classes": list(tree._n_classes),
        "n_outputs": tree.n_outputs,
        "weight_unit": tuple(tree._weight_unit),
        "class_factors": None if factors is None else factors._asdict(),
    }


def restore_into(tree: TreeArrays, state: dict[str, Any]) -> None:
    """Initialize `tree` from a saved state, or raise ValueError if that is damaged."""
    factors = state["class_factors"]
    TreeArrays.__init__(
        tree,
        _records(state["nodes"], NODE),
        {name: _records(state["annexes"][name], dtype) for name, dtype in SIDE_TABLES.items()},
        restore_schema(state["schema"]),
        [int(count) for count in state["n_classes"]],
        int(state["n_outputs"]),
        WeightUnit(*state["weight_unit"]),
        None if factors is None else ClassFactors(**factors),
    )
    check_tree(tree)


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
