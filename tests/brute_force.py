"""The oracle: tries every split of every column at every node, straight from the definitions."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

TIE = 2.0**-40  # Two gains tie if they differ by less than this fraction of the node's loss.
NUMERIC = ("squared_error", "absolute_error", "poisson")


def medians(y, weights):
    """The weighted median of y for each row of `weights`.

    If exactly half the weight lies on each side of two targets, it is their midpoint.
    """
    order = y.argsort()
    below = weights[:, order].cumsum(axis=1)
    half = below[:, -1:] / 2
    low, high = (y[order][(below > half * (1 + s * TIE / 64)).argmax(axis=1)] for s in (-1, 1))
    return low / 2 + high / 2


def loss(criterion, y, weights):
    """Total weight times impurity, for each row of `weights`. Chi-square uses Gini impurity."""
    weights = np.atleast_2d(weights).astype(np.longdouble)
    if y.ndim == 2:
        return np.mean([loss(criterion, output, weights) for output in y.T], axis=0)
    total = weights.sum(axis=1, keepdims=True)
    if criterion == "absolute_error":
        return (weights * abs(y - medians(y.astype(np.longdouble), weights)[:, None])).sum(axis=1)
    if criterion in NUMERIC:
        origin = y[weights.argmax(axis=1), None].astype(np.longdouble)
        shift = (weights * (y - origin)).sum(axis=1, keepdims=True) / total
        offsets = y - origin - shift
        if criterion == "squared_error":
            return (weights * offsets**2).sum(axis=1)
        mean = (weights * y).sum(axis=1, keepdims=True) / total
        # The Poisson deviance cancels where y is near the mean, so use its Taylor series there.
        r = offsets / np.where(mean > 0, mean, 1)
        near = r.clip(-1e-3, 1e-3)
        series = sum((-near) ** k / (k * (k - 1)) for k in range(2, 9))
        far = (1 + r) * np.log1p(np.where(r > -1, r, 0)) - r
        return (weights * mean * np.where(r == near, series, far)).sum(axis=1)
    members = y[:, None] == np.unique(y)
    inside, outside = weights @ members, weights @ ~members
    if criterion == "error_rate":
        return outside.min(axis=1)
    if criterion in ("gini", "chi_square"):
        return (inside * outside / total).sum(axis=1)
    return (inside * np.log1p(outside / np.where(inside > 0, inside, 1))).sum(axis=1) / math.log(2)


def gains(criterion, y, weights, left, right):
    """The drop in loss from each split.

    `left` and `right` are masks of shape (splits, rows). A row in neither mask is ignored.
    """
    if y.ndim == 2:
        return np.mean([gains(criterion, output, weights, left, right) for output in y.T], axis=0)
    sides = [weights.astype(np.longdouble) * side for side in (left, right)]
    members = y[:, None] == np.unique(y)
    if criterion == "chi_square" and members.shape[1] > 2:
        # Pearson's statistic, as a fraction of its maximum, times the Gini loss.
        proportions = weights @ members / weights.sum()
        both = sides[0] + sides[1]
        pooled = both @ members / both.sum(axis=1, keepdims=True)
        statistic = 0
        for side in sides:
            total = side.sum(axis=1, keepdims=True)
            statistic += (total * (side @ members / total - pooled) ** 2 / proportions).sum(axis=1)
        return statistic / weights.sum() / (len(proportions) - 1) * loss("gini", y, weights)
    result = loss(criterion, y, sides[0] + sides[1]) - sum(loss(criterion, y, s) for s in sides)
    if criterion == "poisson" and y.min() < y.max():
        result[(sides[0] @ y == 0) | (sides[1] @ y == 0)] = -np.inf
    return result


def prediction(criterion, y, weights):
    """The median or mean of y. For two classes, that is the proportion of class 1."""
    if criterion == "absolute_error":
        return medians(y.astype(float), weights[None])[0]
    origin = y[weights.argmax()]  # Measured from a row of little weight, the sum would cancel.
    return origin + weights.astype(np.longdouble) @ (y - origin) / weights.sum()


@dataclass
class Split:
    column: int
    threshold: float
    missing_left: bool
    goes_left: np.ndarray
    goes_right: np.ndarray
    n_categories: int = 0
    gain: float = 0.0
    penalized_gain: float = 0.0


def midpoint(low, high):
    middle = (low + high) / 2 if math.isfinite(low + high) else low / 2 + high / 2
    return middle if math.isfinite(middle) and middle < high else low


def all_splits(x, column, model):
    """Every split of one column. Numeric splits come in the order in which they win ties."""
    missing = np.isnan(x)
    values = np.unique(x[~missing]).tolist()
    learns = missing.any() and model.missing == "learn"
    n_categories = 0
    if isinstance(model.categorical_features, list) and column in model.categorical_features:
        n_categories = len(values)
        sizes = (
            range(1, n_categories)
            if model.categorical_split == "subset"
            else [1] * (n_categories > 1)
        )
        subsets = [subset for size in sizes for subset in itertools.combinations(values, size)]
        parts = [(math.nan, np.isin(x, subset)) for subset in subsets]
    else:
        parts = [(midpoint(low, high), x <= low) for low, high in itertools.pairwise(values)]
    for threshold, left in parts:
        yield Split(column, threshold, False, left, ~left & (learns | ~missing), n_categories)
        if learns:
            yield Split(column, threshold, True, left | missing, ~left & ~missing, n_categories)
    if values and learns:
        yield Split(
            column, math.nan if n_categories else math.inf, False, ~missing, missing, n_categories
        )


class Oracle:
    """Recomputes each node of a fitted `model` from its training data."""

    def __init__(self, model, X, y, weights=None):
        self.model, self.X, self.y = model, np.asarray(X, float), np.asarray(y)
        self.weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
        self.root = np.flatnonzero(self.weights)
        self.total = self.weights.sum()
        self.directions = model.monotonic_cst or [0] * self.X.shape[1]

    def row_limit(self, limit):
        return limit if isinstance(limit, int) else math.ceil(limit * len(self.root))

    def loss(self, rows, criterion=None):
        return loss(criterion or self.model.criterion, self.y[rows], self.weights[rows])[0]

    def mean(self, rows):
        return prediction(self.model.criterion, self.y[rows], self.weights[rows])

    def tolerance(self, rows):
        """How far two means may break a monotonic constraint and still count as equal."""
        return 1e-15 * abs(self.y[rows]).max() + 1e-13 * np.ptp(self.y[rows])

    def is_allowed(self, split, rows, limits):
        sides = rows[split.goes_left], rows[split.goes_right]
        min_weight = self.model.min_weight_fraction_leaf * self.total * (1 - 1e-14)
        if min(map(len, sides)) < self.row_limit(self.model.min_samples_leaf):
            return False
        if min(self.weights[side].sum() for side in sides) < min_weight:
            return False
        if not self.directions[split.column]:
            return True
        left, right = map(self.mean, sides)
        tolerance = self.tolerance(rows)
        is_within = all(limits[0] - tolerance <= m <= limits[1] + tolerance for m in (left, right))
        return is_within and self.directions[split.column] * (left - right) <= tolerance

    def penalties(self, criterion, rows, splits):
        """The categorical penalty of each split, by the formula in the manual."""
        weights = self.weights[rows]
        total = weights.sum()
        degrees_of_freedom = np.array([max(split.n_categories - 2, 0) for split in splits])
        scale = degrees_of_freedom * (weights @ (weights / total))
        factor = self.model.categorical_penalty * (self.model.categorical_split == "subset")
        if criterion == "error_rate":
            errors = self.loss(rows, criterion)
            return factor * np.sqrt(scale * errors * (1 - errors / total))
        spreads = []
        for y in self.y[rows].reshape(len(rows), -1).T:
            min_spread = 0
            if criterion == "entropy" and y.min() < y.max():
                min_spread = 0.5 / math.log(2)
            elif criterion == "poisson" and y.min() < y.max():
                min_spread = loss("squared_error", y, weights)[0] / (2 * weights @ y)
            spreads.append(max(loss(criterion, y, weights)[0] / total, min_spread))
        return factor * scale * np.mean(spreads)

    def compare(self, criterion, rows, splits):
        """Each split's gain, its penalized gain, and whether it ties for the best."""
        left = np.array([split.goes_left for split in splits])
        right = np.array([split.goes_right for split in splits])
        raw_gains = gains(criterion, self.y[rows], self.weights[rows], left, right)
        penalized = raw_gains - self.penalties(criterion, rows, splits)
        cutoff = penalized.max() - TIE * self.loss(rows, criterion)
        return raw_gains, penalized, (penalized >= cutoff) & (penalized > -np.inf)

    def best_splits(self, rows, depth, columns=None, limits=(-np.inf, np.inf)):
        """The allowed splits that tie for the best gain. The tree must use the first."""
        model, y = self.model, self.y[rows]
        if (
            depth == model.max_depth
            or len(rows) < self.row_limit(model.min_samples_split)
            or (y == y[0]).all()
        ):
            return []
        splits = [
            split
            for column in columns or range(self.X.shape[1])
            for split in all_splits(self.X[rows, column], column, model)
            if self.is_allowed(split, rows, limits)
        ]
        if not splits:
            return []
        raw_gains, penalized, is_best = self.compare(model.criterion, rows, splits)
        if model.criterion == "error_rate" and penalized.max() <= 2 * TIE * self.loss(rows):
            raw_gains, penalized, is_best = 0 * penalized, 0 * penalized, np.ones(len(splits), bool)
        for split, gain, penalized_gain in zip(splits, raw_gains, penalized, strict=True):
            split.gain, split.penalized_gain = gain, penalized_gain
        splits = list(itertools.compress(splits, is_best))
        if model.criterion == "error_rate":
            splits = list(itertools.compress(splits, self.compare("gini", rows, splits)[2]))
        min_gain = model.min_impurity_decrease * self.total
        return splits if splits and splits[0].gain + TIE * self.loss(rows) >= min_gain else []

    def check(self):
        """Assert that every node of the fitted tree is what brute force gives."""
        tree = self.model.tree_
        self.paths = self.model.decision_path(self.X[self.root]).toarray().T > 0
        leaves, n_splits = {}, 0

        def enter(node, depth, limits):
            rows = self.root[self.paths[node]]
            self.check_statistics(node, rows, limits)
            leaves[node] = rows, depth, limits, self.best_splits(rows, depth, None, limits)

        enter(0, 0, (-np.inf, np.inf))
        while len(leaves) < (self.model.max_leaf_nodes or math.inf):
            ready = [node for node, leaf in leaves.items() if leaf[-1]]
            if not ready:
                break
            node = ready[0]
            if self.model.max_leaf_nodes:
                penalized = np.array([leaves[node][-1][0].penalized_gain for node in ready])
                losses = np.array([self.loss(leaves[node][0]) for node in ready])
                tie = TIE * np.maximum(losses, losses[penalized.argmax()])
                node = ready[np.argmax(penalized >= penalized.max() - tie)]
            rows, depth, limits, splits = leaves.pop(node)
            children = [tree.children_left[node], tree.children_right[node]]
            assert tree.feature[node] == splits[0].column, node
            self.check_split(node, rows, splits)
            n_splits += 1
            bounds = [limits, limits]
            if direction := self.directions[splits[0].column]:
                middle = np.mean([self.mean(self.root[self.paths[child]]) for child in children])
                middle = np.clip(middle, *limits)
                bounds = [(limits[0], middle), (middle, limits[1])][::direction]
            for child, child_limits in zip(children, bounds, strict=True):
                enter(child, depth + 1, child_limits)
        assert tree.node_count == 2 * n_splits + 1

    def check_split(self, node, rows, splits):
        tree = self.model.tree_
        left = self.paths[node + 1][self.paths[node]]
        is_missing = np.isnan(self.X[rows, splits[0].column])
        is_placed = ~is_missing | (self.model.missing == "learn")
        if splits[0].n_categories:
            tied = [split for split in splits if split.column == splits[0].column]
            assert any(len(set((split.goes_left ^ left)[is_placed])) == 1 for split in tied), node
            assert set(tree.left_categories(node)) == set(
                self.X[rows[left & ~is_missing], splits[0].column]
            )
            assert np.isnan(tree.threshold[node])
        else:
            assert tree.threshold[node] == splits[0].threshold, node
            assert (left == splits[0].goes_left)[is_placed].all(), node
        if not (is_missing & is_placed).any():
            sides = [self.weights[rows[side & ~is_missing]].sum() for side in (left, ~left)]
            assert tree.missing_go_to_left[node] == (sides[0] > sides[1] * (1 + TIE)), node

    def check_statistics(self, node, rows, limits):
        tree, weights = self.model.tree_, self.weights[rows]
        assert tree.n_node_samples[node] == len(rows)
        assert math.isclose(tree.weighted_n_node_samples[node], weights.sum(), rel_tol=1e-12)
        assert math.isclose(tree.impurity[node], self.loss(rows) / weights.sum(), rel_tol=1e-11)
        for output, y in enumerate(self.y[rows].reshape(len(rows), -1).T):
            if self.model.criterion in NUMERIC:
                expected = np.clip([prediction(self.model.criterion, y, weights)], *limits)
                scale = abs(self.y).max() if any(self.directions) else abs(y).max()
            else:
                classes = np.unique(self.y.reshape(len(self.y), -1)[:, output])
                expected, scale = weights @ (y[:, None] == classes) / weights.sum(), 0
                if any(self.directions) and len(classes) == 2:
                    proportion = np.clip(expected[1], *limits)
                    expected, scale = np.array([1 - proportion, proportion]), 1
            value = tree.value[node, output, : len(expected)]
            assert (abs(value - expected) <= 1e-12 * (scale + abs(expected))).all(), node
