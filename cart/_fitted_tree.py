"""`tree_`: a fitted tree, with the arrays that scikit-learn's has."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._columns import Table
from cart._errors import import_extra
from cart._input.matrix import read_matrix
from cart._input.sample import WeightUnit
from cart._nodes import checked_depths, paths_to, sum_upwards
from cart._predict import Router
from cart._threads import count_threads
from cart._tree import CLASS_WEIGHT, NODE

# Past this, class shares are worked out for the leaves that a batch reaches.
MAX_TABLED_SHARES = 1 << 23


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


class Tree:
    """A fitted tree, as read-only arrays with an entry for each node, in preorder.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features : int
    children_left, children_right : ndarray of int
        -1 at a leaf.
    feature, threshold : ndarray
        Rows with ``X[:, feature] <= threshold`` go left. Both are -2 at a leaf.
    missing_go_to_left : ndarray of uint8
    impurity, n_node_samples, weighted_n_node_samples : ndarray
    value : ndarray of shape (node_count, 1, max_n_classes)
        The weighted share of each class, or the weighted mean.
    """

    n_outputs = 1
    _labelled: tuple[Any, NDArray[Any]] = None, np.empty(0)

    def __init__(
        self,
        nodes: NDArray[Any],
        class_weights: NDArray[Any],
        n_features: int,
        n_classes: int,
        weight_unit: WeightUnit,
    ) -> None:
        self._nodes = _frozen(nodes)
        self._class_weights = _frozen(class_weights)
        self._n_classes = n_classes  # 0 for regression.
        self._weight_unit = weight_unit
        self.n_features = n_features

    @property
    def node_count(self) -> int:
        return len(self._nodes)

    @property
    def capacity(self) -> int:
        return len(self._nodes)

    @property
    def n_leaves(self) -> int:
        return (len(self._nodes) + 1) // 2

    @property
    def max_n_classes(self) -> int:
        return max(self._n_classes, 1)

    @property
    def n_classes(self) -> NDArray[np.intp]:
        return np.array([self.max_n_classes], np.intp)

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

    @property
    def threshold(self) -> NDArray[np.float64]:
        return self._nodes["threshold"]

    @property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return self._nodes["missing_left"]

    @cached_property
    def n_node_samples(self) -> NDArray[np.intp]:
        return _frozen(self._nodes["n_rows"].astype(np.intp))

    @cached_property
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        factor, exponent = self._weight_unit
        with np.errstate(over="ignore", under="ignore"):
            return _frozen(np.ldexp(self._nodes["weight"] * factor, exponent))

    @cached_property
    def impurity(self) -> NDArray[np.float64]:
        with np.errstate(over="ignore", under="ignore"):
            return _frozen(np.ldexp(self._nodes["impurity"], 2 * self._nodes["exponent"]))

    @cached_property
    def value(self) -> NDArray[np.float64]:
        if not self._n_classes:
            return _frozen(self._nodes["value"].reshape(-1, 1, 1).copy())
        weights = self._class_weights_of(np.arange(self.node_count))
        sum_upwards(self._nodes, self.n_features, weights)
        return _frozen(_as_shares(weights)[:, None, :])

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Return each node's depth, counting the root as 1."""
        return checked_depths(self._nodes, self.n_features).astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """Return each feature's weighted drop in impurity; if `normalize`, as a share of all."""
        nodes = self._nodes
        exponent = 2 * int(nodes["exponent"].max())
        splits = np.flatnonzero(nodes["to_right"])
        with np.errstate(over="ignore", under="ignore"):
            loss = np.ldexp(nodes["weight"] * nodes["impurity"], 2 * nodes["exponent"] - exponent)
            gains = loss[splits] - loss[splits + 1] - loss[self.children_right[splits]]
            gains[gains < 2.0**-46 * loss[splits]] = 0  # Rounding, at a split that gains nothing.
            totals = np.bincount(self.feature[splits], gains, self.n_features).astype(np.float64)
            if not normalize:
                return np.asarray(np.ldexp(totals / nodes["weight"][0], exponent))
            return totals / (totals.sum() or 1)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the leaf of each row of a matrix."""
        return self._route(read_matrix(X, for_training=False), None, partial(count_threads, None))

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the `value` of each row's leaf."""
        return np.asarray(self.value[self.apply(X), 0])

    def decision_path(self, X: Any) -> Any:
        """Return a sparse matrix with a 1 for each node that each row passes."""
        return self._paths(self.apply(X))

    @cached_property
    def _route(self) -> Callable[[Table, NDArray[Any] | None, Callable[[], int]], NDArray[Any]]:
        return Router(self._nodes, self.n_features).route

    @cached_property
    def _predictions(self) -> NDArray[Any]:
        """Each node's mean, or the index of its heaviest class."""
        return self._nodes["value"].astype(np.intp if self._n_classes else np.float64)

    def _labels(self, classes: NDArray[Any]) -> NDArray[Any]:
        """Each node's heaviest class."""
        known, labels = self._labelled
        if known is not classes:
            labels = classes[self._predictions]
            self._labelled = classes, labels
        return labels

    def _shares(self, table: Table, threads: Callable[[], int]) -> NDArray[np.float64]:
        if self.node_count * self._n_classes <= MAX_TABLED_SHARES:
            return self._route(table, self._share_table, threads)
        leaves, rows = np.unique(self._route(table, None, threads), return_inverse=True)
        return _as_shares(self._class_weights_of(leaves))[rows]

    @cached_property
    def _share_table(self) -> NDArray[np.float64]:
        return self.value[:, 0]

    def _class_weights_of(self, leaves: NDArray[np.intp]) -> NDArray[np.float64]:
        """A row for each of the sorted, distinct `leaves`. Only mixed leaves list their classes."""
        weights = np.zeros((len(leaves), self._n_classes))
        weights[np.arange(len(leaves)), self._predictions[leaves]] = self._nodes["weight"][leaves]
        listed = self._class_weights[np.isin(self._class_weights["node"], leaves)]
        weights[np.searchsorted(leaves, listed["node"]), listed["label"]] = listed["weight"]
        return weights

    def _paths(self, leaves: NDArray[np.intp]) -> Any:
        sparse = import_extra("scipy.sparse", "sparse", "decision_path")
        nodes, starts = paths_to(self._nodes, self.n_features, leaves)
        ones = np.ones(len(nodes), np.intp)
        return sparse.csr_matrix((ones, nodes, starts), shape=(len(leaves), self.node_count))

    def _state(self) -> dict[str, Any]:
        return {
            "nodes": {name: self._nodes[name] for name in NODE.names or ()},
            "class_weights": {name: self._class_weights[name] for name in CLASS_WEIGHT.names or ()},
            "n_features": self.n_features,
            "n_classes": self._n_classes,
            "weight_unit": tuple(self._weight_unit),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_tree, (self._state(),)


def _as_shares(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(under="ignore"):
        weights /= weights.sum(axis=1, keepdims=True)
    return weights


def restore_tree(state: dict[str, Any]) -> Tree:
    """Rebuild a tree from its state, or raise ValueError if any index in it is out of place."""
    nodes = _records(state["nodes"], NODE)
    listed = _records(state["class_weights"], CLASS_WEIGHT)
    n_features, n_classes = int(state["n_features"]), int(state["n_classes"])
    checked_depths(nodes, n_features)
    labels = np.concatenate([listed["label"], nodes["value"] if n_classes else []])
    if not (
        n_features > 0
        and n_classes >= 0
        and ((labels >= 0) & (labels < n_classes)).all()
        and ((listed["node"] >= 0) & (listed["node"] < len(nodes))).all()
    ):
        raise ValueError("The model is damaged: its tree names a class or node that it lacks.")
    return Tree(nodes, listed, n_features, n_classes, WeightUnit(*state["weight_unit"]))


def _records(fields: dict[str, Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    names = dtype.names or ()
    records = np.empty(len(fields[names[0]]), dtype)
    for name in names:
        if np.shape(fields[name]) != records.shape:
            raise ValueError(f"The model is damaged: its array {name!r} has the wrong length.")
        records[name] = fields[name]
    return records
