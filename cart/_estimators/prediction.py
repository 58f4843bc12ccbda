"""What classifiers and regressors add to the base class."""

from typing import Any, Literal, overload

import numpy as np

from cart._engine.parameters import ClassCriterion, RegressionCriterion
from cart._estimators.base import BaseTree, DaskCollection
from cart._estimators.parameters import with_parameters
from cart._estimators.scores import accuracy, r_squared
from cart._input.sources import is_lazy
from cart._model.class_table import Floats


@with_parameters
class Classifier[Pruned = Any](BaseTree[Pruned]):
    criterion: ClassCriterion = "gini"
    class_weight: Any = None
    max_p_value: float | None = None
    priors: Any = None
    cost_matrix: Any = None
    ccp_risk: Literal["impurity", "error"] = "impurity"

    _estimator_type = "classifier"
    _metric = accuracy

    # "| Any" stands for the list that several outputs give, without making every caller check.
    @overload
    def predict_proba(self, X: DaskCollection, check_input: bool = True) -> Any: ...
    @overload
    def predict_proba(self, X: object, check_input: bool = True) -> Floats | Any: ...
    def predict_proba(
        self, X: Any, check_input: bool = True
    ) -> Floats | list[Floats] | DaskCollection:
        """Return the probability of each of `classes_` in each row's leaf, priors included.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list with one for each output
        """
        if is_lazy(X):
            return self._lazily("predict_proba", X)
        table = self._tree()._probabilities(self._read(X), self._count_threads)
        if self.n_outputs_ == 1:
            return table
        starts = range(0, table.shape[1], self.tree_.max_n_classes)
        return [table[:, at : at + n] for at, n in zip(starts, self.n_classes_, strict=True)]

    @overload
    def predict_log_proba(self, X: DaskCollection) -> Any: ...
    @overload
    def predict_log_proba(self, X: object) -> Floats | Any: ...
    def predict_log_proba(self, X: Any) -> Floats | list[Floats] | DaskCollection:
        """Return the natural logarithm of `predict_proba`, which is -inf for a probability of 0.

        Parameters
        ----------
        X : table
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list with one for each output
        """
        if is_lazy(X):
            return self._lazily("predict_log_proba", X)
        result = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(result) if self.n_outputs_ == 1 else list(map(np.log, result))


@with_parameters
class Regressor[Pruned = Any](BaseTree[Pruned]):
    criterion: RegressionCriterion = "squared_error"

    _estimator_type = "regressor"
    _metric = r_squared
    class_weight = None  # Not a parameter, but scikit-learn's regressor has the attribute.
