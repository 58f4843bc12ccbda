"""Reading and checking `sample_weight`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.targets import read_numbers
from cart._utils.checks import is_number

Weights = NDArray[np.float64] | None


class WeightUnit(NamedTuple):
    """One of the engine's units is factor * 2 ** exponent of the user's."""

    factor: float = 1.0
    exponent: int = 0


def read_weights(sample_weight: Any, n_rows: int, is_whole: bool = True) -> Weights:
    """A part of the rows, unlike the whole, may have no weight at all."""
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
    if is_whole and not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


def kept_rows(weights: Weights) -> NDArray[np.bool_] | None:
    """Those of positive weight, or None if that is all."""
    return None if weights is None or weights.all() else weights > 0
