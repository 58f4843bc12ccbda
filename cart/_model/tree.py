"""`tree_`: a fitted tree, with the methods of scikit-learn's and those for cart's own splits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.raw import Category
from cart._input.table import Table
from cart._model.arrays import TreeArrays
from cart._model.class_table import Floats
from cart._model.compact_tree import CompactTree
from cart._model.predictor import predict_rows
from cart._model.state import FORMAT_VERSION, check_format, restore_into, tree_state
from cart._model.traversal import Traversal
from cart._tree import Paths, checked_depths
from cart._utils.optional_imports import import_extra
from cart._utils.pickling import Public
from cart._utils.threads import Threads, count_threads


@dataclass(frozen=True)
class Surrogate(metaclass=Public):
    """A split that replaces a node's primary split for rows whose value is missing there.

    Attributes
    ----------
    feature : int
    threshold : float
        NaN for a categorical split.
    below_goes_left : bool
        Whether values up to the threshold go left.
    left_categories, right_categories : tuple
    agreement : float
        The weighted fraction of rows that it sends the same way as the primary split does.
    adjusted_agreement : float
        The same, rescaled so that sending every row to the heavier child scores 0.
    """

    feature: int
    threshold: float
    below_goes_left: bool
    left_categories: tuple[Category, ...]
    right_categories: tuple[Category, ...]
    agreement: float
    adjusted_agreement: float


class Tree(TreeArrays, metaclass=Public):
    """A fitted tree, as read-only arrays with an entry for each node, in preorder.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features, n_outputs, max_n_classes : int
    capacity : int
        The same as `node_count`.
    n_classes : ndarray of int
        Of each output; 1 for numbers.
    children_left, children_right : ndarray of int
        -1 at a leaf.
    feature, threshold : ndarray
        Rows with ``X[:, feature] <= threshold`` go left. Both are -2 at a leaf. The threshold
        is NaN at a categorical split. For times it is in microseconds, or in nanoseconds if the
        column needed them.
    split_kind : ndarray of int8
        -1 at a leaf, 0 for a threshold and 1 for a categorical split.
    missing_go_to_left : ndarray of uint8
    impurity, n_node_samples, weighted_n_node_samples : ndarray
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The probability of each class, or the predicted number.
    """

    def left_categories(self, node: int) -> tuple[Category, ...]:
        """Return the categories that went left at a categorical split, in training.

        Parameters
        ----------
        node : int

        Returns
        -------
        tuple
        """
        return self._split_categories(node)[0]

    def right_categories(self, node: int) -> tuple[Category, ...]:
        """Return the categories that went right at a categorical split, in training.

        Parameters
        ----------
        node : int

        Returns
        -------
        tuple
        """
        return self._split_categories(node)[1]

    def surrogates(self, node: int) -> list[Surrogate]:
        """Return a split's surrogates, best first.

        Parameters
        ----------
        node : int

        Returns
        -------
        list of Surrogate
        """
        result = []
        for rule, entry in enumerate(self._entries("surrogates", node), 1):
            feature, below_goes_left = int(entry["feature"]), not entry["below_goes_right"]
            left, right = self._categories(node, rule, feature, entry["threshold"])
            result.append(
                Surrogate(
                    feature,
                    np.nan if left or right else float(entry["threshold"]),
                    below_goes_left,
                    *((left, right) if below_goes_left else (right, left)),
                    float(entry["agreement"]),
                    float(entry["adjusted"]),
                )
            )
        return result

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Return each node's depth, counting the root as 1.

        Returns
        -------
        ndarray of int
        """
        return checked_depths(self._nodes, self.n_features).astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Return each feature's weighted decrease in impurity, surrogates included.

        Parameters
        ----------
        normalize : bool, default=True
            Scale them to sum to 1.

        Returns
        -------
        ndarray of shape (n_features,)
        """
        losses, exponent = self._losses()
        splits = np.flatnonzero(self._nodes["to_right"])
        surrogates, listed = self._side_tables["surrogates"], self._side_tables["gains"]
        gains = np.zeros(self.node_count)
        gains[splits] = self._gains(losses, splits)
        with np.errstate(over="ignore", under="ignore"):
            # A split with surrogates is credited only for the rows that have its feature.
            shifts = self._nodes["exponent"][listed["node"]] - exponent
            gains[listed["node"]] = np.ldexp(listed["value"].clip(0), shifts)
            totals = np.bincount(
                np.concatenate([self.feature[splits], surrogates["feature"]]),
                np.concatenate([gains[splits], gains[surrogates["node"]] * surrogates["adjusted"]]),
                self.n_features,
            ).astype(np.float64)
            if not normalize:
                return np.asarray(np.ldexp(totals / self._nodes["weight"][0], exponent))
            return totals / (totals.sum() or 1)

    def compute_partial_dependence(self, X: Any, target_features: Any, out: Floats) -> None:
        """Add to `out` the tree's mean prediction with some numeric features held at given values.

        Parameters
        ----------
        X : array-like of shape (n_points, n_target_features)
        target_features : array-like of int
        out : ndarray of shape (n_points,)
        """
        grid = dict(zip(np.asarray(target_features).tolist(), np.asarray(X).T, strict=True))
        if self._schema.n_categories[list(grid)].any():
            raise ValueError("target_features must be numeric columns.")
        weights, stack = self._nodes["weight"], [(0, np.ones(len(out)))]
        while stack:
            node, fractions = stack.pop()
            if self.children_left[node] < 0:
                out += fractions * self.value[node, 0, 0]
            elif fractions.any():
                values, left = grid.get(self.feature[node]), weights[node + 1] / weights[node]
                if values is not None:
                    goes_left = values <= self.threshold[node]
                    left = np.where(np.isnan(values), self.missing_go_to_left[node], goes_left)
                stack.append((node + 1, fractions * left))
                stack.append((self.children_right[node], fractions * (1 - left)))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the leaf of each row.

        Parameters
        ----------
        X : table

        Returns
        -------
        ndarray of int
        """
        threads = partial(count_threads, None)
        table = self._schema.read(X, "the tree", threads, self._used)
        return self._predict_rows(table, None, threads)

    def predict(self, X: Any) -> Floats:
        """Return the `value` of each row's leaf.

        Parameters
        ----------
        X : table

        Returns
        -------
        ndarray
        """
        values = self.value[self.apply(X)]
        return np.asarray(values[:, 0] if self.n_outputs == 1 else values)

    def decision_path(self, X: Any) -> Any:
        """Return a sparse matrix with a 1 for each node that each row passes.

        Parameters
        ----------
        X : table

        Returns
        -------
        scipy.sparse.csr_matrix
        """
        return self._path_matrix(self.apply(X))

    @cached_property
    def _predict_rows(self) -> Callable[[Table, NDArray[Any] | None, Threads], NDArray[Any]]:
        return partial(predict_rows, CompactTree(self._traversal()))

    def _traversal(self) -> Traversal:
        sides, surrogates = self._side_tables["level_sides"], self._side_tables["surrogates"]
        return Traversal(self._nodes, sides, surrogates, self._schema.n_categories)

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._nodes, self.n_features)

    def _path_matrix(self, leaves: NDArray[np.intp]) -> Any:
        sparse = import_extra("scipy.sparse", "scipy", "decision_path")
        nodes, starts = self._paths.to(leaves)
        ones = np.ones(len(nodes), np.intp)
        return sparse.csr_matrix((ones, nodes, starts), shape=(len(leaves), self.node_count))

    def _probabilities(self, table: Table, threads: Threads) -> Floats:
        """For each row, the class probabilities of one output after another."""
        if self._classes.is_small:
            return self._predict_rows(table, self.value.reshape(self.node_count, -1), threads)
        leaves, rows = np.unique(self._predict_rows(table, None, threads), return_inverse=True)
        by_leaf = self._classes.leaf_probabilities(leaves)
        return by_leaf.reshape(len(leaves), self.n_outputs * self.max_n_classes)[rows]

    def _entries(self, side_table: str, node: int) -> NDArray[Any]:
        """A node's entries in the side table "level_sides" or "surrogates"."""
        node, starts = range(self.node_count)[node], self._entry_starts[side_table]
        return self._side_tables[side_table][starts[node] : starts[node + 1]]

    @cached_property
    def _entry_starts(self) -> dict[str, NDArray[np.intp]]:
        nodes, names = np.arange(self.node_count + 1), ("level_sides", "surrogates")
        return {name: np.searchsorted(self._side_tables[name]["node"], nodes) for name in names}

    def _split_categories(self, node: int) -> tuple[tuple[Category, ...], ...]:
        if self.split_kind[node] != 1:
            raise ValueError(f"Node {node} is not a categorical split.")
        return self._categories(node, 0, self.feature[node], self._nodes["threshold"][node])

    def _categories(
        self, node: int, rule: int, feature: int, threshold: float
    ) -> tuple[tuple[Category, ...], ...]:
        """Those that go left and right. `rule` is 0 for the primary split, k for surrogate k."""
        categories = self._schema.features[feature].categories
        if not np.isnan(threshold):  # Ordered categories are split at a threshold on their index.
            n_left = int(min(max(threshold + 1, 0), len(categories)))
            return categories[:n_left], categories[n_left:]
        sides = self._entries("level_sides", node)
        sides = sides[sides["rule"] == rule]
        left, right = (sides["level"][sides["goes_right"] == side].tolist() for side in (0, 1))
        return tuple(categories[i] for i in left), tuple(categories[i] for i in right)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, "tree": tree_state(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state["format"])
        restore_into(self, state["tree"])
