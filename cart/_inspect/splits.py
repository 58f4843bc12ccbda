"""What each split of a fitted tree asks of a row: the one description that every export reads.

A row goes where the first of a split's rules that can place it says. A rule cannot place a gap,
or a level that it does not list. If none can, a gap goes left if `missing_left`, and a level goes
left if `unseen_left`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._estimators.base import BaseTree
from cart._input.features import Feature
from cart._model.tree import TIE, Tree


@dataclass(frozen=True)
class Rule:
    """A cut on one column, or two lists of its levels."""

    column: int
    feature: Feature
    threshold: float  # At +inf every value is below, so the rule only tells values from gaps.
    residual: float
    margin: float  # No training value at the node is nearer to the threshold than this.
    below_left: bool = True
    left: tuple[int, ...] = ()  # Indices into the feature's levels.
    right: tuple[int, ...] = ()

    @cached_property
    def exact_threshold(self) -> Fraction | float:
        """The exact cut. It is a float only if it is infinite."""
        if math.isinf(self.threshold):
            return self.threshold
        return Fraction(self.threshold) + Fraction(self.residual)

    @property
    def float_threshold(self) -> float:
        """The largest float64 that is not above the cut."""
        return math.nextafter(self.threshold, -math.inf) if self.residual < 0 else self.threshold

    def categories(self, is_left: bool) -> tuple[int, ...]:
        return self.left if is_left else self.right


@dataclass(frozen=True)
class Split:
    rule: Rule
    surrogates: tuple[Rule, ...]
    missing_left: bool
    unseen_left: bool
    saw_missing: bool


def fitted_tree(model: Any) -> Tree:
    if not isinstance(model, BaseTree):
        raise TypeError(f"The model must be one of cart's estimators, not {type(model).__name__}.")
    return model._tree()


class Splits:
    """A tree's shape, and by index the `Split` of each node that has one."""

    def __init__(self, model: Any, feature_names: Any = None) -> None:
        self.tree = tree = fitted_tree(model)
        self.rights: list[int] = tree.children_right.tolist()  # The left child is the next node.
        self._names = None if feature_names is None else [str(name) for name in feature_names]
        if self._names is not None and len(self._names) != tree.n_features:
            raise ValueError(
                f"feature_names must hold {tree.n_features} names, not {len(self._names)}."
            )
        nodes = tree._nodes
        self.margins = nodes["margin"]
        self._features: dict[int, Feature] = {}

    def __getitem__(self, node: int) -> Split:
        nodes = self.tree._nodes
        own, weights = nodes[node], nodes["weight"]
        surrogates: tuple[Rule, ...] = ()
        if len(self.tree._side_tables["surrogates"]):
            surrogates = tuple(
                self._rule(node, rank, item, 0.0, not item["below_goes_right"])
                for rank, item in enumerate(self.tree._items("surrogates", node), 1)
            )
        return Split(
            self._rule(node, 0, own, float(self.margins[node]), True),
            surrogates,
            missing_left=bool(own["missing_left"]),
            unseen_left=bool(weights[node + 1] > weights[self.rights[node]] * (1 + TIE)),
            saw_missing=bool(own["saw_missing"]),
        )

    def feature(self, column: int) -> Feature:
        if column not in self._features:
            # A sparse table may have millions of unnamed columns, so they are not all described.
            known = self.tree._schema._features
            feature = known[column] if known else Feature(f"x{column}")
            self._features[column] = (
                replace(feature, name=self._names[column]) if self._names else feature
            )
        return self._features[column]

    def is_leaf(self, node: int) -> bool:
        return self.rights[node] < 0

    def child(self, node: int, is_left: bool) -> int:
        return node + 1 if is_left else self.rights[node]

    @cached_property
    def inner_nodes(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.tree._nodes["to_right"])

    @cached_property
    def used_columns(self) -> list[int]:
        """Those of the splits themselves, without surrogates."""
        return [int(column) for column in np.unique(self.tree.feature[self.inner_nodes])]

    @cached_property
    def n_leaves(self) -> list[int]:
        """Below each node."""
        counts = [1] * len(self.rights)
        for node in self.inner_nodes[::-1].tolist():
            counts[node] = counts[node + 1] + counts[self.rights[node]]
        return counts

    def walk(self, max_depth: int | None = None) -> Iterator[tuple[int, int, int]]:
        """Each node in preorder, with its parent (-1 for the root) and its depth."""
        stack = [(0, -1, 0)]
        while stack:
            node, _, depth = step = stack.pop()
            yield step
            if not self.is_leaf(node) and depth != max_depth:
                stack += [(self.rights[node], node, depth + 1), (node + 1, node, depth + 1)]

    def _rule(self, node: int, rank: int, record: Any, margin: float, below_left: bool) -> Rule:
        column, threshold = int(record["feature"]), float(record["threshold"])
        feature = self.feature(column)
        below: tuple[int, ...] = ()
        above = below
        if feature.categories:
            below, above = (
                tuple(int(feature.index_of[level]) for level in levels)
                for levels in self.tree._categories(node, rank, column, threshold)
            )
        sides = (below, above) if below_left else (above, below)
        residual = float(record["residual"])
        return Rule(column, feature, threshold, residual, margin, below_left, *sides)
