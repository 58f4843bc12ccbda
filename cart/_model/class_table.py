"""The weight and probability of each class in each node, computed from the leaves' weights."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.class_weights import ClassFactors
from cart._tree import sum_upwards

MAX_BLOCK_CELLS = 1 << 23  # A larger table is computed one block of classes at a time.
MAX_CELLS = 1 << 30

type Floats = NDArray[np.float64]


class ClassTable:
    """Its arrays are indexed by node, output and class. `shape` gives the last two lengths."""

    def __init__(
        self,
        nodes: NDArray[Any],
        side_tables: dict[str, NDArray[Any]],
        n_features: int,
        shape: tuple[int, int],
        factors: ClassFactors | None,
    ) -> None:
        self._nodes, self._side_tables, self._n_features = nodes, side_tables, n_features
        (self._n_outputs, self._n_classes), self._factors = shape, factors
        self._all = slice(0, self._n_classes)
        self._width = max(2, MAX_BLOCK_CELLS // (len(nodes) * self._n_outputs))
        self.is_small = len(nodes) * self._n_outputs * self._n_classes <= MAX_BLOCK_CELLS

    def blocks(self) -> Iterator[slice]:
        for first in range(0, self._n_classes, self._width):
            yield slice(first, min(first + self._width, self._n_classes))

    def weights(self, classes: slice | None = None) -> Floats:
        """These include class weights and priors, but not costs."""
        weights = self._leaf_weights(np.arange(len(self._nodes)), classes or self._all)
        sum_upwards(self._nodes, self._n_features, weights.reshape(len(self._nodes), -1))
        return weights

    def probabilities(self, classes: slice | None = None) -> Floats:
        weights = self.weights(classes)
        totals = None if classes in (None, self._all) else self._totals
        return self._normalize(weights, np.arange(len(self._nodes)), totals)

    def leaf_probabilities(self, leaves: NDArray[np.intp]) -> Floats:
        """`leaves` must be sorted and distinct."""
        return self._normalize(self._leaf_weights(leaves, self._all), leaves, None)

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(sum(self.weights(part).sum(2, keepdims=True) for part in self.blocks()))

    def _leaf_weights(self, nodes: NDArray[np.intp], classes: slice) -> Floats:
        first, width = classes.start, classes.stop - classes.start
        if len(nodes) * self._n_outputs * width > MAX_CELLS:
            raise ValueError(
                f"This needs a number for each of {len(nodes):,} nodes and "
                f"{self._n_outputs * width:,} classes. The limit on their product is "
                f"{MAX_CELLS:,}. Prune the tree first."
            )
        weights = np.zeros((len(nodes), self._n_outputs, width))
        if self._n_outputs == 1:  # The side table then omits pure leaves.
            records = self._nodes if len(nodes) == len(self._nodes) else self._nodes[nodes]
            labels = records["value"].astype(np.intp) - first
            rows = np.flatnonzero((labels >= 0) & (labels < width))
            weights[rows, 0, labels[rows]] = records["weight"][rows]
        rows, listed = self._entries("class_weights", nodes)
        outputs, labels = np.divmod(listed["key"], self._n_classes)
        is_in = (labels >= first) & (labels < classes.stop)
        weights[rows[is_in], outputs[is_in], labels[is_in] - first] = listed["value"][is_in]
        if self._factors is not None:
            with np.errstate(under="ignore"):
                weights /= self._factors.costs[classes]
        return weights

    def _entries(
        self, side_table: str, nodes: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """A side table's entries for sorted nodes, after each entry's position in `nodes`."""
        entries = self._side_tables[side_table]
        if len(nodes) == len(self._nodes):
            return entries["node"], entries
        entries = entries[np.isin(entries["node"], nodes)]
        return np.searchsorted(nodes, entries["node"]), entries

    def _normalize(self, weights: Floats, nodes: NDArray[np.intp], totals: Floats | None) -> Floats:
        rows, clipped = self._entries("values", nodes)  # By monotonic_cst, so with two classes.
        with np.errstate(under="ignore"):
            if len(rows):
                weights[rows, 0] = np.column_stack([1 - clipped["value"], clipped["value"]])
                weights[rows] /= 1 if self._factors is None else self._factors.costs
            weights /= weights.sum(axis=2, keepdims=True) if totals is None else totals
        return weights
