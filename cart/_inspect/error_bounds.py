"""Probably approximately correct: bounds on a classifier's true error."""

import math
from typing import Any

from cart._estimators.prediction import Classifier
from cart._estimators.scores import are_right
from cart._utils.checks import check_probability, is_count, refuse
from cart._utils.optional_imports import import_extra


def error_bound(model: Classifier, X: Any, y: Any, *, confidence: float = 0.95) -> float:
    """Return an upper bound on a classifier's true error rate, from held-out rows.

    This is the one-sided Clopper-Pearson limit. It holds if the rows were drawn independently
    from where the model will be used, and had no part in fitting, pruning or choosing it.

    Parameters
    ----------
    model : fitted classifier
    X, y
        The held-out rows.
    confidence : float, default=0.95
        The chance, over draws of such rows, that the bound holds.

    Returns
    -------
    float
    """
    confidence = check_probability("confidence", confidence)
    if not isinstance(model, Classifier):
        raise TypeError(f"error_bound needs one of cart's classifiers, not {type(model).__name__}.")
    special = import_extra("scipy.special", "scipy", "error_bound")
    predictions, y = model._beside("predict", X, y)
    is_right = are_right(y, predictions)
    n_right = int(is_right.sum())
    if not n_right:
        return 1.0
    return float(special.betaincinv(len(is_right) - n_right + 1, n_right, confidence))


def pac_sample_size(n_leaves: int, n_features: int, *, epsilon: float, delta: float) -> int:
    """Return how many rows Occam's bound asks for, to learn a tree of a given size.

    With that many independent rows, the chance is at most `delta` that any two-class tree with
    `n_leaves` leaves on binary features fits them all and yet has a true error over `epsilon`.

    Parameters
    ----------
    n_leaves, n_features : int
    epsilon, delta : float
        Each between 0 and 1.

    Returns
    -------
    int
    """
    for name, count in (("n_leaves", n_leaves), ("n_features", n_features)):
        if not is_count(count, 1):
            refuse(name, count, "an int of at least 1")
    epsilon, delta = check_probability("epsilon", epsilon), check_probability("delta", delta)
    n_splits = int(n_leaves) - 1
    # A Catalan number of shapes, a feature for each split, and a class for each leaf.
    log_shapes = (
        math.lgamma(2 * n_splits + 1) - math.lgamma(n_splits + 1) - math.lgamma(n_splits + 2)
    )
    log_trees = log_shapes + n_splits * math.log(n_features) + (n_splits + 1) * math.log(2)
    return math.ceil((log_trees - math.log(delta)) / epsilon)
