"""`tree_`: a fitted tree, with the arrays that scikit-learn's has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.class_weights import ClassFactors
from cart._input.raw import Category
from cart._input.schema import Schema
from cart._input.table import Table
from cart._input.weights import WeightUnit
from cart._model.class_table import ClassTable
from cart._model.nodes import checked_depths
from cart._model.paths import Paths
from cart._model.predictor import route
from cart._model.router import Router
from cart._model.traversal import ExactWalk
from cart._model.validation import check_tree
from cart._utils.optional_imports import import_extra
from cart._utils.threads import count_threads

ROUNDING = 2.0**-46  # Of a sum, as a share of its terms.
TIE = 2.0**-40  # Figures nearer than this share of their scale are equal, as in the kernels.

Floats = NDArray[np.float64]


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


@dataclass(frozen=True)
class Surrogate:
    """A split that stands in for a node's own, for rows that lack that one's column.

    Attributes
    ----------
    feature : int
    threshold : float
        NaN for a split on levels.
    below_goes_left : bool
        Whether values up to the threshold go left.
    left_categories, right_categories : tuple
    agreement : float
        The share of weight that it sends the same way, among rows with the node's own column.
    adjusted_agreement : float
        How far that is from the heavier side's share towards 1.
    """

    feature: int
    threshold: float
    below_goes_left: bool
    left_categories: tuple[Category, ...]
    right_categories: tuple[Category, ...]
    agreement: float
    adjusted_agreement: float


class Tree:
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
        is NaN at a split on levels, and a time's is in microseconds (or nanoseconds, if the
        column needed them).
    split_kind : ndarray of int8
        -1 at a leaf, 0 for a threshold and 1 for levels.
    missing_go_to_left : ndarray of uint8
    impurity, n_node_samples, weighted_n_node_samples : ndarray
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The weighted share of each class, or the prediction.
    """

    _labelled: tuple[Any, NDArray[Any]] = None, np.empty(0)

    def __init__(
        self,
        nodes: NDArray[Any],
        annexes: dict[str, NDArray[Any]],
        schema: Schema,
        n_classes: list[int],
        n_outputs: int,
        weight_unit: WeightUnit,
        class_factors: ClassFactors | None,
    ) -> None:
        self._nodes, self._side_tables, self._schema = _frozen(nodes), annexes, schema
        self._n_classes = n_classes  # Of each output. Empty for regression.
        self._weight_unit, self._class_factors = weight_unit, class_factors
        self.n_features, self.n_outputs = schema.n_features, n_outputs
        self.node_count = self.capacity = len(nodes)
        self.n_leaves = (len(nodes) + 1) // 2
        self.max_n_classes = max(n_classes, default=1)

    @property
    def n_classes(self) -> NDArray[np.intp]:
        return np.array(self._n_classes or [1] * self.n_outputs, np.intp)

    @cached_property
    def max_depth(self) -> int:
        return int(checked_depths(self._nodes, self.n_features).max())

    @cached_property
    def children_left(self) -> NDArray[np.intp]:
        return _frozen(np.where(self._nodes["to_right"], np.arange(1, self.node_count + 1), -1))

    @cached_property
    def children_right(self) -> NDArray[np.intp]:
        steps = self._nodes["to_right"]
        return _frozen(np.where(steps, np.arange(self.node_count) + steps, -1))

    @cached_property
    def feature(self) -> NDArray[np.intp]:
        return _frozen(self._nodes["feature"].astype(np.intp))

    @cached_property
    def split_kind(self) -> NDArray[np.int8]:
        has_levels = self._schema.n_categories[self.feature.clip(0)] > 0
        return _frozen(np.where(self._nodes["to_right"], has_levels, -1).astype(np.int8))

    @cached_property
    def threshold(self) -> Floats:
        return _frozen(np.where(self.split_kind == 1, np.nan, self._nodes["threshold"]))

    @property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return self._nodes["missing_left"]

    @cached_property
    def n_node_samples(self) -> NDArray[np.intp]:
        return _frozen(self._nodes["n_rows"].astype(np.intp))

    @cached_property
    def weighted_n_node_samples(self) -> Floats:
        factor, exponent = self._weight_unit
        with np.errstate(over="ignore", under="ignore"):
            return _frozen(np.ldexp(self._nodes["weight"] * factor, exponent))

    @cached_property
    def impurity(self) -> Floats:
        with np.errstate(over="ignore", under="ignore"):
            return _frozen(np.ldexp(self._nodes["impurity"], self._nodes["exponent"]))

    @cached_property
    def value(self) -> Floats:
        if not self._n_classes:
            return _frozen(self._predictions.reshape(self.node_count, self.n_outputs, 1))
        return _frozen(self._classes.shares())

    def left_categories(self, node: int) -> tuple[Category, ...]:
        """Return the levels that went left at a split on levels.

        A level that reached neither child in training follows the heavier.

        Parameters
        ----------
        node : int

        Returns
        -------
        tuple
        """
        return self._own_levels(node)[0]

    def right_categories(self, node: int) -> tuple[Category, ...]:
        """Return the levels that went right at a split on levels.

        Parameters
        ----------
        node : int

        Returns
        -------
        tuple
        """
        return self._own_levels(node)[1]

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
        for rule, item in enumerate(self._items("surrogates", node), 1):
            feature, is_straight = int(item["feature"]), not item["below_goes_right"]
            left, right = self._categories(node, rule, feature, item["threshold"])
            result.append(
                Surrogate(
                    feature,
                    np.nan if left or right else float(item["threshold"]),
                    is_straight,
                    *((left, right) if is_straight else (right, left)),
                    float(item["agreement"]),
                    float(item["adjusted"]),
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
        """Return each feature's weighted drop in impurity, surrogates included.

        Parameters
        ----------
        normalize : bool, default=True
            Give shares of the total.

        Returns
        -------
        ndarray of shape (n_features,)
        """
        losses, exponent = self._losses()
        splits, surrogates = (
            np.flatnonzero(self._nodes["to_right"]),
            self._side_tables["surrogates"],
        )
        gains = np.zeros(self.node_count)
        gains[splits] = self._gains(losses, splits)
        with np.errstate(over="ignore", under="ignore"):
            listed = self._side_tables["gains"]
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
        weights, waiting = self._nodes["weight"], [(0, np.ones(len(out)))]
        while waiting:
            node, shares = waiting.pop()
            if self.children_left[node] < 0:
                out += shares * self.value[node, 0, 0]
            elif shares.any():
                values, left = grid.get(self.feature[node]), weights[node + 1] / weights[node]
                if values is not None:
                    goes_left = values <= self.threshold[node]
                    left = np.where(np.isnan(values), self.missing_go_to_left[node], goes_left)
                waiting.append((node + 1, shares * left))
                waiting.append((self.children_right[node], shares * (1 - left)))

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
        return self._route(self._schema.read(X, "the tree", threads, self._used), None, threads)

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
    def _route(self) -> Callable[[Table, NDArray[Any] | None, Callable[[], int]], NDArray[Any]]:
        return partial(route, Router(self._exact_walk()))

    def _exact_walk(self) -> ExactWalk:
        sides, surrogates = self._side_tables["level_sides"], self._side_tables["surrogates"]
        return ExactWalk(self._nodes, sides, surrogates, self._schema.n_categories)

    @cached_property
    def _used(self) -> NDArray[np.intp]:
        """The features that a row's route can depend on."""
        of_splits = self._nodes["feature"][self._nodes["to_right"] > 0]
        features = np.concatenate([of_splits, self._side_tables["surrogates"]["feature"]])
        return np.flatnonzero(np.bincount(features.clip(0, self.n_features - 1)))

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._nodes, self.n_features)

    def _path_matrix(self, leaves: NDArray[np.intp]) -> Any:
        sparse = import_extra("scipy.sparse", "scipy", "decision_path")
        nodes, starts = self._paths.to(leaves)
        ones = np.ones(len(nodes), np.intp)
        return sparse.csr_matrix((ones, nodes, starts), shape=(len(leaves), self.node_count))

    def _items(self, annex: str, node: int) -> NDArray[Any]:
        node = range(self.node_count)[node]
        starts = self._item_starts.get(annex)
        if starts is None:
            starts = np.searchsorted(
                self._side_tables[annex]["node"], np.arange(self.node_count + 1)
            )
            self._item_starts[annex] = starts
        return self._side_tables[annex][starts[node] : starts[node + 1]]

    @cached_property
    def _item_starts(self) -> dict[str, NDArray[np.intp]]:
        return {}

    def _own_levels(self, node: int) -> tuple[tuple[Category, ...], tuple[Category, ...]]:
        if self.split_kind[node] != 1:
            raise ValueError(f"Node {node} is no split on levels.")
        return self._categories(node, 0, self.feature[node], self._nodes["threshold"][node])

    def _categories(
        self, node: int, rule: int, feature: int, threshold: float
    ) -> tuple[tuple[Category, ...], tuple[Category, ...]]:
        levels = self._schema.features[feature].categories
        if not np.isnan(threshold):  # An ordered category is cut like a number.
            n_left = int(min(max(threshold + 1, 0), len(levels)))
            return levels[:n_left], levels[n_left:]
        sides = self._items("level_sides", node)
        sides = sides[sides["rule"] == rule]
        left, right = (sides["level"][sides["goes_right"] == side].tolist() for side in (0, 1))
        return tuple(levels[i] for i in left), tuple(levels[i] for i in right)

    def _losses(self) -> tuple[Floats, int]:
        """Each node's weight times impurity, and the power of two that they are in units of."""
        nodes = self._nodes
        exponent = int(nodes["exponent"][0])
        with np.errstate(over="ignore", under="ignore"):
            losses = nodes["weight"] * nodes["impurity"]
            return np.ldexp(losses, nodes["exponent"] - exponent, out=losses), exponent

    def _gains(self, risks: Floats, splits: NDArray[np.intp]) -> Floats:
        own = risks[splits]
        gains = own - risks[splits + 1] - risks[splits + self._nodes["to_right"][splits]]
        gains[gains < ROUNDING * own] = 0
        return np.asarray(gains)

    @cached_property
    def _predictions(self) -> NDArray[Any]:
        """Each node's number, or the index of its class; a column for each of several outputs."""
        values, factors = self._side_tables["values"], self._class_factors
        if not self._n_classes:
            if self.n_outputs == 1:
                return np.array(self._nodes["value"])
            return np.array(values["value"]).reshape(-1, self.n_outputs)
        if factors is not None and factors.cost_matrix is not None:
            costs = self.value[:, 0] @ factors.cost_matrix
            return np.asarray((costs <= costs.min(1, keepdims=True) * (1 + ROUNDING)).argmax(1))
        if self.n_outputs == 1 and not len(values):
            return self._nodes["value"].astype(np.intp)
        labels = (self.value >= self.value.max(2, keepdims=True) * (1 - ROUNDING)).argmax(2)
        return np.asarray(labels[:, 0] if self.n_outputs == 1 else labels)

    def _labels(self, classes: Any) -> NDArray[Any]:
        """Each node's class."""
        known, labels = self._labelled
        if known is not classes:
            if self.n_outputs == 1:
                labels = classes[self._predictions]
            else:
                is_uniform = len({own.dtype.kind for own in classes}) == 1
                columns = [own[self._predictions[:, k]] for k, own in enumerate(classes)]
                labels = np.array(columns, None if is_uniform else object).T.copy()
            self._labelled = classes, labels
        return labels

    @cached_property
    def _classes(self) -> ClassTable:
        shape = self.n_outputs, self.max_n_classes
        return ClassTable(
            self._nodes, self._side_tables, self.n_features, shape, self._class_factors
        )

    def _shares(self, table: Table, threads: Callable[[], int]) -> Floats:
        """For each row, the shares of one output after another."""
        if self._classes.is_small:
            return self._route(table, self.value.reshape(self.node_count, -1), threads)
        leaves, rows = np.unique(self._route(table, None, threads), return_inverse=True)
        shares = self._classes.leaf_shares(leaves)
        return shares.reshape(len(leaves), self.n_outputs * self.max_n_classes)[rows]

    def __getstate__(self) -> dict[str, Any]:
        # Without what is cached, which holds compiled objects.
        return {name: value for name, value in vars(self).items() if not hasattr(Tree, name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _nodes=_frozen(state["_nodes"]))
        check_tree(self)
