"""The criteria as functions, by the engine's own arithmetic."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._engine import criterion_names as _criteria
from cart._engine.criteria.problem import Criterion
from cart._engine.criteria.statement import Statement
from cart._engine.data.sample import make_sample
from cart._engine.parameters import Rules, check_counts
from cart._input.objects import read_array_column
from cart._input.raw import as_categories
from cart._input.table import Table
from cart._input.targets import Targets, read_targets, read_vector
from cart._input.weights import read_weights
from cart._inspect.grouped_loss import measure
from cart._utils.checks import check_choice, is_number, refuse


def impurity(counts: Any, criterion: str = "gini", *, base: float = 2) -> float:
    """Return the impurity of a node with these class counts, or of the children in a table.

    Parameters
    ----------
    counts : array-like of shape (n_classes,) or (n_children, n_classes)
        Counts, weights or shares. A table gives the weighted mean of its rows' impurities,
        and with "chi_square" Pearson's statistic.
    criterion : {"gini", "entropy", "log_loss", "chi_square", "error_rate"}, default="gini"
        For one node, "chi_square" gives Gini impurity, as `tree_` does.
    base : float, default=2
        Of entropy's logarithm.

    Returns
    -------
    float
    """
    kernel = _criteria.CLASSIFICATION[
        check_choice("criterion", criterion, _criteria.CLASSIFICATION)
    ]
    table = np.array(counts, np.float64)
    if table.ndim not in (1, 2) or not (((table >= 0) & (table < np.inf)).all() and table.any()):
        refuse("counts", counts, "a vector or table of finite numbers from 0, not all 0")
    groups, labels = np.indices(np.atleast_2d(table).shape).reshape(2, -1)
    targets = Targets(labels.astype(np.float64), [np.arange(table.shape[-1])])
    before, drop = _measure(kernel, targets, table.ravel(), groups, base)
    if table.ndim == 1:
        return before
    return drop if kernel is Criterion.CHI_SQUARE else max(before - drop, 0.0)


def information_gain(
    y: Any, groups: Any, criterion: str = "entropy", *, base: float = 2, sample_weight: Any = None
) -> float:
    """Return the drop in the impurity of `y` from parting its rows into groups.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
    groups : array-like of shape (n_rows,)
        Any labels. Missing ones make a group.
    criterion : str, default="entropy"
        Any of either estimator's. "chi_square" gives Pearson's statistic.
    base : float, default=2
        Of entropy's logarithm.
    sample_weight : array-like of shape (n_rows,), optional

    Returns
    -------
    float
    """
    criteria = _criteria.CLASSIFICATION | _criteria.REGRESSION
    kernel = criteria[check_choice("criterion", criterion, criteria)]
    if not len(y):
        raise ValueError("y has no rows.")
    targets = read_targets(y, len(y), are_labels=criterion in _criteria.CLASSIFICATION)
    if targets.n_outputs > 1:
        raise ValueError("y must have one column.")
    raw = as_categories(read_array_column(read_vector(groups, "groups", len(y)), None, "groups"))
    return _measure(kernel, targets, read_weights(sample_weight, len(y)), raw.cells, base)[1]


def _measure(
    kernel: Criterion, targets: Targets, weights: Any, groups: NDArray[Any], base: float
) -> tuple[float, float]:
    if not (is_number(base) and 1 < base < math.inf):
        refuse("base", base, "a number above 1")
    total = len(groups) if weights is None else float(weights.sum())
    sample = make_sample(targets, weights, {})
    if kernel is Criterion.POISSON:
        check_counts(sample.targets.min(), sample.targets.max())
    order = groups[sample.ids].argsort(kind="stable")
    ids = sample.ids[order]
    starts = np.unique(groups[ids], return_index=True)[1]
    statement = Statement(Table(0, 0), sample, Rules(kernel, 0, 0, None, 0, 0, 0, 0, 0))
    before, drop = measure(statement, ids, sample.targets[order], starts.tolist())
    if kernel is Criterion.ENTROPY:
        return before / math.log(base), drop / math.log(base)
    return before, drop * total if kernel is Criterion.CHI_SQUARE else drop
