"""Cost-complexity pruning: the nested subtrees that collapsing the weakest links gives."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._model.arrays import ROUNDING, TIE
from cart._model.class_table import Floats
from cart._model.subtrees import subtree
from cart._model.tree import Tree
from cart._model.weakest_link import collapse_alphas
from cart._utils.pickling import Public

SMALLEST = math.ulp(0)


class Bunch(dict[str, Any], metaclass=Public):
    """A dict whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class WeakestLinks:
    """A tree's pruning path. Step 0 is the whole tree, and the last is its root alone.

    `alphas` and risks are in units of 2 ** exponent, so that they cannot overflow or underflow.
    """

    def __init__(self, tree: Tree, *, by_errors: bool) -> None:
        self.tree, self.splits = tree, np.flatnonzero(tree._nodes["to_right"])
        if by_errors:
            self.risks, self.exponent = _error_risks(tree), 0
        else:
            self.risks, self.exponent = tree._losses()
            self.risks /= tree._nodes["weight"][0]
        self.gains = tree._gains(self.risks, self.splits)
        alphas = collapse_alphas(tree._nodes, tree.n_features, self.gains)

        # Alphas that differ only by rounding are one step, at the lowest of them.
        order = alphas.argsort()
        alphas = alphas[order]
        slack = np.minimum(ROUNDING * self.risks[self.splits[order]], alphas / 2**20) + TIE * alphas
        is_first = np.ones(len(alphas), bool)
        is_first[1:] = np.diff(alphas) > np.maximum(slack[1:], slack[:-1])
        self.alphas = np.append(0, alphas[is_first].clip(SMALLEST))
        self.split_steps = np.empty(len(alphas), np.intp)  # The step at which each collapses.
        self.split_steps[order] = is_first.cumsum()
        n_collapsed = np.flatnonzero(np.append(is_first, True))  # By the end of each step.
        self.n_leaves = tree.n_leaves - n_collapsed

    @cached_property
    def ccp_alphas(self) -> Floats:
        """The alphas in the units of the parameter `ccp_alpha`."""
        with np.errstate(over="ignore", under="ignore"):
            alphas = np.ldexp(self.alphas, self.exponent)
        alphas[1:] = alphas[1:].clip(SMALLEST)
        alphas[self.alphas == SMALLEST] = SMALLEST
        return np.asarray(alphas)

    def step_at(self, ccp_alpha: float) -> int:
        # An alpha that the user computed may be below ours by a rounding error.
        return int(np.searchsorted(self.ccp_alphas, ccp_alpha * (1 + TIE / 4), "right")) - 1

    def path(self) -> Bunch:
        alphas = self.ccp_alphas
        leaf_risk = self.risks[self.tree._nodes["to_right"] == 0].sum()
        risks = leaf_risk + np.bincount(self.split_steps, self.gains, len(alphas)).cumsum()
        kept = np.append(alphas[:-1] < alphas[1:], True)  # Past float64's range, steps merge.
        with np.errstate(over="ignore", under="ignore"):
            impurities = np.ldexp(risks[kept], self.exponent)
        return Bunch(ccp_alphas=alphas[kept], impurities=impurities, n_leaves=self.n_leaves[kept])

    def lifetimes(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each node, the step from which it is a leaf and the step at which it is gone."""
        first = np.zeros(self.tree.node_count, np.intp)
        end = np.full(self.tree.node_count, len(self.alphas))
        first[self.splits] = end[self.splits + 1] = self.split_steps
        end[self.splits + self.tree._nodes["to_right"][self.splits]] = self.split_steps
        return first, end

    def tree_at(self, step: int) -> Tree:
        first, end = self.lifetimes()
        return subtree(self.tree, end > step, first > step) if step else self.tree


def _error_risks(tree: Tree) -> Floats:
    """Each node's cost of misclassification as a leaf, divided by the total weight."""
    factors, table = tree._class_factors, tree._classes
    if factors is not None and factors.cost_matrix is not None:
        weights = table.weights()[:, 0]
        return np.asarray((weights / weights[0].sum() @ factors.cost_matrix).min(axis=1))
    # The other classes are summed apart from the heaviest, since subtracting it would cancel.
    heaviest, others = np.zeros((2, tree.node_count, tree.n_outputs))
    for weights in map(table.weights, table.blocks()):
        largest = weights.max(axis=2)
        np.put_along_axis(weights, weights.argmax(axis=2, keepdims=True), 0, axis=2)
        others += weights.sum(axis=2) + np.minimum(largest, heaviest)
        heaviest = np.maximum(largest, heaviest)
    return np.asarray(others.mean(axis=1) / (heaviest[0, 0] + others[0, 0]))
