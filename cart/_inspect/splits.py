"""The splits of a fitted tree, in the one form that every view and export reads.

A split has a primary rule and may have surrogate rules. The first rule that applies to a row
decides its side. A rule does not apply to a missing value, or to a category that it does not list.
If no rule applies, `missing_left` decides for a missing value and `unseen_left` for a category.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from heapq import heappop, heappush
from typing import Any

import numpy as np

from cart._estimators.base import BaseTree
from cart._input.features import Feature
from cart._model.arrays import TIE
from cart._model.tree import Tree


@dataclass(frozen=True)
class Rule:
    """A threshold on one column, or two lists of its categories."""

    column: int
    feature: Feature
    threshold: float  # +inf separates the missing values from all others.
    residual: float  # What rounding to float64 took from the threshold.
    margin: float  # No training value at the node is nearer to the threshold than this.
    below_left: bool = True
    left: tuple[int, ...] = ()  # Indices into the feature's categories.
    right: tuple[int, ...] = ()

    @cached_property
    def exact_threshold(self) -> Fraction | float:
        """The threshold plus its residual. It is a float only if it is infinite."""
        if math.isinf(self.threshold):
            return self.threshold
        return Fraction(self.threshold) + Fraction(self.residual)

    @property
    def float_threshold(self) -> float:
        """The largest float64 that is not above the exact threshold."""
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
    """A tree's structure. Indexing it by an internal node gives that node's `Split`."""

    def __init__(self, model: Any, feature_names: Any = None) -> None:
        self._model = model
        self.tree = tree = fitted_tree(model)
        self.rights: list[int] = tree.children_right.tolist()  # The left child is the next node.
        self.internal_nodes = np.flatnonzero(tree._nodes["to_right"])
        self._names = None if feature_names is None else [str(name) for name in feature_names]
        if self._names is not None and len(self._names) != tree.n_features:
            raise ValueError(
                f"feature_names must hold {tree.n_features} names, not {len(self._names)}."
            )
        self.has_surrogates = len(tree._side_tables["surrogates"]) > 0
        self._features: dict[int, Feature] = {}

    def __getitem__(self, node: int) -> Split:
        nodes = self.tree._nodes
        own, weights = nodes[node], nodes["weight"]
        entries = self.tree._entries("surrogates", node) if self.has_surrogates else ()
        surrogates = tuple(
            self._rule(node, rank, item, 0.0, not item["below_goes_right"])
            for rank, item in enumerate(entries, 1)
        )
        return Split(
            self._rule(node, 0, own, float(own["margin"]), True),
            surrogates,
            missing_left=bool(own["missing_left"]),
            unseen_left=bool(weights[node + 1] > weights[self.rights[node]] * (1 + TIE)),
            saw_missing=bool(own["saw_missing"]),
        )

    def feature(self, column: int) -> Feature:
        if column not in self._features:
            # A sparse table may have millions of unnamed columns, so describe them on demand.
            known = self.tree._schema._features
            feature = known[column] if known else Feature(f"x{column}")
            self._features[column] = (
                replace(feature, name=self._names[column]) if self._names else feature
            )
        return self._features[column]

    def is_leaf(self, node: int) -> bool:
        return self.rights[node] < 0

    def children(self, node: int) -> tuple[int, int]:
        return node + 1, self.rights[node]

    def child(self, node: int, is_left: bool) -> int:
        return node + 1 if is_left else self.rights[node]

    @cached_property
    def used_features(self) -> dict[int, Feature]:
        """By column, the features that the splits and their surrogates use."""
        return {column: self.feature(column) for column in self.tree._used.tolist()}

    @cached_property
    def n_leaves(self) -> list[int]:
        """The number of leaves below each node."""
        counts = [1] * len(self.rights)
        for node in self.internal_nodes[::-1].tolist():
            counts[node] = counts[node + 1] + counts[self.rights[node]]
        return counts

    def walk(self, max_depth: int | None = None) -> Iterator[tuple[int, int, int]]:
        """Yield each node in preorder, with its parent (-1 for the root) and its depth."""
        stack = [(0, -1, 0)]
        while stack:
            node, _, depth = entry = stack.pop()
            yield entry
            if not self.is_leaf(node) and depth != max_depth:
                stack += [(self.rights[node], node, depth + 1), (node + 1, node, depth + 1)]

    def top_splits(self, n_leaves: int, max_depth: int | None = None) -> set[int]:
        """Return the splits that pruning removes last, which make at most `n_leaves` leaves."""
        pruning_step = self._model._links(self.tree).lifetimes()[0]
        rows = self.tree.n_node_samples
        chosen: set[int] = set()
        heap = [(0, 0, 0, 0)]
        while heap and len(chosen) + 1 < n_leaves:
            *_, node, depth = heappop(heap)
            if not self.is_leaf(node) and depth != max_depth:
                chosen.add(node)
                for child in self.children(node):
                    heappush(heap, (-pruning_step[child], -rows[child], child, depth + 1))
        return chosen

    def _rule(self, node: int, rank: int, record: Any, margin: float, below_left: bool) -> Rule:
        column, threshold = int(record["feature"]), float(record["threshold"])
        feature = self.feature(column)
        below: tuple[int, ...] = ()
        above = below
        if feature.categories:
            below, above = (
                tuple(int(feature.index_of[category]) for category in categories)
                for categories in self.tree._categories(node, rank, column, threshold)
            )
        sides = (below, above) if below_left else (above, below)
        residual = float(record["residual"])
        return Rule(column, feature, threshold, residual, margin, below_left, *sides)
