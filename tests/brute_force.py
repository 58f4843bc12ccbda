"""The oracle: tries every cut of every column at every node, straight from the definitions."""

import math
from dataclasses import dataclass

import numpy as np

TIE = 2.0**-40


def loss(criterion, y, weights):
    """Weight times impurity, for each row of `weights`."""
    weights = np.atleast_2d(weights).astype(np.longdouble)
    total = weights.sum(axis=1, keepdims=True)
    if criterion == "squared_error":
        offsets = y.astype(np.longdouble) - y[weights.argmax(axis=1), None]
        mean = (weights * offsets).sum(axis=1, keepdims=True) / total
        return (weights * (offsets - mean) ** 2).sum(axis=1)
    members = y[:, None] == np.unique(y)
    own, others = weights @ members, weights @ ~members
    if criterion == "gini":
        return (own * others / total).sum(axis=1)
    return (own * np.log1p(others / np.where(own > 0, own, 1))).sum(axis=1) / math.log(2)


@dataclass
class Cut:
    column: int
    threshold: float
    missing_left: bool
    goes_left: np.ndarray
    gain: float = 0.0


def midpoint(low, high):
    middle = (low + high) / 2 if math.isfinite(low + high) else low / 2 + high / 2
    return middle if math.isfinite(middle) and middle < high else low


def all_cuts(X, columns):
    """In the order in which they win ties."""
    for column in columns:
        x = X[:, column].astype(float)
        missing = np.isnan(x)
        values = np.unique(x[~missing]).tolist()
        for low, high in zip(values, values[1:], strict=False):  # noqa: RUF007
            yield Cut(column, midpoint(low, high), False, x <= low)
            if missing.any():
                yield Cut(column, midpoint(low, high), True, (x <= low) | missing)
        if values and missing.any():
            yield Cut(column, math.inf, False, ~missing)


class Oracle:
    def __init__(self, model, X, y, weights=None):
        self.model, self.X, self.y = model, X, np.asarray(y)
        self.weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
        self.root = np.flatnonzero(self.weights)
        self.total = self.weights.sum()

    def row_limit(self, limit):
        return limit if isinstance(limit, int) else math.ceil(limit * len(self.root))

    def loss(self, rows):
        return loss(self.model.criterion, self.y[rows], self.weights[rows])[0]

    def best_cuts(self, rows, depth, columns=None):
        """The allowed cuts that tie for the best gain. The first is the winner."""
        model, y, weights = self.model, self.y[rows], self.weights[rows]
        if (
            depth == model.max_depth
            or len(rows) < self.row_limit(model.min_samples_split)
            or (y == y[0]).all()
        ):
            return []
        least_weight = model.min_weight_fraction_leaf * self.total * (1 - 1e-14)
        least_rows = self.row_limit(model.min_samples_leaf)
        cuts = [
            cut
            for cut in all_cuts(self.X[rows], columns or range(self.X.shape[1]))
            if least_rows <= np.count_nonzero(cut.goes_left) <= len(rows) - least_rows
            and min(weights @ cut.goes_left, weights @ ~cut.goes_left) >= least_weight
        ]
        if not cuts:
            return []
        left = np.array([cut.goes_left for cut in cuts])
        whole = self.loss(rows)
        gains = whole - sum(loss(model.criterion, y, weights * side) for side in (left, ~left))
        if gains.max() + TIE * whole < model.min_impurity_decrease * self.total:
            return []
        for cut, gain in zip(cuts, gains, strict=True):
            cut.gain = gain
        bar = gains.max() - TIE * whole
        return [cut for cut in cuts if cut.gain >= bar]

    def grow(self):
        """Return {path: cut}, where a path is a string of L and R."""
        leaves, splits = {"": (self.root, self.best_cuts(self.root, 0))}, {}
        while len(leaves) < (self.model.max_leaf_nodes or math.inf):
            ready = [path for path, (_, cuts) in leaves.items() if cuts]
            if not ready:
                break
            path = ready[0]
            if self.model.max_leaf_nodes:
                gains = np.array([leaves[path][1][0].gain for path in ready])
                losses = np.array([self.loss(leaves[path][0]) for path in ready])
                tie = TIE * np.maximum(losses, losses[gains.argmax()])
                path = ready[np.argmax(gains >= gains.max() - tie)]
            rows, (cut, *_) = leaves.pop(path)
            splits[path] = cut
            for step, side in (("L", cut.goes_left), ("R", ~cut.goes_left)):
                leaves[path + step] = rows[side], self.best_cuts(rows[side], len(path) + 1)
        return splits

    def check(self):
        """Assert that every node of the fitted tree is what brute force gives."""
        tree, splits = self.model.tree_, self.grow()
        assert tree.node_count == 2 * len(splits) + 1
        reached = self.model.apply(self.X)
        waiting = [("", 0, self.root)]
        while waiting:
            path, node, rows = waiting.pop()
            self.check_statistics(node, rows)
            if path not in splits:
                assert tree.children_left[node] == -1, path
                assert (reached[rows] == node).all(), path
                continue
            cut = splits[path]
            assert (tree.feature[node], tree.threshold[node]) == (cut.column, cut.threshold), path
            left, right = rows[cut.goes_left], rows[~cut.goes_left]
            missing_left = cut.missing_left
            if not np.isnan(self.X[rows, cut.column]).any():
                missing_left = self.weights[left].sum() > self.weights[right].sum() * (1 + TIE)
            assert tree.missing_go_to_left[node] == missing_left, path
            waiting.append((path + "L", tree.children_left[node], left))
            waiting.append((path + "R", tree.children_right[node], right))

    def check_statistics(self, node, rows):
        tree, y, weights = self.model.tree_, self.y[rows], self.weights[rows]
        assert tree.n_node_samples[node] == len(rows)
        assert math.isclose(tree.weighted_n_node_samples[node], weights.sum(), rel_tol=1e-12)
        assert math.isclose(tree.impurity[node], self.loss(rows) / weights.sum(), rel_tol=1e-11)
        if hasattr(self.model, "classes_"):
            expected, scale = weights @ (y[:, None] == self.model.classes_) / weights.sum(), 0
        else:
            expected, scale = weights @ y / weights.sum(), np.abs(y).max()
        assert (abs(tree.value[node, 0] - expected) <= 1e-12 * (scale + abs(expected))).all()
