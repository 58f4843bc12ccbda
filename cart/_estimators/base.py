"""What every estimator shares."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from cart._engine.criteria.problem import Criterion
from cart._engine.parameters import Rules
from cart._engine.training import LocalTraining, Training
from cart._estimators.get_set_params import with_parameters
from cart._estimators.sklearn_protocol import SklearnEstimator
from cart._input.sources import is_lazy
from cart._input.table import Table
from cart._model import pruning as _pruning
from cart._model.state import restore_tree, tree_state
from cart._model.tree import Tree
from cart._utils.checks import check_choice, check_number, is_count, is_number, refuse
from cart._utils.errors import NotFittedError, make_error
from cart._utils.interrupts import run_interruptibly
from cart._utils.progress import Report, progress_bar
from cart._utils.threads import check_n_jobs, count_threads

FORMAT_VERSION = 2

T = TypeVar("T")


@with_parameters
class BaseTree(SklearnEstimator):
    criterion: str = ""
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    random_state: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = "from_dtype"
    categorical_split: str = "subset"
    categorical_penalty: float = 1.0
    missing: str = "learn"
    max_surrogates: int = 5
    n_jobs: int | None = None
    verbose: bool = False

    _criteria: ClassVar[Mapping[str, Criterion]]

    if TYPE_CHECKING:
        # Fitted attributes, which must be no fields.
        def __post_init__(self) -> None:
            self.tree_: Tree
            self.n_features_in_: int
            self.feature_names_in_: NDArray[np.object_]
            self.is_categorical_: NDArray[np.bool_] | None
            self.n_outputs_: int
            self.max_features_: int

    def apply(self, X: Any, check_input: bool = True) -> Any:
        """Return the index in `tree_` of each row's leaf.

        Parameters
        ----------
        X : table
            A frame, array, list of rows or sparse matrix with the columns of training. A Dask
            array or DataFrame gives a lazy Dask array.
        check_input : bool, default=True
            Accepted for scikit-learn. Input is always checked.

        Returns
        -------
        ndarray of int, of shape (n_rows,)
        """
        if is_lazy(X):
            return self._lazily("apply", X)
        return self._tree()._route(self._read(X), None, self._count_threads)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a SciPy CSR matrix with a 1 for each node that each row passes.

        Parameters
        ----------
        X, check_input
            As for `apply`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, node_count)
        """
        return self._tree()._path_matrix(np.asarray(self.apply(X)))

    def get_depth(self) -> int:
        """Return the most splits between the root and a leaf.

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
        """Each feature's share of the tree's weighted drop in impurity."""
        return self._tree().compute_feature_importances()

    def pruning_path(self) -> _pruning.Bunch:
        """Return `ccp_alphas`, `impurities` and `n_leaves` along the fitted tree's weakest links.

        The alphas start at 0, for the tree as it is, and strictly increase.

        Returns
        -------
        dict of ndarray
            Its keys are also attributes.
        """
        return self._links(self._tree()).path()

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> _pruning.Bunch:
        """Return the `pruning_path` of an unpruned tree on this data, leaving the estimator as is.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        dict of ndarray
        """
        tree, _, _ = self._train(partial(self._grow, 0), X, y, sample_weight)
        return self._links(tree).path()

    def prune(self, *, ccp_alpha: float | None = None, n_leaves: int | None = None) -> Any:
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
            ccp_alpha = float(links.true_alphas[step])
        model = self._unfitted_plain()
        own = vars(self)
        earlier: Any = own.get("ccp_alpha", own.get("ccp_alpha_"))
        if not is_number(earlier):
            refuse("ccp_alpha", earlier, "0 or more")
        vars(model).update(
            {name: own[name] for name in own if name in model._defaults or name in LEARNED},
            ccp_alpha=max(ccp_alpha, earlier),
            tree_=links.tree_at(step),
        )
        return model

    @abstractmethod
    def _unfitted_plain(self) -> "BaseTree":
        """An estimator of the kind that `prune` returns."""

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

    def _links(self, tree: Tree) -> _pruning.WeakestLinks:
        return _pruning.WeakestLinks(tree, by_errors=self._prunes_by_errors())

    def _prunes_by_errors(self) -> bool:
        risk = vars(self).get("ccp_risk", "impurity")
        return check_choice("ccp_risk", risk, ("impurity", "error")) == "error"

    def _training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> AbstractContextManager[Training]:
        self._prunes_by_errors()
        check_n_jobs(self.n_jobs)
        check_number("categorical_penalty", self.categorical_penalty)
        are_labels = self._estimator_type == "classifier"
        if is_lazy(X):
            from cart._dask.training import open_training

            return open_training(X, (y, sample_weight, groups), vars(self), are_labels)
        return nullcontext(LocalTraining(X, y, sample_weight, vars(self), are_labels))

    def _train(self, work: Callable[[Training, Report], T], X: Any, *others: Any) -> T:
        """`others` are y, the weights and any groups."""

        def job(check: Callable[[], None]) -> T:
            def report(share: float) -> None:
                check()
                if bar is not None:
                    bar(share)

            with (
                self._training(X, *others) as training,
                progress_bar() if self.verbose else nullcontext() as bar,
            ):
                return work(training, report)

        shape = () if is_lazy(X) else getattr(X, "shape", ())
        return run_interruptibly(job, shape[0] if shape else 0)

    def _grow(
        self, ccp_alpha: float, training: Training, report: Report
    ) -> tuple[Tree, list[NDArray[Any]], Rules]:
        tree, rules = training.grow(vars(self), self._criteria, report)
        if ccp_alpha:
            links = self._links(tree)
            tree = links.tree_at(links.step_at(ccp_alpha))
        return tree, training.classes, rules

    def _lazily(self, method: str, X: Any) -> Any:
        from cart._dask.predict import predict_lazily

        return predict_lazily(self, method, X)

    def _beside(self, method: str, X: Any, *others: Any) -> tuple[Any, ...]:
        """What a method gives for X, and `others` of the same rows, all in memory."""
        if is_lazy(X):
            from cart._dask.predict import predict_beside

            return predict_beside(self, method, X, others)
        return getattr(self, method)(X), *others

    def _adopt(self, tree: Tree, classes: list[NDArray[Any]], rules: Rules, **more: Any) -> None:
        schema = tree._schema
        learned = more | {
            "tree_": tree,
            "n_features_in_": schema.n_features,
            "n_outputs_": tree.n_outputs,
            "max_features_": rules.max_features,
            "is_categorical_": None
            if schema.is_numeric or not schema.n_categories.any()
            else schema.n_categories > 0,
        }
        if schema.naming == "text":
            learned["feature_names_in_"] = np.array([f.name for f in schema.features], object)
        if len(classes) == 1:
            learned.update(classes_=classes[0], n_classes_=len(classes[0]))
        elif classes:
            learned.update(classes_=classes, n_classes_=tree.n_classes)
        # In one step, so that an interrupt leaves either the old model or the new.
        self.__dict__ = {k: v for k, v in vars(self).items() if k not in LEARNED} | learned

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        tree = attributes.pop("tree_", None)
        return {
            "format": FORMAT_VERSION,
            "attributes": attributes,
            "tree": None if tree is None else tree_state(tree),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT_VERSION:
            raise ValueError(
                f"The model has format {state['format']}, and this cart reads up to "
                f"{FORMAT_VERSION}. Upgrade cart."
            )
        # A parameter newer than the model takes its default.
        vars(self).update(self._defaults | state["attributes"])
        if state["tree"] is not None:
            self.tree_ = restore_tree(state["tree"])


LEARNED = {
    "n_features_in_",
    "feature_names_in_",
    "is_categorical_",
    "n_outputs_",
    "max_features_",
    "classes_",
    "n_classes_",
}
