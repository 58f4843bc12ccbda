"""What the classifier and the regressor share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cart._columns import Table
from cart._engine import grow_tree
from cart._errors import NotFittedError
from cart._fitted_tree import Tree, restore_tree
from cart._input.matrix import read_matrix
from cart._input.sample import MAX_ROWS, Sample
from cart._parameters import Parameterised
from cart._problem import Criterion
from cart._rules import make_rules
from cart._threads import count_threads

FORMAT_VERSION = 1


class BaseTree(Parameterised):
    _criteria: ClassVar[Mapping[str, Criterion]]
    n_jobs: int | None
    verbose: bool
    tree_: Tree
    n_features_in_: int
    n_outputs_: int
    max_features_: int

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the index in `tree_` of each row's leaf.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        """
        return self._tree()._route(self._read(X), None, self._count_threads)

    def decision_path(self, X: Any) -> Any:
        """Return a SciPy CSR matrix with a 1 for each node that each row passes.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        """
        return self._tree()._paths(self.apply(X))

    def get_depth(self) -> int:
        """Return the most splits between the root and a leaf."""
        return self._tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._tree().n_leaves

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the tree's weighted drop in impurity."""
        return self._tree().compute_feature_importances()

    def _tree(self) -> Tree:
        try:
            return self.tree_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit first."
            ) from None

    def _count_threads(self) -> int:
        return count_threads(self.n_jobs)

    def _read(self, X: Any) -> Table:
        table = read_matrix(X, for_training=False)
        if table.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Pass the columns it was fitted on."
            )
        return table

    def _read_for_training(self, X: Any) -> Table:
        table = read_matrix(X, for_training=True)
        shape = (table.n_rows, table.n_columns)
        for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
            if size == 0:
                raise ValueError(
                    f"X has 0 {what} (shape={shape}) while a minimum of 1 is required."
                )
        if table.n_rows > MAX_ROWS:
            raise ValueError(f"X has {table.n_rows:,} rows. The limit is {MAX_ROWS:,}.")
        return table

    def _grow(self, table: Table, sample: Sample, **learned: Any) -> None:
        rules = make_rules(vars(self), self._criteria, sample, table.n_columns)
        tree = grow_tree(table, sample, rules, self.n_jobs, self.verbose)
        # In one step, so that an interrupt leaves either the old model or the new.
        vars(self).update(
            learned,
            tree_=tree,
            n_features_in_=table.n_columns,
            n_outputs_=1,
            max_features_=rules.max_features,
        )

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        tree = attributes.pop("tree_", None)
        return {
            "format": FORMAT_VERSION,
            "attributes": attributes,
            "tree": None if tree is None else tree._state(),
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
