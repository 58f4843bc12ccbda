"""`class_weight`, `priors` and `cost_matrix`, as a factor for the weights of each class."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._utils.checks import is_number, refuse

Vector = NDArray[np.float64]


class ClassFactors(NamedTuple):
    """A tree is grown on each row's weight times all three factors of its class."""

    class_weight: Vector
    priors: Vector  # Bring the classes to their prior shares.
    costs: Vector  # Breiman's altered priors: the cost of missing each class.
    cost_matrix: Vector | None


def class_factors(
    parameters: Mapping[str, Any], classes: list[NDArray[Any]], totals: list[Vector]
) -> tuple[list[Vector], ClassFactors | None]:
    """From the classes' totals: each output's class weights, and with one output all factors."""
    by_output = _class_weights(parameters["class_weight"], classes, totals)
    if len(classes) == 1:
        weighted = totals[0] * (by_output[0] / (by_output[0].max() or 1))
        if not weighted.any():
            raise ValueError("class_weight leaves every row a weight of zero. Make some positive.")
        return by_output, _all_factors(parameters, classes[0], weighted, by_output[0])
    if parameters["priors"] is not None or parameters["cost_matrix"] is not None:
        raise ValueError("priors and cost_matrix need a y with one column.")
    return by_output, None


def scoring_factors(by_output: list[Vector], factors: ClassFactors | None) -> list[Vector]:
    """Of what `class_factors` gives, what weighs held-out rows. Costs are in the loss instead."""
    return by_output if factors is None else [factors.class_weight * factors.priors]


def _class_weights(given: Any, classes: list[NDArray[Any]], totals: list[Vector]) -> list[Vector]:
    if given is None:
        return [np.ones(len(own)) for own in classes]
    if isinstance(given, str) and given == "balanced":
        return [_to_shares(np.ones(len(own)), own) for own in totals]
    by_output = given if isinstance(given, list) else [given]
    if len(by_output) != len(classes) or not all(isinstance(own, Mapping) for own in by_output):
        allowed = "None, 'balanced' or a dict from label to weight for each column of y"
        refuse("class_weight", given, allowed)
    return [_listed_weights(*pair) for pair in zip(classes, by_output, strict=True)]


def _all_factors(
    parameters: Mapping[str, Any], classes: NDArray[Any], totals: Vector, class_weight: Vector
) -> ClassFactors:
    priors, costs, cost_matrix = np.ones(len(classes)), np.ones(len(classes)), None
    if parameters["priors"] is not None:
        priors = _to_shares(_read_priors(parameters["priors"], classes), totals)
    if parameters["cost_matrix"] is not None:
        cost_matrix = _read_costs(parameters["cost_matrix"], classes)
        costs = cost_matrix.sum(axis=1) / cost_matrix.max()
        costs /= np.average(costs, weights=priors * (totals / totals.max()))
    return ClassFactors(class_weight, priors, costs, cost_matrix)


def _to_shares(shares: Vector, totals: Vector) -> Vector:
    """Factors that keep the total. A class with no weight, as in a small fold, gets 1."""
    is_present = totals > 0
    factors = np.ones(len(totals))
    with np.errstate(over="ignore"):
        factors[is_present] = (
            shares[is_present] / shares[is_present].sum() * (totals.sum() / totals[is_present])
        )
    if not np.isfinite(factors).all():
        raise ValueError("A class is over 1e308 times lighter than another. Set its weights to 0.")
    return factors


def _listed_weights(classes: NDArray[Any], class_weight: Mapping[Any, Any]) -> Vector:
    for label, weight in class_weight.items():
        if not (is_number(weight) and 0 <= weight < math.inf):
            refuse(f"class_weight[{label!r}]", weight, "a finite number, 0 or more")
    # A label that y lacks is fine in a small fold, but with a class left out it is likely a slip.
    unknown = set(class_weight) - set(classes)
    if unknown and not set(classes) <= set(class_weight):
        raise ValueError(
            f"class_weight names {sorted(unknown, key=repr)}, which y lacks. "
            f"The classes of y are {_listing(classes)}."
        )
    return np.array([float(class_weight.get(label, 1)) for label in classes])


def _read_priors(given: Any, classes: NDArray[Any]) -> Vector:
    is_by_label = hasattr(given, "keys")  # A dict, or a pandas Series.
    priors = _as_floats([given.get(label, math.nan) for label in classes] if is_by_label else given)
    if priors.shape != classes.shape or not ((priors > 0) & (priors < math.inf)).all():
        allowed = (
            f"a positive number for each of the classes {_listing(classes)}, in order or by label"
        )
        refuse("priors", given, allowed)
    return np.asarray(priors / priors.max())


def _read_costs(given: Any, classes: NDArray[Any]) -> Vector:
    if hasattr(given, "loc") and set(given.index) == set(given.columns) == set(classes):
        given = given.loc[classes, classes]
    costs = _as_floats(given)
    if not (
        costs.shape == 2 * classes.shape
        and ((costs >= 0) & (costs < math.inf)).all()
        and not costs.diagonal().any()
        and costs.any(axis=1).all()
    ):
        allowed = (
            f"a square matrix [true, predicted] over the classes {_listing(classes)}, with zeros "
            "on its diagonal, no negative cost and a positive cost in each row"
        )
        refuse("cost_matrix", given, allowed)
    return costs


def _as_floats(given: Any) -> Vector:
    try:
        return np.array(given, np.float64)
    except (TypeError, ValueError):
        return np.empty(0)


def _listing(classes: NDArray[Any]) -> str:
    return np.array2string(classes, threshold=20)
