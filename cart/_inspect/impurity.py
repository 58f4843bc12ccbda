"""The criteria as functions, computed by the engine's own arithmetic."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._engine.criteria.table import CRITERIA
from cart._engine.data.sample import make_sample
from cart._engine.node.context import Context
from cart._engine.parameters import (
    CLASSIFICATION,
    ClassCriterion,
    Parameters,
    RegressionCriterion,
    check_targets,
)
from cart._input.raw import as_categories
from cart._input.readers.objects import read_array_column
from cart._input.schema import Schema
from cart._input.table import Table
from cart._input.targets import Targets, read_targets, read_vector
from cart._input.weights import read_weights
from cart._inspect.grouped_impurity import measure
from cart._utils.checks import check_choice, is_number, refuse
from cart._utils.thread_pool import ThreadPool


def impurity(counts: Any, criterion: ClassCriterion = "gini", *, base: float = 2) -> float:
    """Return the impurity of a node with these class counts, or of the children in a table.

    Parameters
    ----------
    counts : array-like of shape (n_classes,) or (n_children, n_classes)
        Counts, weights or proportions. A table gives the weighted mean of its rows' impurities,
        and with "chi_square" Pearson's statistic.
    criterion : {"gini", "entropy", "log_loss", "chi_square", "error_rate"}, default="gini"
        For one node, "chi_square" gives Gini impurity, as `tree_` does.
    base : float, default=2
        The base of entropy's logarithm.

    Returns
    -------
    float

    Examples
    --------
    >>> import cart
    >>> cart.impurity([5, 5], "entropy")
    1.0
    """
    check_choice("criterion", criterion, CLASSIFICATION)
    table = np.array(counts, np.float64)
    if table.ndim not in (1, 2) or not (((table >= 0) & (table < np.inf)).all() and table.any()):
        refuse("counts", counts, "a vector or table of finite numbers from 0, not all 0")
    groups, labels = np.indices(np.atleast_2d(table).shape).reshape(2, -1)
    targets = Targets(labels.astype(np.float64), [np.arange(table.shape[-1])])
    before, decrease = _measure(criterion, targets, table.ravel(), groups, base)
    if table.ndim == 1:
        return before
    return decrease if criterion == "chi_square" else max(before - decrease, 0.0)


def information_gain(
    y: Any,
    groups: Any,
    criterion: ClassCriterion | RegressionCriterion = "entropy",
    *,
    base: float = 2,
    sample_weight: Any = None,
) -> float:
    """Return the decrease in the impurity of `y` from dividing its rows into groups.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
    groups : array-like of shape (n_rows,)
        Any labels. Missing ones make a group.
    criterion : str, default="entropy"
        Any of either estimator's. "chi_square" gives Pearson's statistic.
    base : float, default=2
        The base of entropy's logarithm.
    sample_weight : array-like of shape (n_rows,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> import cart
    >>> cart.information_gain(["a", "a", "b", "b"], groups=[0, 0, 1, 1], criterion="gini")
    0.5
    """
    check_choice("criterion", criterion, CRITERIA)
    if not len(y):
        raise ValueError("y has no rows.")
    targets = read_targets(y, len(y), are_labels=criterion in CLASSIFICATION)
    if targets.n_outputs > 1:
        raise ValueError("y must have one column.")
    raw = as_categories(read_array_column(read_vector(groups, "groups", len(y)), None, "groups"))
    return _measure(criterion, targets, read_weights(sample_weight, len(y)), raw.cells, base)[1]


def _measure(
    criterion: str, targets: Targets, weights: Any, groups: NDArray[Any], base: float
) -> tuple[float, float]:
    if not (is_number(base) and 1 < base < math.inf):
        refuse("base", base, "a number above 1")
    total = len(groups) if weights is None else float(weights.sum())
    check_targets(criterion, lambda: targets.range_among(weights))
    sample = make_sample(targets, weights, Parameters(criterion)._asdict())
    parameters = Parameters(criterion).resolve(Schema(1), sample.n_rows, sample.n_classes, 1)
    ids = sample.copy_rows()[0]
    ids = ids[groups[ids].argsort(kind="stable")]
    starts = np.unique(groups[ids], return_index=True)[1].tolist()
    context = Context(Table(0, 0), sample, parameters, ThreadPool())
    before, decrease = measure(context, ids, sample.targets_of(ids), starts)
    if criterion in ("entropy", "log_loss"):
        return before / math.log(base), decrease / math.log(base)
    return before, decrease * total if criterion == "chi_square" else decrease
