"""Reads and checks `sample_weight`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.targets import read_numbers
from cart._utils.checks import is_number

Weights = NDArray[np.float64] | None


class WeightUnit(NamedTuple):
    """A weight of 1 in the engine stands for a `sample_weight` of factor * 2 ** exponent."""

    factor: float = 1.0
    exponent: int = 0


def read_weights(sample_weight: Any, n_rows: int, has_all_rows: bool = True) -> Weights:
    """Without `has_all_rows`, this is one partition of the data, whose weights may all be 0."""
    if sample_weight is None:
        return None
    if is_number(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = read_numbers(sample_weight, "sample_weight", n_rows)
    if n_rows and weights.min() < 0:
        row = weights.argmin()
        raise ValueError(
            f"sample_weight is negative at row {row} ({weights[row]}). Weights must be 0 or more."
        )
    if has_all_rows and not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


def kept_rows(weights: Weights) -> NDArray[np.bool_] | None:
    """A mask of the rows of positive weight, or None if that is all of them."""
    return None if weights is None or weights.all() else weights > 0
