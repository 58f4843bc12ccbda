"""`class_weight`, `priors` and `cost_matrix`, as a factor for the weights of each class."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._input.raw import Category, as_category
from cart._input.schema import PACKAGE
from cart._utils.checks import is_number, refuse

CLASS_WEIGHTS = "None, 'balanced' or a dict from label to weight for each column of y"

Vector = NDArray[np.float64]


class ClassFactors(NamedTuple):
    """A tree is grown on each row's weight times all three factors of its class."""

    class_weight: Vector
    priors: Vector  # Rescales each class's total weight to its prior probability.
    costs: Vector  # Breiman's altered priors: the cost of misclassifying each class.
    cost_matrix: Vector | None


def check_class_parameters(class_weight: Any, priors: Any, cost_matrix: Any) -> None:
    """Make the checks that do not need to know the classes."""
    if class_weight is not None and not (
        isinstance(class_weight, str) and class_weight == "balanced"
    ):
        for weights in class_weight if isinstance(class_weight, list) else [class_weight]:
            if not _is_by_label(weights):
                refuse("class_weight", class_weight, CLASS_WEIGHTS)
            for label, weight in weights.items():
                if not (is_number(weight) and 0 <= weight < math.inf):
                    refuse(f"class_weight[{label!r}]", weight, "a finite number, 0 or more")
    for name, given in (("priors", priors), ("cost_matrix", cost_matrix)):
        if given is not None and (isinstance(given, str) or not np.iterable(given)):
            refuse(name, given, "None, or a list, array or dict with an entry for each class")


def class_factors(
    parameters: Mapping[str, Any], classes: list[NDArray[Any]], totals: list[Vector]
) -> tuple[list[Vector], ClassFactors | None]:
    """Each output's class weights, and all factors if there is only one output.

    `totals` has the total sample weight of each class.
    """
    by_output = _class_weights(parameters["class_weight"], classes, totals)
    if len(classes) == 1:
        weighted = totals[0] * (by_output[0] / (by_output[0].max() or 1))
        if not weighted.any():
            raise ValueError("class_weight leaves every row a weight of zero. Make some positive.")
        return by_output, _all_factors(parameters, classes[0], weighted, by_output[0])
    if parameters["priors"] is not None or parameters["cost_matrix"] is not None:
        raise ValueError("priors and cost_matrix need a y with one column. Set both to None.")
    return by_output, None


def scoring_factors(by_output: list[Vector], factors: ClassFactors | None) -> list[Vector]:
    """The factors that weight held-out rows. Costs are left out, as the loss includes them."""
    return by_output if factors is None else [factors.class_weight * factors.priors]


def _class_weights(given: Any, classes: list[NDArray[Any]], totals: list[Vector]) -> list[Vector]:
    if given is None:
        return [np.ones(len(own)) for own in classes]
    if isinstance(given, str) and given == "balanced":
        return [_to_proportions(np.ones(len(own)), own) for own in totals]
    by_output = given if isinstance(given, list) else [given]
    if len(by_output) != len(classes):
        refuse("class_weight", given, CLASS_WEIGHTS)
    return [_listed_weights(*pair) for pair in zip(classes, by_output, strict=True)]


def _all_factors(
    parameters: Mapping[str, Any], classes: NDArray[Any], totals: Vector, class_weight: Vector
) -> ClassFactors:
    priors, costs, cost_matrix = np.ones(len(classes)), np.ones(len(classes)), None
    if parameters["priors"] is not None:
        priors = _to_proportions(_read_priors(parameters["priors"], classes), totals)
    if parameters["cost_matrix"] is not None:
        cost_matrix = read_costs(parameters["cost_matrix"], classes)
        costs = cost_matrix.sum(axis=1) / (cost_matrix.max() or 1)
        # A class may be costly to confuse only with one that this fold lacks. It must still count.
        costs[costs == 0] = costs.min(where=costs > 0, initial=1)
        costs /= np.average(costs, weights=priors * (totals / totals.max()))
    return ClassFactors(class_weight, priors, costs, cost_matrix)


def _to_proportions(proportions: Vector, totals: Vector) -> Vector:
    """Factors that give the classes these proportions of the total. An empty class gets 1."""
    is_present = totals > 0
    factors = np.ones(len(totals))
    with np.errstate(over="ignore"):
        factors[is_present] = (
            proportions[is_present]
            / proportions[is_present].sum()
            * (totals.sum() / totals[is_present])
        )
    if not np.isfinite(factors).all():
        raise ValueError("A class is over 1e308 times lighter than another. Set its weights to 0.")
    return factors


def _is_by_label(given: Any) -> bool:
    return hasattr(given, "keys")  # A dict, or a pandas Series or DataFrame.


def _by_label(given: Any) -> dict[Category | None, Any]:
    # A date and a NumPy or pandas time of the same day must be the same key.
    return {as_category(label): value for label, value in given.items()}


def _listed_weights(classes: NDArray[Any], class_weight: Any) -> Vector:
    weights, labels = _by_label(class_weight), list(map(as_category, classes))
    unknown, unlisted = weights.keys() - labels, set(labels) - weights.keys()
    # A fold may lack a class, so an unknown label is an error only if it cannot be another class.
    if unknown and unlisted:
        message = (
            f"class_weight names {sorted(unknown, key=repr)}, which y lacks. "
            f"Use the labels of y, which are {_listing(classes)}"
        )
        spellings = {str(label).strip().casefold() for label in unlisted}
        for label in unknown:
            is_other_type = isinstance(label, str) != isinstance(labels[0], str)
            if is_other_type or str(label).strip().casefold() in spellings:
                raise ValueError(f"{message}.")
        warnings.warn(
            f"{message}, or if this is a fold that lacks a class, give every class a weight.",
            skip_file_prefixes=(PACKAGE,),
        )
    return np.array([float(weights.get(label, 1)) for label in labels])


def _read_priors(given: Any, classes: NDArray[Any]) -> Vector:
    priors = _as_floats(_select(given, classes) if _is_by_label(given) else given)
    if priors.shape != classes.shape or not ((priors > 0) & (priors < math.inf)).all():
        allowed = (
            f"a positive number for each of the classes {_listing(classes)}, in that order or, "
            "if y may lack a class, as a dict by label"
        )
        refuse("priors", given, allowed)
    return np.asarray(priors / priors.max())


def _select(given: Any, classes: Any) -> list[Any]:
    by_label = _by_label(given)
    return [by_label.get(as_category(label), math.nan) for label in classes]


def read_costs(given: Any, classes: NDArray[Any]) -> Vector:
    labels, rows = list(map(as_category, classes)), given
    if hasattr(given, "columns") and _is_by_label(given):
        axes = [list(map(as_category, axis)) for axis in (given.index, given.columns)]
        counted = list(range(len(labels)))
        is_positional = all(own in (labels, counted) or not {*own} & {*labels} for own in axes)
        rows = given.to_numpy() if is_positional else dict(given.iterrows())
    selected: Any = slice(None)
    if isinstance(rows, Mapping) and all(map(_is_by_label, rows.values())):
        # The classes that y lacks come last, and are checked before they are dropped.
        order = list(dict.fromkeys([*labels, *_by_label(rows)]))
        by_label, selected = _by_label(rows), slice(len(labels))
        rows = [_select({own: 0} | _by_label(by_label.get(own, {})), order) for own in order]
    costs = _as_floats(rows)
    if not (
        costs.ndim == 2
        and costs[selected, selected].shape == 2 * classes.shape
        and ((costs >= 0) & (costs < math.inf)).all()
        and not costs.diagonal().any()
        and costs.any(axis=1).all()
    ):
        allowed = (
            f"a square matrix [true, predicted] over the classes {_listing(classes)}, with zeros "
            "on its diagonal, no negative cost and a positive cost in each row (if y may lack a "
            "class, a DataFrame or a dict of dicts by label)"
        )
        refuse("cost_matrix", given, allowed)
    return np.array(costs[selected, selected])


def _as_floats(given: Any) -> Vector:
    try:
        return np.array(given, np.float64)
    except TypeError, ValueError:
        return np.empty(0)


def _listing(classes: NDArray[Any]) -> str:
    return np.array2string(classes, threshold=20)
