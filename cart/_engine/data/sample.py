"""The rows that a tree is grown on: their targets, and their weights in the engine's units."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.class_weights import ClassFactors, class_factors, scoring_factors
from cart._input.targets import Targets
from cart._input.weights import Weights, WeightUnit

# The heaviest weight is scaled to 2 ** this. Sums cannot overflow, and products with light
# weights have room below.
WEIGHT_EXPONENT = 800


class Extent(NamedTuple):
    n_rows: int  # Of positive weight.
    total_weight: float
    is_weighted: bool
    n_classes: int
    n_outputs: int


class Sample(NamedTuple):
    ids: NDArray[np.uint32]  # The rows of positive weight.
    targets: NDArray[np.float64]  # In the order of `ids`. With several outputs, the ids again.
    outputs: NDArray[np.float64] | None  # Those outputs, for every row of X.
    weights: Weights  # For every row of X. None when all are 1.
    case_weights: Weights  # The same before priors and costs.
    total_weight: float
    weight_unit: WeightUnit
    n_classes: int  # The most of any output.
    class_factors: ClassFactors | None
    scoring_factors: Sequence[NDArray[np.float64]] = ()

    @property
    def extent(self) -> Extent:
        n_outputs = 1 if self.outputs is None else self.outputs.shape[1]
        is_weighted = self.weights is not None
        return Extent(len(self.ids), self.total_weight, is_weighted, self.n_classes, n_outputs)


def make_sample(
    targets: Targets,
    weights: Weights,
    parameters: dict[str, Any],
    rows: NDArray[np.intp] | None = None,
) -> Sample:
    """Overwrites `weights`, and the targets unless `rows` picks some of them in order."""
    values, n_rows, exponent = targets.values, len(targets.values), 0
    class_weight, factors, scoring = parameters.get("class_weight"), None, []
    has_costs = parameters.get("priors") is not None or parameters.get("cost_matrix") is not None
    if weights is None and (class_weight is not None or has_costs):
        weights = np.ones(n_rows)
    if weights is not None and rows is not None:
        kept, weights = weights[rows], np.zeros(n_rows)
        weights[rows] = kept
    if weights is not None:
        exponent = _rescale(weights, "sample_weight")
    case_weights = weights
    if weights is not None and (class_weight is not None or has_costs):
        labels = values.astype(np.intp).reshape(n_rows, -1).T
        totals: list[Any] = [
            np.bincount(own, weights, len(classes))
            for own, classes in zip(labels, targets.classes, strict=True)
        ]
        by_output, factors = class_factors(parameters, targets.classes, totals)
        scoring = scoring_factors(by_output, factors)
        for own_labels, own_factors in zip(labels, by_output, strict=True):
            exponent += _multiply(weights, own_factors[own_labels], "class_weight")
        if has_costs and factors is not None:
            case_weights = weights.copy()
            exponent += _multiply(weights, (factors.priors * factors.costs)[labels[0]], "priors")

    if weights is not None:
        rows = np.flatnonzero(weights)
    ids = np.arange(n_rows, dtype=np.uint32) if rows is None else rows.astype(np.uint32)
    outputs = values if values.ndim == 2 else None
    if outputs is not None:
        values = ids.astype(np.float64)
    elif rows is not None:
        values = values[rows]
    unit, total = WeightUnit(1.0, exponent), float(len(ids))
    if weights is not None and _are_even(weights, len(ids)):
        factor, shift = math.frexp(weights.max())
        unit, weights = WeightUnit(factor, exponent + shift), None
    elif weights is not None:
        total = float(weights.sum())
    if case_weights is not None and _are_even(case_weights, len(ids)):
        case_weights = None
    n_classes = max(map(len, targets.classes), default=0)
    return Sample(
        ids, values, outputs, weights, case_weights, total, unit, n_classes, factors, scoring
    )


def _are_even(weights: NDArray[np.float64], n_positive: int) -> bool:
    return bool(np.count_nonzero(weights == weights.max()) == n_positive)


def _rescale(weights: NDArray[np.float64], name: str) -> int:
    """Scale in place by a power of two, and return the exponent that undoes it."""
    if not weights.any():
        raise ValueError(f"{name} leaves every training row a weight of zero. Make some positive.")
    exponent = math.frexp(weights.max())[1] - WEIGHT_EXPONENT
    lightest = weights.min(where=weights > 0, initial=math.inf)
    if math.frexp(lightest)[1] - exponent < -WEIGHT_EXPONENT:
        raise _too_wide(name)
    np.ldexp(weights, -exponent, out=weights)
    return exponent


def _multiply(weights: NDArray[np.float64], factors: NDArray[np.float64], name: str) -> int:
    exponent = math.frexp(factors.max())[1]
    n_positive = np.count_nonzero(np.logical_and(weights, factors))
    with np.errstate(under="ignore"):
        weights *= np.ldexp(factors, -exponent, out=factors)
    if np.count_nonzero(weights) < n_positive:
        raise _too_wide(name)
    return exponent + _rescale(weights, name)


def _too_wide(name: str) -> ValueError:
    return ValueError(
        f"With {name}, the weights span more than 480 orders of magnitude. Set the lightest to 0."
    )
