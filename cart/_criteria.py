"""The kernel for each criterion's name. Its arithmetic is in _impurity.pxd."""

from cart._problem import Criterion

CLASSIFICATION = {
    "gini": Criterion.GINI,
    "entropy": Criterion.ENTROPY,
    "log_loss": Criterion.ENTROPY,
}
REGRESSION = {"squared_error": Criterion.SQUARED_ERROR}
