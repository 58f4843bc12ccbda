"""The weight and share of each class in each node, from what the leaves list."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.class_weights import ClassFactors
from cart._model.nodes import sum_upwards

MAX_BLOCK_CELLS = 1 << 23  # A larger table is worked through some classes at a time.
MAX_CELLS = 1 << 30

Floats = NDArray[np.float64]


class ClassTable:
    """Its arrays are by node, output and class. `shape` counts the last two."""

    def __init__(
        self,
        nodes: NDArray[Any],
        annexes: dict[str, NDArray[Any]],
        n_features: int,
        shape: tuple[int, int],
        factors: ClassFactors | None,
    ) -> None:
        self._nodes, self._side_tables, self._n_features = nodes, annexes, n_features
        (self._n_outputs, self._n_classes), self._factors = shape, factors
        self._all = slice(0, self._n_classes)
        self._width = max(2, MAX_BLOCK_CELLS // (len(nodes) * self._n_outputs))
        self.is_small = len(nodes) * self._n_outputs * self._n_classes <= MAX_BLOCK_CELLS

    def blocks(self) -> Iterator[slice]:
        for first in range(0, self._n_classes, self._width):
            yield slice(first, min(first + self._width, self._n_classes))

    def weights(self, classes: slice | None = None) -> Floats:
        """With class weights and priors in them, but no costs."""
        weights = self._leaf_weights(np.arange(len(self._nodes)), classes or self._all)
        sum_upwards(self._nodes, self._n_features, weights.reshape(len(self._nodes), -1))
        return weights

    def shares(self, classes: slice | None = None) -> Floats:
        weights = self.weights(classes)
        totals = None if classes in (None, self._all) else self._totals
        return self._as_shares(weights, np.arange(len(self._nodes)), totals)

    def leaf_shares(self, leaves: NDArray[np.intp]) -> Floats:
        """Of sorted, distinct leaves."""
        return self._as_shares(self._leaf_weights(leaves, self._all), leaves, None)

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(sum(self.weights(own).sum(2, keepdims=True) for own in self.blocks()))

    def _leaf_weights(self, nodes: NDArray[np.intp], classes: slice) -> Floats:
        first, width = classes.start, classes.stop - classes.start
        if len(nodes) * self._n_outputs * width > MAX_CELLS:
            raise ValueError(
                f"This needs a figure for each of {len(nodes):,} nodes and "
                f"{self._n_outputs * width:,} classes. The limit on their product is "
                f"{MAX_CELLS:,}. Prune the tree first."
            )
        weights = np.zeros((len(nodes), self._n_outputs, width))
        if self._n_outputs == 1:  # Then only mixed leaves list their classes.
            own = self._nodes if len(nodes) == len(self._nodes) else self._nodes[nodes]
            labels = own["value"].astype(np.intp) - first
            rows = np.flatnonzero((labels >= 0) & (labels < width))
            weights[rows, 0, labels[rows]] = own["weight"][rows]
        rows, listed = self._figures("class_weights", nodes)
        outputs, labels = np.divmod(listed["key"], self._n_classes)
        is_in = (labels >= first) & (labels < classes.stop)
        weights[rows[is_in], outputs[is_in], labels[is_in] - first] = listed["value"][is_in]
        if self._factors is not None:
            with np.errstate(under="ignore"):
                weights /= self._factors.costs[classes]
        return weights

    def _figures(self, annex: str, nodes: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The annex's figures for some sorted nodes, and the index among those of each."""
        figures = self._side_tables[annex]
        if len(nodes) == len(self._nodes):
            return figures["node"], figures
        figures = figures[np.isin(figures["node"], nodes)]
        return np.searchsorted(nodes, figures["node"]), figures

    def _as_shares(self, weights: Floats, nodes: NDArray[np.intp], totals: Floats | None) -> Floats:
        rows, clipped = self._figures("values", nodes)  # There are two classes, if any are.
        with np.errstate(under="ignore"):
            if len(rows):
                weights[rows, 0] = np.column_stack([1 - clipped["value"], clipped["value"]])
                weights[rows] /= 1 if self._factors is None else self._factors.costs
            weights /= weights.sum(axis=2, keepdims=True) if totals is None else totals
        return weights
