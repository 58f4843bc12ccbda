"""The loss on held-out rows of every subtree on a pruning path, from one traversal of each row."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cart._engine.criteria.table import CRITERIA
from cart._engine.folds import Indices
from cart._model.class_table import Floats
from cart._model.pruning import WeakestLinks
from cart._model.tree import Tree
from cart._tree import sum_upwards

BATCH_CELLS = 1 << 22  # Bounds the memory of the rows' paths, with several outputs.
NEGLIGIBLE = 1e-3  # A prediction below this fraction of its smoothed value counts as 0.


class HeldOut(NamedTuple):
    sums: Floats  # For each node as a leaf: the weighted sums of losses and of their squares.
    weight: float
    n_rows: int


class Scoring(NamedTuple):
    loss: str
    exponent: int  # Numeric targets and costs are divided by 2 ** exponent, to keep squares finite.
    class_factors: Sequence[Floats]  # The weights of each output's classes, or empty.


def score_rows(
    tree: Tree, leaves: Indices, targets: Floats, weights: Floats, scoring: Scoring
) -> HeldOut:
    targets = targets.reshape(len(leaves), tree.n_outputs)
    for labels, factors in zip(targets.T, scoring.class_factors, strict=False):
        weights = weights * factors[labels.astype(np.intp)]
    rows = np.flatnonzero(weights)
    rows = rows[leaves[rows].argsort()]  # Consecutive rows then find their nodes in the cache.
    leaves, targets, weights = leaves[rows], targets[rows], weights[rows]
    if not tree._n_classes:
        targets, means = (np.ldexp(y, -scoring.exponent) for y in (targets, tree.value[..., 0]))
        if (criterion := CRITERIA[scoring.loss]).needs_positive_mean:
            # An output that the whole tree predicts as 0 cannot tell one subtree from another.
            targets, means = np.where(means.any(axis=0), targets, 0), _positive_means(tree, means)
        sums = criterion.sum_path_losses(tree._paths.parents, leaves, targets, weights, means)
    elif tree.n_outputs == 1:
        sums = _sums_by_class(tree, leaves, targets[:, 0].astype(np.intp), weights, scoring)
    else:
        sums = _sums_along_paths(tree, leaves, targets.astype(np.intp), weights, scoring)
    return HeldOut(sums, weights.sum(), len(rows))


def sums_by_step(links: WeakestLinks, sums: Floats) -> Floats:
    """Add up the sums of the nodes that are leaves at each step of the pruning path."""
    first, end = links.lifetimes()
    size = len(links.alphas) + 1
    sums[:, first == end] = 0
    changes = [np.bincount(first, row, size) - np.bincount(end, row, size) for row in sums]
    return np.asarray(np.cumsum(changes, axis=1)[:, :-1].clip(0))


def _positive_means(tree: Tree, means: Floats) -> Floats:
    """Replace predictions of 0, or nearly 0, whose Poisson loss on one row could outweigh the rest.

    Such a node gets one extra row, whose target is the nearest positive prediction above it.
    """
    parents = tree._paths.parents.clip(0)
    above = means[parents]
    above[0] = np.where(means[0] > 0, means[0], means.max(axis=0))  # The root's median can be 0.
    for _ in range(tree.max_depth.bit_length()):  # Each pass looks twice as far up the tree.
        above, parents = np.where(above > 0, above, above[parents]), parents[parents]
    smoothed = above / (tree.n_node_samples[:, None] + 1)
    return np.where(means > smoothed * NEGLIGIBLE, means, smoothed)


def _class_losses(tree: Tree, scoring: Scoring, blocks: list[slice]) -> Iterator[Floats]:
    """For each block of true classes, the loss by node, output and class."""
    factors, probabilities = tree._class_factors, lru_cache(1)(tree._classes.probabilities)
    if scoring.loss == "brier":
        squares = sum((probabilities(block) ** 2).sum(axis=2, keepdims=True) for block in blocks)
    for block in blocks:
        if scoring.loss == "brier":
            yield squares + (1 - 2 * probabilities(block))
        elif scoring.loss == "log_loss":
            # One mistake in a pure leaf would cost an infinite loss, so each node gets one extra
            # row, divided equally among the classes. Counting rows ignores the weights' scale.
            n_rows, extra = tree.n_node_samples[:, None, None], 1 / tree.n_classes[:, None]
            yield -np.log((n_rows * probabilities(block) + extra) / (n_rows + 1))
        elif factors is not None and factors.cost_matrix is not None:
            costs = np.ldexp(factors.cost_matrix[block], -scoring.exponent)
            yield costs.T[tree._predictions[:, None]]
        else:
            labels = tree._predictions.reshape(tree.node_count, -1, 1)
            yield np.asarray(labels != np.arange(block.start, block.stop), np.float64)


def _sums_by_class(
    tree: Tree, leaves: Indices, labels: Indices, weights: Floats, scoring: Scoring
) -> Floats:
    # Rows of one class have the same loss in a node, so their weights can be added first.
    sums, blocks = np.zeros((2, tree.node_count)), list(tree._classes.blocks())
    for block, table in zip(blocks, _class_losses(tree, scoring, blocks), strict=True):
        losses, is_in = table[:, 0], (labels >= block.start) & (labels < block.stop)
        cells = leaves[is_in] * losses.shape[1] + labels[is_in] - block.start
        totals = np.bincount(cells, weights[is_in], losses.size).astype(np.float64, copy=False)
        totals = totals.reshape(losses.shape)
        sum_upwards(tree._nodes, tree.n_features, totals)
        sums += [np.einsum("ij,ij->i", totals, terms) for terms in (losses, losses**2)]
    return sums


def _sums_along_paths(
    tree: Tree, leaves: Indices, labels: Indices, weights: Floats, scoring: Scoring
) -> Floats:
    sums, outputs = np.zeros((2, tree.node_count)), np.arange(tree.n_outputs)
    (table,) = _class_losses(tree, scoring, [slice(0, tree.max_n_classes)])
    n_batches = len(leaves) * (tree.max_depth + 1) * tree.n_outputs // BATCH_CELLS + 1
    for rows in np.array_split(np.arange(len(leaves)), n_batches):
        nodes, starts = tree._paths.to(leaves[rows])
        truths = labels[rows].repeat(np.diff(starts), axis=0)
        losses = table[nodes[:, None], outputs, truths].mean(axis=1)
        terms = weights[rows].repeat(np.diff(starts))
        for total in sums:  # The losses, then their squares.
            terms *= losses
            total += np.bincount(nodes, terms, tree.node_count)
    return sums
