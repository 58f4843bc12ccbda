"""The classifier and the regressor."""

from functools import partial
from typing import Any, Self

from cart._estimators.base import BaseTree
from cart._estimators.get_set_params import with_parameters
from cart._estimators.prediction import Classifier, Regressor
from cart._utils.checks import check_number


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
        self._adopt(*self._train(partial(self._grow, ccp_alpha), X, y, sample_weight))
        return self


@with_parameters
class DecisionTreeClassifier(Classifier, PlainTree):
    """An exact classification tree.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "chi_square", "error_rate"}, default="gini"
        What splits improve. "log_loss" is "entropy", which is in bits.
    splitter : {"best", "random"}, default="best"
        "random" draws one cut for each column and takes the best of those.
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
        Seeds `max_features` and ``splitter="random"``.
    max_leaf_nodes : int, optional
        Grow best first, to at most this many leaves.
    min_impurity_decrease : float, default=0.0
        The least drop in impurity, times the node's share of the weight, that a split needs.
    monotonic_cst : array-like or dict, optional
        1, 0 or -1 for each column: the second class's share may only rise, is free, or may only
        fall as the column rises.
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        The columns to split by level: names, indices or a mask. By default those that hold
        categories or text.
    categorical_split : {"subset", "one_vs_rest"}, default="subset"
        Part the levels in any two sets, or one level from the others.
    categorical_penalty : float, default=1.0
        How much of what noise would gain to take off a subset split when ranking it. 0 is
        textbook CART.
    missing : {"learn", "surrogate"}, default="learn"
        Try the missing rows left, right and alone, or route them by surrogate splits.
    max_surrogates : int, default=5
        The most surrogates of a split, with ``missing="surrogate"``.
    n_jobs : int, optional
        Threads for fit and predict. By default the cores that this process may use, and at most
        ``OMP_NUM_THREADS``. -1 is all cores, -2 all but one.
    verbose : bool, default=False
        Show a progress bar, with tqdm.
    ccp_alpha : float, default=0.0
        Prune the splits that lower the risk by at most this much for each leaf they add.
    class_weight : dict, list of dict or "balanced", optional
        A factor for each label's weights. "balanced" gives each class the same total weight.
    max_p_value : float, optional
        With "chi_square", stop where the best split is not significant at this level, after
        Bonferroni's adjustment for the splits tried.
    priors : array-like or dict, optional
        The share that each class has where the model will be used.
    cost_matrix : array-like of shape (n_classes, n_classes), optional
        The cost of each mistake, as ``cost_matrix[true, predicted]``.
    ccp_risk : {"impurity", "error"}, default="impurity"
        What pruning minimises. "error" is the cost of misclassification, as in rpart.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each output
        The labels, sorted.
    n_classes_, n_features_in_, n_outputs_, max_features_ : int
    feature_names_in_ : ndarray
        Only if the columns had names.
    is_categorical_ : ndarray of bool, or None
    feature_importances_ : ndarray
    tree_ : Tree
        The nodes, as read-only arrays.
    """

    def _unfitted_plain(self) -> BaseTree:
        return DecisionTreeClassifier()


@with_parameters
class DecisionTreeRegressor(Regressor, PlainTree):
    """An exact regression tree.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The impurity that splits lower. "friedman_mse" is "squared_error".
    splitter, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `DecisionTreeClassifier`.
    max_features, random_state, max_leaf_nodes, min_impurity_decrease, monotonic_cst, ccp_alpha
        Likewise, but without ``max_features="auto"``.
    categorical_features, categorical_split, categorical_penalty, missing, max_surrogates
        Likewise.
    n_jobs, verbose
        Likewise.

    Attributes
    ----------
    n_features_in_, feature_names_in_, is_categorical_, n_outputs_, max_features_
        As for `DecisionTreeClassifier`.
    feature_importances_, tree_
        Likewise.
    """

    def _unfitted_plain(self) -> BaseTree:
        return DecisionTreeRegressor()
