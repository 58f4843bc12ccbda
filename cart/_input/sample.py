"""The rows that a tree is grown on: their targets, and their weights in the engine's units."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._checks import is_number, refuse
from cart._input.targets import read_numbers

MAX_ROWS = 2**30
# The heaviest weight is scaled to 2 ** this. Sums cannot overflow, and products with light
# weights have room below.
WEIGHT_EXPONENT = 800


class WeightUnit(NamedTuple):
    """One of the engine's units is factor * 2 ** exponent of the user's."""

    factor: float = 1.0
    exponent: int = 0


class Sample(NamedTuple):
    ids: NDArray[np.uint32]  # The rows of positive weight.
    targets: NDArray[np.float64]  # In the order of `ids`.
    weights: NDArray[np.float64] | None  # For every row of X. None when all are 1.
    total_weight: float
    weight_unit: WeightUnit
    n_classes: int


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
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
    if not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


def make_sample(
    targets: NDArray[np.float64],
    sample_weight: Any,
    classes: NDArray[Any] | None = None,
    class_weight: Any = None,
) -> Sample:
    n_rows, n_classes = len(targets), 0 if classes is None else len(classes)
    weights, exponent = read_weights(sample_weight, n_rows), 0
    if weights is not None:
        exponent += _rescale(weights, "sample_weight")
    if classes is not None and class_weight is not None:
        labels = targets.astype(np.intp)
        weights = np.ones(n_rows) if weights is None else weights
        exponent += _weigh_classes(weights, labels, classes, class_weight)
    if weights is None:
        ids = np.arange(n_rows, dtype=np.uint32)
        return Sample(ids, targets, None, n_rows, WeightUnit(), n_classes)

    ids = np.flatnonzero(weights).astype(np.uint32)
    if len(ids) < n_rows:
        targets = targets[ids]
    heaviest = float(weights.max())
    if np.count_nonzero(weights == heaviest) == len(ids):
        factor, shift = math.frexp(heaviest)
        return Sample(ids, targets, None, len(ids), WeightUnit(factor, exponent + shift), n_classes)
    return Sample(ids, targets, weights, float(weights.sum()), WeightUnit(1.0, exponent), n_classes)


def _rescale(weights: NDArray[np.float64], name: str) -> int:
    """Scale in place by a power of two, and return the exponent that undoes it."""
    exponent = math.frexp(weights.max())[1] - WEIGHT_EXPONENT
    lightest = weights.min(where=weights > 0, initial=math.inf)
    if math.frexp(lightest)[1] - exponent < -WEIGHT_EXPONENT:
        raise ValueError(f"{name} spans more than 480 orders of magnitude. Set the lightest to 0.")
    np.ldexp(weights, -exponent, out=weights)
    return exponent


def _weigh_classes(
    weights: NDArray[np.float64], labels: NDArray[np.intp], classes: NDArray[Any], class_weight: Any
) -> int:
    """Multiply in place by each class's weight, and return the exponent of the new unit."""
    # Fractions and exponents are multiplied apart, so that no product leaves float64's range.
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(labels, weights, len(classes))
        mean_fraction, mean_exponent = math.frexp(totals.sum() / np.count_nonzero(totals))
        fractions, exponents = np.frexp(np.where(totals > 0, totals, 1))
        fractions, exponents = mean_fraction / fractions, mean_exponent - exponents
    else:
        fractions, exponents = np.frexp(_listed_weights(classes, class_weight))
    weights *= fractions[labels]
    if not weights.any():
        raise ValueError("class_weight leaves every row a weight of zero. Make some positive.")
    row_exponents = exponents[labels]
    sizes = (np.frexp(weights)[1] + row_exponents)[weights > 0]
    exponent = int(sizes.max()) - WEIGHT_EXPONENT
    if sizes.min() - exponent < -WEIGHT_EXPONENT:
        raise ValueError(
            "With class_weight, the weights span more than 480 orders of magnitude. "
            "Set the lightest to 0."
        )
    np.ldexp(weights, row_exponents - exponent, out=weights)
    return exponent


def _listed_weights(classes: NDArray[Any], class_weight: Any) -> list[float]:
    if not isinstance(class_weight, Mapping):
        refuse("class_weight", class_weight, "None, 'balanced' or a dict from label to weight")
    for label, weight in class_weight.items():
        if not (is_number(weight) and 0 <= weight < math.inf):
            refuse(f"class_weight[{label!r}]", weight, "a finite number, 0 or more")
    # A label that y lacks is fine in a small fold, but with a class left out it is likely a slip.
    unknown = set(class_weight) - set(classes)
    if unknown and not set(classes) <= set(class_weight):
        raise ValueError(
            f"class_weight names {sorted(unknown, key=repr)}, which y lacks. "
            f"The classes of y are {np.array2string(classes, threshold=20)}."
        )
    return [float(class_weight.get(label, 1)) for label in classes]
