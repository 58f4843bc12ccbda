"""The oracle: tries every split of every column at every node, straight from the definitions."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

TIE = 2.0**-40
NUMERIC = ("squared_error", "absolute_error", "poisson")


def medians(y, weights):
    """Midway between two targets where exactly half the weight lies below them."""
    order = y.argsort()
    below = weights[:, order].cumsum(axis=1)
    half = below[:, -1:] / 2
    low, high = (y[order][(below > half * (1 + s * TIE / 64)).argmax(axis=1)] for s in (-1, 1))
    return low / 2 + high / 2


def loss(criterion, y, weights):
    """Weight times impurity, for each row of `weights`. Chi-square reports Gini's."""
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
        r = offsets / np.where(mean > 0, mean, 1)
        near = r.clip(-1e-3, 1e-3)
        series = sum((-near) ** k / (k * (k - 1)) for k in range(2, 9))
        far = (1 + r) * np.log1p(np.where(r > -1, r, 0)) - r
        return (weights * mean * np.where(r == near, series, far)).sum(axis=1)
    members = y[:, None] == np.unique(y)
    own, others = weights @ members, weights @ ~members
    if criterion == "error_rate":
        return others.min(axis=1)
    if criterion in ("gini", "chi_square"):
        return (own * others / total).sum(axis=1)
    return (own * np.log1p(others / np.where(own > 0, own, 1))).sum(axis=1) / math.log(2)


def gains(criterion, y, weights, left, right):
    """`left` and `right` have a row for each split. Rows in neither are left out."""
    if y.ndim == 2:
        return np.mean([gains(criterion, output, weights, left, right) for output in y.T], axis=0)
    sides = [weights.astype(np.longdouble) * side for side in (left, right)]
    members = y[:, None] == np.unique(y)
    if criterion == "chi_square" and members.shape[1] > 2:
        # Pearson's statistic, as a share of its most, times the Gini loss.
        shares = weights @ members / weights.sum()
        both = sides[0] + sides[1]
        pooled = both @ members / both.sum(axis=1, keepdims=True)
        statistic = 0
        for side in sides:
            total = side.sum(axis=1, keepdims=True)
            statistic += (total * (side @ members / total - pooled) ** 2 / shares).sum(axis=1)
        return statistic / weights.sum() / (len(shares) - 1) * loss("gini", y, weights)
    result = loss(criterion, y, sides[0] + sides[1]) - sum(loss(criterion, y, s) for s in sides)
    if criterion == "poisson" and y.min() < y.max():
        result[(sides[0] @ y == 0) | (sides[1] @ y == 0)] = -np.inf
    return result


def prediction(criterion, y, weights):
    """For classes, the share of class 1."""
    if criterion == "absolute_error":
        return medians(y.astype(float), weights[None])[0]
    origin = y[weights.argmax()]  # From a light row's, the sum would cancel.
    return origin + weights.astype(np.longdouble) @ (y - origin) / weights.sum()


@dataclass
class Cut:
    column: int
    threshold: float
    missing_left: bool
    goes_left: np.ndarray
    goes_right: np.ndarray
    n_categories: int = 0
    gain: float = 0.0
    rank: float = 0.0  # The gain less any penalty.


def midpoint(low, high):
    middle = (low + high) / 2 if math.isfinite(low + high) else low / 2 + high / 2
    return middle if math.isfinite(middle) and middle < high else low


def all_cuts(x, column, model):
    """Cuts on numbers are in the order in which they win ties."""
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
        yield Cut(column, threshold, False, left, ~left & (learns | ~missing), n_categories)
        if learns:
            yield Cut(column, threshold, True, left | missing, ~left & ~missing, n_categories)
    if values and learns:
        yield Cut(
            column, math.nan if n_categories else math.inf, False, ~missing, missing, n_categories
        )


class Oracle:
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

    def slack(self, rows):
        """How far out of order two means may be and count as equal."""
        return 1e-15 * abs(self.y[rows]).max() + 1e-13 * np.ptp(self.y[rows])

    def is_allowed(self, cut, rows, limits):
        sides = rows[cut.goes_left], rows[cut.goes_right]
        least_weight = self.model.min_weight_fraction_leaf * self.total * (1 - 1e-14)
        if min(map(len, sides)) < self.row_limit(self.model.min_samples_leaf):
            return False
        if min(self.weights[side].sum() for side in sides) < least_weight:
            return False
        if not self.directions[cut.column]:
            return True
        left, right = map(self.mean, sides)
        slack = self.slack(rows)
        is_within = limits[0] - slack <= min(left, right) and max(left, right) <= limits[1] + slack
        return is_within and self.directions[cut.column] * (left - right) <= slack

    def penalties(self, criterion, rows, cuts):
        """As docs/data.md gives them."""
        weights = self.weights[rows]
        total = weights.sum()
        free = np.array([max(cut.n_categories - 2, 0) for cut in cuts]) * (
            weights @ (weights / total)
        )
        factor = self.model.categorical_penalty * (self.model.categorical_split == "subset")
        if criterion == "error_rate":
            errors = self.loss(rows, criterion)
            return factor * np.sqrt(free * errors * (1 - errors / total))
        spreads = []
        for y in self.y[rows].reshape(len(rows), -1).T:
            least = 0
            if criterion == "entropy" and y.min() < y.max():
                least = 0.5 / math.log(2)
            elif criterion == "poisson" and y.min() < y.max():
                least = loss("squared_error", y, weights)[0] / (2 * weights @ y)
            spreads.append(max(loss(criterion, y, weights)[0] / total, least))
        return factor * free * np.mean(spreads)

    def leaders(self, criterion, rows, cuts):
        sides = [np.array([getattr(c, name) for c in cuts]) for name in ("goes_left", "goes_right")]
        own_gains = gains(criterion, self.y[rows], self.weights[rows], *sides)
        ranks = own_gains - self.penalties(criterion, rows, cuts)
        bar = ranks.max() - TIE * self.loss(rows, criterion)
        return own_gains, ranks, (ranks >= bar) & (ranks > -np.inf)

    def best_cuts(self, rows, depth, columns=None, limits=(-np.inf, np.inf)):
        """The allowed cuts that tie for the best gain. The first is the winner."""
        model, y = self.model, self.y[rows]
        if (
            depth == model.max_depth
            or len(rows) < self.row_limit(model.min_samples_split)
            or (y == y[0]).all()
        ):
            return []
        cuts = [
            cut
            for column in columns or range(self.X.shape[1])
            for cut in all_cuts(self.X[rows, column], column, model)
            if self.is_allowed(cut, rows, limits)
        ]
        if not cuts:
            return []
        own_gains, ranks, leads = self.leaders(model.criterion, rows, cuts)
        if model.criterion == "error_rate" and ranks.max() <= 2 * TIE * self.loss(rows):
            own_gains, ranks, leads = 0 * ranks, 0 * ranks, np.ones(len(cuts), bool)
        for cut, gain, rank in zip(cuts, own_gains, ranks, strict=True):
            cut.gain, cut.rank = gain, rank
        cuts = list(itertools.compress(cuts, leads))
        if model.criterion == "error_rate":
            cuts = list(itertools.compress(cuts, self.leaders("gini", rows, cuts)[2]))
        least = model.min_impurity_decrease * self.total
        return cuts if cuts and cuts[0].gain + TIE * self.loss(rows) >= least else []

    def check(self):
        """Assert that every node of the fitted tree is what brute force gives."""
        tree = self.model.tree_
        self.paths = self.model.decision_path(self.X[self.root]).toarray().T > 0
        leaves, n_splits = {}, 0

        def enter(node, depth, limits):
            rows = self.root[self.paths[node]]
            self.check_statistics(node, rows, limits)
            leaves[node] = rows, depth, limits, self.best_cuts(rows, depth, None, limits)

        enter(0, 0, (-np.inf, np.inf))
        while len(leaves) < (self.model.max_leaf_nodes or math.inf):
            ready = [node for node, leaf in leaves.items() if leaf[-1]]
            if not ready:
                break
            node = ready[0]
            if self.model.max_leaf_nodes:
                ranks = np.array([leaves[node][-1][0].rank for node in ready])
                losses = np.array([self.loss(leaves[node][0]) for node in ready])
                tie = TIE * np.maximum(losses, losses[ranks.argmax()])
                node = ready[np.argmax(ranks >= ranks.max() - tie)]
            rows, depth, limits, cuts = leaves.pop(node)
            children = [tree.children_left[node], tree.children_right[node]]
            assert tree.feature[node] == cuts[0].column, node
            self.check_split(node, rows, cuts)
            n_splits += 1
            bounds = [limits, limits]
            if direction := self.directions[cuts[0].column]:
                middle = np.mean([self.mean(self.root[self.paths[child]]) for child in children])
                middle = np.clip(middle, *limits)
                bounds = [(limits[0], middle), (middle, limits[1])][::direction]
            for child, own in zip(children, bounds, strict=True):
                enter(child, depth + 1, own)
        assert tree.node_count == 2 * n_splits + 1

    def check_split(self, node, rows, cuts):
        tree = self.model.tree_
        left = self.paths[node + 1][self.paths[node]]
        is_missing = np.isnan(self.X[rows, cuts[0].column])
        is_placed = ~is_missing | (self.model.missing == "learn")
        if cuts[0].n_categories:
            own = [cut for cut in cuts if cut.column == cuts[0].column]
            assert any(len(set((cut.goes_left ^ left)[is_placed])) == 1 for cut in own), node
            assert set(tree.left_categories(node)) == set(
                self.X[rows[left & ~is_missing], cuts[0].column]
            )
            assert np.isnan(tree.threshold[node])
        else:
            assert tree.threshold[node] == cuts[0].threshold, node
            assert (left == cuts[0].goes_left)[is_placed].all(), node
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
                    share = np.clip(expected[1], *limits)
                    expected, scale = np.array([1 - share, share]), 1
            value = tree.value[node, output, : len(expected)]
            assert (abs(value - expected) <= 1e-12 * (scale + abs(expected))).all(), node
