"""Accuracy and R²."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.targets import read_labels, read_numbers


def accuracy(y: Any, predictions: NDArray[Any], weights: NDArray[np.float64] | None) -> float:
    _refuse_empty(predictions)
    classes, labels = read_labels(y, len(predictions))
    if isinstance(classes[0], str) != isinstance(predictions[0], str):
        raise ValueError(
            f"y holds labels such as {classes[0]!r}, but the model's are such as "
            f"{predictions[0]!r}. Convert y to the type it had in training."
        )
    return _mean(classes[labels.astype(np.intp)] == predictions, weights)


def r_squared(
    y: Any, predictions: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> float:
    _refuse_empty(predictions)
    targets = read_numbers(y, "y", len(predictions))
    if weights is not None:
        targets, predictions, weights = (a[weights > 0] for a in (targets, predictions, weights))
    if len(targets) < 2:
        return math.nan
    if targets.min() == targets.max():
        return float((predictions == targets).all())
    # Scaled, so that the squares neither overflow nor vanish.
    exponent = -math.frexp(np.abs(targets).max())[1]
    with np.errstate(over="ignore", under="ignore"):
        targets, predictions = np.ldexp(targets, exponent), np.ldexp(predictions, exponent)
        offsets = targets - targets[0]
        variance = _mean((offsets - _mean(offsets, weights)) ** 2, weights)
        return 1 - _mean((targets - predictions) ** 2, weights) / max(variance, math.ulp(0))


def _mean(values: NDArray[Any], weights: NDArray[np.float64] | None) -> float:
    return float(np.average(values, weights=None if weights is None else weights / weights.max()))


def _refuse_empty(predictions: NDArray[Any]) -> None:
    if not len(predictions):
        raise ValueError("X has no rows. A score needs at least one.")
