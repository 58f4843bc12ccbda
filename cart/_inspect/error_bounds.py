"""Bounds on a classifier's true error rate."""

import math
from typing import Any

from cart._estimators.scores import are_right
from cart._estimators.trees import Classifier
from cart._utils.checks import check_probability, is_count, refuse
from cart._utils.optional_imports import import_extra


def error_bound(model: Classifier, X: Any, y: Any, *, confidence: float = 0.95) -> float:
    """Return an upper bound on a classifier's true error rate, from held-out rows.

    This is the one-sided Clopper-Pearson limit. It holds if the rows were drawn independently
    from the population that the model is for, and were not used to fit, prune or choose it.

    Parameters
    ----------
    model : fitted classifier
    X, y
        The held-out rows.
    confidence : float, default=0.95
        The probability, over draws of such rows, that the bound holds.

    Returns
    -------
    float

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> round(cart.error_bound(model, [[3]] * 100, ["yes"] * 100), 4)
    0.0295
    """
    confidence = check_probability("confidence", confidence)
    if not isinstance(model, Classifier):
        raise TypeError(f"error_bound needs one of cart's classifiers, not {type(model).__name__}.")
    special = import_extra("scipy.special", "scipy", "error_bound")
    predictions, y = model._call_aligned("predict", X, y)
    is_right = are_right(y, predictions)
    n_right = int(is_right.sum())
    if not n_right:
        return 1.0
    return float(special.betaincinv(len(is_right) - n_right + 1, n_right, confidence))


def pac_sample_size(n_leaves: int, n_features: int, *, epsilon: float, delta: float) -> int:
    """Return the number of rows that Occam's (PAC) bound requires to learn a tree of a given size.

    With that many independent rows, the probability is at most `delta` that any two-class tree
    with `n_leaves` leaves on binary features fits them all and yet has an error over `epsilon`.

    Parameters
    ----------
    n_leaves, n_features : int
    epsilon, delta : float
        Each between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> import cart
    >>> cart.pac_sample_size(8, 20, epsilon=0.05, delta=0.05)
    712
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
