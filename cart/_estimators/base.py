"""The parameters and methods that every tree estimator has."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from cart._engine.parameters import check_parameters
from cart._engine.training import LocalTraining, Training
from cart._estimators.alignment import aligned_outputs, aligned_rows, output_names
from cart._estimators.parameters import with_parameters
from cart._estimators.sklearn_protocol import SklearnEstimator
from cart._input.sources import is_lazy
from cart._input.table import Table
from cart._input.weights import Weights, read_weights
from cart._model.pruning import Bunch, WeakestLinks
from cart._model.state import FORMAT_VERSION, check_format, restore_into, tree_state
from cart._model.tree import Tree
from cart._utils.checks import check_choice, check_number, is_count, is_number, refuse
from cart._utils.errors import NotFittedError, make_error
from cart._utils.progress import progress_bar
from cart._utils.threads import count_threads

# The fitted attributes that describe the training data. They stay the same when a tree is pruned.
ABOUT_X = {"n_features_in_", "feature_names_in_", "is_categorical_", "max_features_"}
LEARNED = ABOUT_X | {"n_outputs_", "output_names_", "classes_", "n_classes_"}


class DaskCollection(Protocol):
    def __dask_graph__(self) -> Any: ...


@with_parameters
class BaseTree[Pruned = Any](SklearnEstimator):
    criterion: str
    splitter: Literal["best", "random"] = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | Literal["sqrt", "log2", "auto"] | None = None
    random_state: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = "from_dtype"
    categorical_split: Literal["subset", "one_vs_rest"] = "subset"
    categorical_penalty: float = 1.0
    missing: Literal["learn", "surrogate"] = "learn"
    max_surrogates: int = 5
    n_jobs: int | None = None
    verbose: bool = False

    _metric: ClassVar[Callable[[Any, NDArray[Any], Weights], float]]

    if TYPE_CHECKING:
        # Annotations in the body of the class would be taken for parameters.
        def _declare_fitted_attributes(self) -> None:
            self.tree_: Tree
            self.n_features_in_: int
            self.feature_names_in_: NDArray[np.object_]
            self.is_categorical_: NDArray[np.bool_] | None
            self.n_outputs_: int
            self.output_names_: NDArray[np.object_]
            self.max_features_: int
            self.classes_: Any
            self.n_classes_: Any

    @overload
    def predict(self, X: DaskCollection, check_input: bool = True) -> Any: ...
    @overload
    def predict(self, X: object, check_input: bool = True) -> NDArray[Any]: ...
    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any] | DaskCollection:
        """Return each row's class, or the weighted mean of its leaf (median, for absolute error).

        The class is the most probable one, or with a `cost_matrix` the cheapest; the first if tied.

        Parameters
        ----------
        X : table
            Rows with the columns of training. A Dask array gives a lazy Dask array, and a Dask
            DataFrame gives a lazy Series or DataFrame with the same index.
        check_input : bool, default=True
            Accepted for scikit-learn. Input is always checked.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        if is_lazy(X):
            return self._lazily("predict", X)
        tree = self._tree()
        by_node = tree._labels(self.classes_) if tree._n_classes else tree._predictions
        return tree._predict_rows(self._read(X), by_node, self._count_threads)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted accuracy of a classifier, or R² of a regressor.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Named columns of y are matched to the outputs by name.

        Returns
        -------
        float
        """
        predictions, y, sample_weight = self._call_aligned("predict", X, y, sample_weight)
        return type(self)._metric(y, predictions, read_weights(sample_weight, len(predictions)))

    @overload
    def apply(self, X: DaskCollection, check_input: bool = True) -> Any: ...
    @overload
    def apply(self, X: object, check_input: bool = True) -> NDArray[np.intp]: ...
    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp] | DaskCollection:
        """Return the index in `tree_` of each row's leaf.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        ndarray of int, of shape (n_rows,)
        """
        if is_lazy(X):
            return self._lazily("apply", X)
        return self._tree()._predict_rows(self._read(X), None, self._count_threads)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a SciPy CSR matrix with a 1 for each node that each row passes.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, node_count)
        """
        return self._tree()._path_matrix(np.asarray(self.apply(X)))

    def get_depth(self) -> int:
        """Return the largest number of splits between the root and a leaf.

        Returns
        -------
        int
        """
        return self._tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves.

        Returns
        -------
        int
        """
        return self._tree().n_leaves

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's fraction of the tree's weighted decrease in impurity."""
        return self._tree().compute_feature_importances()

    def pruning_path(self) -> Bunch:
        """Return `ccp_alphas`, `impurities` and `n_leaves` along the cost-complexity pruning path.

        The alphas start at 0, for the tree as it is, and strictly increase.

        Returns
        -------
        dict of ndarray
            Its keys are also attributes.
        """
        return self._links(self._tree()).path()

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the `pruning_path` of an unpruned tree on this data, leaving the estimator as is.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        dict of ndarray
        """
        y, sample_weight = aligned_rows(X, y, sample_weight)
        with self._training(X, y, sample_weight) as training, progress_bar(self.verbose) as report:
            tree = training.grow(report)
        return self._links(tree).path()

    def prune(self, *, ccp_alpha: float | None = None, n_leaves: int | None = None) -> Pruned:
        """Return a new estimator with a smaller tree from the pruning path, without refitting.

        Parameters
        ----------
        ccp_alpha : float, optional
            Collapse the splits that gain at most this much for each leaf they add.
        n_leaves : int, optional
            Take the largest tree on the path with at most this many leaves. Give one of the two.

        Returns
        -------
        DecisionTreeClassifier or DecisionTreeRegressor
        """
        links = self._links(self._tree())
        if (ccp_alpha is None) == (n_leaves is None):
            raise ValueError("prune takes either ccp_alpha or n_leaves.")
        if n_leaves is None:
            ccp_alpha = check_number("ccp_alpha", ccp_alpha)
            step = links.step_at(ccp_alpha)
        else:
            if not is_count(n_leaves, 1):
                refuse("n_leaves", n_leaves, "an int of at least 1")
            step = int(np.argmax(links.n_leaves <= n_leaves))
            ccp_alpha = float(links.ccp_alphas[step])
        model, attributes = self._unfitted_plain(), vars(self)
        earlier: Any = attributes.get("ccp_alpha", attributes.get("ccp_alpha_"))
        if not is_number(earlier):
            refuse("ccp_alpha", earlier, "0 or more")
        kept = LEARNED | vars(model).keys()
        vars(model).update({name: value for name, value in attributes.items() if name in kept})
        vars(model).update(ccp_alpha=max(ccp_alpha, earlier), tree_=links.tree_at(step))
        return model

    @abstractmethod
    def _unfitted_plain(self) -> Pruned:
        """An estimator of the class that `prune` returns."""

    def _tree(self) -> Tree:
        try:
            return self.tree_
        except AttributeError:
            message = f"This {type(self).__name__} is not fitted yet. Call fit first."
            raise make_error(NotFittedError, message) from None

    def _count_threads(self) -> int:
        return count_threads(self.n_jobs)

    def _read(self, X: Any) -> Table:
        tree = self.tree_
        return tree._schema.read(X, type(self).__name__, self._count_threads, tree._used)

    def _links(self, tree: Tree) -> WeakestLinks:
        return WeakestLinks(tree, by_errors=self._prunes_by_errors())

    def _prunes_by_errors(self) -> bool:
        risk = vars(self).get("ccp_risk", "impurity")
        return check_choice("ccp_risk", risk, ("impurity", "error")) == "error"

    def _training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> AbstractContextManager[Training]:
        self._prunes_by_errors()  # This checks ccp_risk.
        are_labels = self._estimator_type == "classifier"
        parameters = check_parameters(vars(self), are_labels)
        if is_lazy(X):
            from cart._dask.training import open_training

            return open_training(
                X, (y, sample_weight, groups), parameters, are_labels, hasattr(self, "cv")
            )
        return nullcontext(LocalTraining(X, y, sample_weight, parameters, are_labels))

    def _lazily(self, method: str, X: Any) -> DaskCollection:
        from cart._dask.predict import predict_lazily

        result: DaskCollection = predict_lazily(self, method, X)
        return result

    def _call_aligned(self, method: str, X: Any, y: Any, *sample_weight: Any) -> tuple[Any, ...]:
        """The method's result for X, then y and any weights, all in memory and aligned with it."""
        y = aligned_outputs(y, vars(self).get("output_names_"))
        per_row = aligned_rows(X, y, *sample_weight)
        if is_lazy(X):
            from cart._dask.predict import call_aligned

            return call_aligned(self, method, X, per_row)
        return getattr(self, method)(X), *per_row

    def _set_fitted(self, tree: Tree, y: Any, training: Training, **more: Any) -> None:
        schema, classes = tree._schema, training.classes
        has_categories = not schema.is_numeric and schema.n_categories.any()
        attributes = vars(self) | more
        attributes["tree_"] = tree
        attributes["n_features_in_"] = schema.n_features
        attributes["n_outputs_"] = tree.n_outputs
        attributes["max_features_"] = training.parameters.features_drawn(schema.n_features)
        attributes["is_categorical_"] = schema.n_categories > 0 if has_categories else None
        for name in ("feature_names_in_", "output_names_"):  # An earlier fit may have set them.
            attributes.pop(name, None)
        if schema.naming == "text":
            attributes["feature_names_in_"] = np.array(schema.names, object)
        if (names := output_names(y)) is not None:
            attributes["output_names_"] = names
        if len(classes) == 1:
            attributes.update(classes_=classes[0], n_classes_=len(classes[0]))
        elif classes:
            attributes.update(classes_=classes, n_classes_=tree.n_classes)
        # In one step, so that an interrupt leaves either the old model or the new.
        self.__dict__ = attributes

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        tree = tree_state(attributes.pop("tree_")) if "tree_" in attributes else None
        return {"format": FORMAT_VERSION, "attributes": attributes, "tree": tree}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state["format"])
        # A parameter newer than the model takes its default.
        vars(self).update(self._defaults() | state["attributes"])
        if state["tree"] is not None:
            tree = Tree.__new__(Tree)
            restore_into(tree, state["tree"])
            self.tree_ = tree
