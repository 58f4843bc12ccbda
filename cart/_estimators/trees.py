"""The classifier and the regressor, and the bases that they share with the CV estimators."""

from typing import Any, Literal, Self, overload

import numpy as np

from cart._engine.parameters import ClassCriterion, RegressionCriterion
from cart._estimators.alignment import aligned_rows
from cart._estimators.base import BaseTree, DaskCollection
from cart._estimators.parameters import with_parameters
from cart._estimators.scores import accuracy, r_squared
from cart._input.sources import is_lazy
from cart._model.class_table import Floats
from cart._utils.checks import check_number
from cart._utils.progress import progress_bar


@with_parameters
class Classifier(BaseTree["DecisionTreeClassifier"]):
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

    def _unfitted_plain(self) -> DecisionTreeClassifier:
        return DecisionTreeClassifier()


@with_parameters
class Regressor(BaseTree["DecisionTreeRegressor"]):
    criterion: RegressionCriterion = "squared_error"

    _estimator_type = "regressor"
    _metric = r_squared
    class_weight = None  # Not a parameter, but scikit-learn's regressor has the attribute.

    def _unfitted_plain(self) -> DecisionTreeRegressor:
        return DecisionTreeRegressor()


@with_parameters
class PlainTree(BaseTree):
    ccp_alpha: float = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree, and return the estimator.

        Parameters
        ----------
        X : table
            A pandas, Polars or PyArrow table, a Dask collection, an array, a list of rows or a
            sparse matrix.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Labels of any one type, or finite numbers.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of 0 deletes a row, and 3 is three copies.
        check_input : bool, default=True
            Accepted for scikit-learn. Input is always checked.

        Returns
        -------
        self
        """
        ccp_alpha = check_number("ccp_alpha", self.ccp_alpha)
        y, sample_weight = aligned_rows(X, y, sample_weight)
        with self._training(X, y, sample_weight) as training, progress_bar(self.verbose) as report:
            tree = training.grow(report)
        if ccp_alpha:
            links = self._links(tree)
            tree = links.tree_at(links.step_at(ccp_alpha))
        self._set_fitted(tree, y, training)
        return self


@with_parameters
class DecisionTreeClassifier(Classifier, PlainTree):
    """An exact classification tree.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "chi_square", "error_rate"}, default="gini"
        The measure of a split's quality. "log_loss" is "entropy", which is in bits.
    splitter : {"best", "random"}, default="best"
        "random" draws one threshold for each column and takes the best of those.
    max_depth : int, optional
        The largest number of splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to split. A float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf. A float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The smallest fraction of the total weight in a leaf.
    max_features : int, float, "sqrt", "auto" or "log2", optional
        How many columns each node draws; more if none of them can split it. A float is a
        fraction of the columns, and "auto" is "sqrt".
    random_state : int, RandomState or Generator, optional
        Seeds `max_features` and ``splitter="random"``.
    max_leaf_nodes : int, optional
        Grow best first, to at most this many leaves.
    min_impurity_decrease : float, default=0.0
        The decrease in impurity that a split needs, weighted by the node's fraction of the weight.
    monotonic_cst : array-like or dict, optional
        1, 0 or -1 for each column: as it rises, the probability of the second class may only
        rise, is unconstrained, or may only fall.
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        The categorical columns: names, indices or a mask. By default, text and category dtypes.
    categorical_split : {"subset", "one_vs_rest"}, default="subset"
        Divide the categories into any two sets, or split one category from the others.
    categorical_penalty : float, default=1.0
        A subset split is ranked by its gain minus this multiple of the gain expected from noise.
        0 is textbook CART.
    missing : {"learn", "surrogate"}, default="learn"
        Learn which child missing values go to, or route them by surrogate splits.
    max_surrogates : int, default=5
        The largest number of surrogates for a split, with ``missing="surrogate"``.
    n_jobs : int, optional
        Threads for fit and predict. By default the cores that this process may use, and at most
        ``OMP_NUM_THREADS``. -1 is all cores, -2 all but one.
    verbose : bool, default=False
        Show a progress bar, with tqdm.
    ccp_alpha : float, default=0.0
        Cost-complexity pruning removes splits that lower the risk by at most this much per leaf.
    class_weight : dict, list of dict or "balanced", optional
        A factor for each label's weights. "balanced" gives each class the same total weight.
    max_p_value : float, optional
        With "chi_square", stop where the best split is not significant at this level, after
        Bonferroni's adjustment for the splits tried.
    priors : array-like or dict, optional
        The proportion of each class where the model will be used.
    cost_matrix : array-like of shape (n_classes, n_classes), optional
        The cost of each mistake, as ``cost_matrix[true, predicted]``.
    ccp_risk : {"impurity", "error"}, default="impurity"
        What pruning minimises. "error" is the cost of misclassification, as in rpart.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each output
        The labels, sorted.
    n_classes_, n_features_in_, n_outputs_, max_features_ : int
    feature_names_in_, output_names_ : ndarray
        Only if the columns of X, or the several columns of y, had names.
    is_categorical_ : ndarray of bool, or None
    feature_importances_ : ndarray
    tree_ : Tree
        The nodes, as read-only arrays.

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeClassifier().fit([[1], [2], [8]], ["low", "low", "high"])
    >>> model.predict([[3], [7]]).tolist()
    ['low', 'high']
    """


@with_parameters
class DecisionTreeRegressor(Regressor, PlainTree):
    """An exact regression tree.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The impurity that splits lower. "friedman_mse" is "squared_error".
    **parameters
        Those of `DecisionTreeClassifier` from `splitter` to `ccp_alpha`, except that
        `max_features` cannot be "auto".

    Attributes
    ----------
    tree_, feature_importances_, ...
        Those of `DecisionTreeClassifier`, except `classes_` and `n_classes_`.

    Examples
    --------
    >>> import cart
    >>> model = cart.DecisionTreeRegressor().fit([[1], [2], [8]], [10, 20, 90])
    >>> model.prune(n_leaves=2).predict([[1], [7]])
    array([15., 90.])
    """
