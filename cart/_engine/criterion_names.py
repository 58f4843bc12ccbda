"""The kernel for each criterion's name. Its arithmetic is in _impurity.pxd."""

from cart._engine.criteria.problem import Criterion

CLASSIFICATION = {
    "gini": Criterion.GINI,
    "entropy": Criterion.ENTROPY,
    "log_loss": Criterion.ENTROPY,
    "chi_square": Criterion.CHI_SQUARE,
    "error_rate": Criterion.ERROR_RATE,
}
REGRESSION = {
    "squared_error": Criterion.SQUARED_ERROR,
    "friedman_mse": Criterion.SQUARED_ERROR,
    "absolute_error": Criterion.ABSOLUTE_ERROR,
    "poisson": Criterion.POISSON,
}
