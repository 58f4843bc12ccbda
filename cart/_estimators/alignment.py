"""Pairing y, weights and groups with the rows of X, and y's columns with a model's outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.sources import is_lazy
from cart._input.targets import check_same_row_order

PLAIN_TYPES = {np.ndarray, list, type(None)}  # These are in memory and have no index.


def aligned_rows(X: Any, *per_row: Any) -> tuple[Any, ...]:
    """Return y and any weights and groups, in memory if X is. Raise if their order is in doubt."""
    # With a lazy X, the Dask code compares the partitions once it has computed them.
    if PLAIN_TYPES.issuperset(map(type, per_row)) or is_lazy(X):
        return per_row
    if any(map(is_lazy, per_row)):
        from cart._dask.alignment import compute_together

        _, per_row = compute_together(X, per_row, [])
    for name, values in zip(("y", "sample_weight", "groups"), per_row, strict=False):
        check_same_row_order(X, values, name)
    return per_row


def output_names(y: Any) -> NDArray[np.object_] | None:
    """The names of y's columns, if it has several and they are distinct."""
    names = [str(label) for label in _column_labels(y)]
    return np.array(names, object) if 1 < len(names) == len(set(names)) else None


def aligned_outputs(y: Any, names: NDArray[np.object_] | None) -> Any:
    """Return the columns of y that have the names of a model's outputs, in the model's order."""
    if names is None:
        return y
    label_of, positions = {str(label): label for label in _column_labels(y)}, range(len(names))
    if absent := [name for name in names if name not in label_of]:
        # The labels 0, 1, 2... that pandas gives by default are not names.
        if not label_of or [*map(str, positions)] in (list(label_of), list(names)):
            return y
        raise ValueError(
            f"y lacks the column {absent[0]!r}. Name its columns {list(names)}, as in training, "
            "or pass an array to match them by position."
        )
    labels = [label_of[name] for name in names]
    return y.select(labels) if hasattr(type(y), "column_names") else y[labels]


def _column_labels(y: Any) -> Any:
    if hasattr(type(y), "column_names"):  # PyArrow's `columns` are the data.
        return y.column_names
    return y.columns if hasattr(type(y), "columns") else ()
