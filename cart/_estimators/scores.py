"""Accuracy and R²."""

import datetime as dt
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.targets import Targets, read_targets
from cart._input.weights import Weights
from cart._model.class_table import Floats

TIME = dt.date | np.datetime64


def are_right(y: Any, predictions: NDArray[Any]) -> NDArray[np.bool_]:
    """For each row, whether every output's label is right."""
    targets, result = _read_like(y, predictions, are_labels=True), np.ones(len(predictions), bool)
    for classes, labels, predicted in zip(
        targets.classes, _outputs(targets.values), _outputs(predictions), strict=True
    ):
        given, known = classes[0], predicted[0]
        if any(isinstance(given, kind) != isinstance(known, kind) for kind in (str, TIME)):
            raise ValueError(
                f"y holds labels such as {given!r}, but the model's are such as {known!r}. "
                "Convert y to the type it had in training."
            )
        if "M" in (classes.dtype.kind, predicted.dtype.kind):
            classes, predicted = classes.astype("M8"), predicted.astype("M8")
        result &= classes[labels.astype(np.intp)] == predicted
    return result


def accuracy(y: Any, predictions: NDArray[Any], weights: Weights) -> float:
    return _mean(are_right(y, predictions), weights)


def r_squared(y: Any, predictions: Floats, weights: Weights) -> float:
    targets = _read_like(y, predictions, are_labels=False).values
    pairs = zip(_outputs(targets), _outputs(predictions), strict=True)
    return float(np.mean([_r_squared(*pair, weights) for pair in pairs]))


def _r_squared(targets: Floats, predictions: Floats, weights: Weights) -> float:
    if weights is not None:
        targets, predictions, weights = (a[weights > 0] for a in (targets, predictions, weights))
    if len(targets) < 2:
        return math.nan
    if targets.min() == targets.max():
        return float((predictions == targets).all())
    # Scaled, so that the squares neither overflow nor underflow.
    exponent = -math.frexp(np.abs(targets).max())[1]
    with np.errstate(over="ignore", under="ignore"):
        targets, predictions = np.ldexp(targets, exponent), np.ldexp(predictions, exponent)
        offsets = targets - targets[0]
        variance = _mean((offsets - _mean(offsets, weights)) ** 2, weights)
        return 1 - _mean((targets - predictions) ** 2, weights) / max(variance, math.ulp(0))


def _mean(values: NDArray[Any], weights: Weights) -> float:
    return float(np.average(values, weights=None if weights is None else weights / weights.max()))


def _outputs(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(len(values), -1).T


def _read_like(y: Any, predictions: NDArray[Any], *, are_labels: bool) -> Targets:
    if not len(predictions):
        raise ValueError("X has no rows. A score needs at least one.")
    targets = read_targets(y, len(predictions), are_labels=are_labels)
    if targets.values.shape != predictions.shape:
        raise ValueError(f"y has {targets.n_outputs} columns. Pass as many as in training.")
    return targets
