"""The classifier and the regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cart import _criteria
from cart._base import BaseTree
from cart._input.sample import make_sample, read_weights
from cart._input.targets import read_labels, read_numbers
from cart._scores import accuracy, r_squared


class DecisionTreeClassifier(BaseTree):
    """An exact classification tree.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits lower. "log_loss" is "entropy", which is in bits.
    max_depth : int, optional
        The most splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to split. A float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf. A float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt", "auto" or "log2", optional
        How many columns each node draws; more if none of them can split it. A float is a share
        of the columns, and "auto" is "sqrt".
    random_state : int, RandomState or Generator, optional
        Seeds the draws of `max_features`.
    max_leaf_nodes : int, optional
        Grow best first, to at most this many leaves.
    min_impurity_decrease : float, default=0.0
        The least drop in impurity, times the node's share of the weight, that a split needs.
    class_weight : dict or "balanced", optional
        A factor for each label's weights. "balanced" gives each class the same total weight.
    n_jobs : int, optional
        Threads for fit and predict. By default the cores that this process may use, and at most
        ``OMP_NUM_THREADS``. -1 is all cores, -2 all but one.
    verbose : bool, default=False
        Show a progress bar, with tqdm.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    n_classes_, n_features_in_, n_outputs_, max_features_ : int
    feature_importances_ : ndarray
    tree_ : Tree
        The nodes, as read-only arrays.
    """

    _criteria = _criteria.CLASSIFICATION
    class_weight: Any
    classes_: NDArray[Any]
    n_classes_: int

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree, and return the estimator.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            NaN and masked cells are missing.
        y : array-like of shape (n_rows,)
            Labels of any one type.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 0 deletes a row, and 3 is three copies.
        """
        table = self._read_for_training(X)
        classes, labels = read_labels(y, table.n_rows)
        sample = make_sample(labels, sample_weight, classes, self.class_weight)
        self._grow(table, sample, classes_=classes, n_classes_=len(classes))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the heaviest class of each row's leaf; the first, if several tie.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        """
        tree = self._tree()
        return tree._route(self._read(X), tree._labels(self.classes_), self._count_threads)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the weighted share of each of `classes_` in each row's leaf.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        """
        return self._tree()._shares(self._read(X), self._count_threads)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the natural logarithm of `predict_proba`, which is -inf for a share of 0.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of rows that `predict` gets right.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        """
        predictions = self.predict(X)
        return accuracy(y, predictions, read_weights(sample_weight, len(predictions)))


class DecisionTreeRegressor(BaseTree):
    """An exact regression tree.

    Parameters
    ----------
    criterion : {"squared_error"}, default="squared_error"
        The impurity that splits lower.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_features
        As for `DecisionTreeClassifier`, but without ``max_features="auto"``.
    random_state, max_leaf_nodes, min_impurity_decrease, n_jobs, verbose
        As for `DecisionTreeClassifier`.

    Attributes
    ----------
    n_features_in_, n_outputs_, max_features_ : int
    feature_importances_ : ndarray
    tree_ : Tree
        The nodes, as read-only arrays.
    """

    _criteria = _criteria.REGRESSION

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree, and return the estimator.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            NaN and masked cells are missing.
        y : array-like of shape (n_rows,)
            Finite numbers.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 0 deletes a row, and 3 is three copies.
        """
        table = self._read_for_training(X)
        self._grow(table, make_sample(read_numbers(y, "y", table.n_rows), sample_weight))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the weighted mean of each row's leaf.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        """
        tree = self._tree()
        return tree._route(self._read(X), tree._predictions, self._count_threads)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², which is 1 less the squared error of `predict` over that of the mean.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        """
        predictions = self.predict(X)
        return r_squared(y, predictions, read_weights(sample_weight, len(predictions)))
