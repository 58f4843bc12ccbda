"""What a fitted tree stores, and the arrays with an entry for each node that follow from it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._input.class_weights import ClassFactors
from cart._input.schema import Schema
from cart._input.weights import WeightUnit
from cart._model.class_table import ClassTable, Floats
from cart._tree import checked_depths

ROUNDING = 2.0**-46  # The rounding error of a sum, relative to its terms.
TIE = 2.0**-40  # Numbers with a smaller relative difference are equal, as in the kernels.


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


class TreeArrays:
    """The data of `Tree`, whose docstring describes the public arrays."""

    _cached_labels: tuple[Any, NDArray[Any]] = None, np.empty(0)

    def __init__(
        self,
        nodes: NDArray[Any],
        side_tables: dict[str, NDArray[Any]],
        schema: Schema,
        n_classes: list[int],
        n_outputs: int,
        weight_unit: WeightUnit,
        class_factors: ClassFactors | None,
    ) -> None:
        self._nodes, self._side_tables, self._schema = _frozen(nodes), side_tables, schema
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
        offsets = self._nodes["to_right"]
        return _frozen(np.where(offsets, np.arange(self.node_count) + offsets, -1))

    @cached_property
    def feature(self) -> NDArray[np.intp]:
        return _frozen(self._nodes["feature"].astype(np.intp))

    @cached_property
    def split_kind(self) -> NDArray[np.int8]:
        is_categorical = self._schema.n_categories[self.feature.clip(0)] > 0
        return _frozen(np.where(self._nodes["to_right"], is_categorical, -1).astype(np.int8))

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
        return _frozen(self._classes.probabilities())

    @cached_property
    def _used(self) -> NDArray[np.intp]:
        """The features that the splits and their surrogates use."""
        of_splits = self._nodes["feature"][self._nodes["to_right"] > 0]
        features = np.concatenate([of_splits, self._side_tables["surrogates"]["feature"]])
        return np.unique(features.clip(0, self.n_features - 1)).astype(np.intp)

    def _losses(self) -> tuple[Floats, int]:
        """Each node's weight times its impurity, in units of 2 ** exponent, and that exponent."""
        nodes = self._nodes
        exponent = int(nodes["exponent"][0])
        with np.errstate(over="ignore", under="ignore"):
            losses = nodes["weight"] * nodes["impurity"]
            return np.ldexp(losses, nodes["exponent"] - exponent, out=losses), exponent

    def _gains(self, risks: Floats, splits: NDArray[np.intp]) -> Floats:
        """The decrease in risk at each split, or 0 where that is only rounding error."""
        gains = risks[splits] - risks[splits + 1] - risks[splits + self._nodes["to_right"][splits]]
        gains[gains < ROUNDING * risks[splits]] = 0
        return np.asarray(gains)

    @cached_property
    def _predictions(self) -> NDArray[Any]:
        """Each node's predicted number or class index, in one column per output if several."""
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
        """Each node's predicted label."""
        known, labels = self._cached_labels
        if known is not classes:
            if self.n_outputs == 1:
                labels = classes[self._predictions]
            else:
                is_one_type = len({output.dtype.kind for output in classes}) == 1
                columns = [names[self._predictions[:, k]] for k, names in enumerate(classes)]
                labels = np.array(columns, None if is_one_type else object).T.copy()
            self._cached_labels = classes, labels
        return labels

    @cached_property
    def _classes(self) -> ClassTable:
        shape = self.n_outputs, self.max_n_classes
        return ClassTable(
            self._nodes, self._side_tables, self.n_features, shape, self._class_factors
        )
