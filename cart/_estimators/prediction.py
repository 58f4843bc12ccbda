"""Prediction and scoring, for classes and for numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cart._engine import criterion_names as _criteria
from cart._estimators.base import BaseTree
from cart._estimators.get_set_params import with_parameters
from cart._estimators.scores import accuracy, r_squared
from cart._input.sources import is_lazy
from cart._input.weights import read_weights


@with_parameters
class Classifier(BaseTree):
    criterion: str = "gini"
    class_weight: Any = None
    max_p_value: float | None = None
    priors: Any = None
    cost_matrix: Any = None
    ccp_risk: str = "impurity"

    _criteria = _criteria.CLASSIFICATION
    _estimator_type = "classifier"

    if TYPE_CHECKING:

        def __post_init__(self) -> None:
            self.classes_: Any
            self.n_classes_: Any

    def predict(self, X: Any, check_input: bool = True) -> Any:
        """Return the likeliest class of each row, or with costs the cheapest; the first if tied.

        Parameters
        ----------
        X, check_input
            As for `apply`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        if is_lazy(X):
            return self._lazily("predict", X)
        tree = self._tree()
        return tree._route(self._read(X), tree._labels(self.classes_), self._count_threads)

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return the weighted share of each of `classes_` in each row's leaf, priors included.

        With several outputs, the result is a list of such arrays.

        Parameters
        ----------
        X, check_input
            As for `apply`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        shares = self._lazily("_shares", X) if is_lazy(X) else self._shares(X)
        if self.n_outputs_ == 1:
            return shares
        by_output = range(0, shares.shape[1], self.tree_.max_n_classes)
        return [shares[:, at : at + n] for at, n in zip(by_output, self.n_classes_, strict=True)]

    def predict_log_proba(self, X: Any) -> Any:
        """Return the natural logarithm of `predict_proba`, which is -inf for a share of 0.

        Parameters
        ----------
        X : table
            As for `apply`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else [np.log(own) for own in shares]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of rows that `predict` gets right.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
        """
        predictions, y, sample_weight = self._beside("predict", X, y, sample_weight)
        return accuracy(y, predictions, read_weights(sample_weight, len(predictions)))

    def _shares(self, X: Any) -> NDArray[np.float64]:
        return self._tree()._shares(self._read(X), self._count_threads)


@with_parameters
class Regressor(BaseTree):
    criterion: str = "squared_error"

    _criteria = _criteria.REGRESSION
    _estimator_type = "regressor"
    class_weight = None  # No parameter, but scikit-learn's regressor has the attribute.

    def predict(self, X: Any, check_input: bool = True) -> Any:
        """Return the weighted mean of each row's leaf, or for absolute error the median.

        Parameters
        ----------
        X, check_input
            As for `apply`.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        if is_lazy(X):
            return self._lazily("predict", X)
        tree = self._tree()
        return tree._route(self._read(X), tree._predictions, self._count_threads)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², which is 1 less the squared error of `predict` over that of the mean.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
        """
        predictions, y, sample_weight = self._beside("predict", X, y, sample_weight)
        return r_squared(y, predictions, read_weights(sample_weight, len(predictions)))
