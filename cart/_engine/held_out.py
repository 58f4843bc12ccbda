"""The loss on held-out rows of every subtree on a pruning path, from one walk of each row."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cart._engine.criterion_names import REGRESSION
from cart._model.nodes import sum_upwards
from cart._model.pruning import WeakestLinks
from cart._model.tree import Floats, Tree

STEPS_AT_ONCE = 1 << 21
LEAST_SHARE = float(np.finfo(np.float64).eps)  # Keeps the log loss finite, as in scikit-learn.


class HeldOut(NamedTuple):
    sums: Floats  # For each node as a leaf: the weighted sums of losses and of their squares.
    weight: float
    n_rows: int


class Scoring(NamedTuple):
    loss: str
    exponent: int  # Numeric targets are scaled by 2 ** -exponent.
    class_factors: Sequence[Floats]  # For each output, if they weigh its classes.


def score_rows(
    tree: Tree, leaves: NDArray[np.intp], targets: Floats, weights: Floats, scoring: Scoring
) -> HeldOut:
    targets, loss = targets.reshape(len(leaves), tree.n_outputs), scoring.loss
    for labels, factors in zip(targets.T, scoring.class_factors, strict=False):
        weights = weights * factors[labels.astype(np.intp)]
    rows = np.flatnonzero(weights)
    rows = rows[leaves[rows].argsort()]  # Neighbouring paths then share their nodes in cache.
    leaves, targets, weights = leaves[rows], targets[rows], weights[rows]
    if not tree._n_classes:
        truths, means = (np.ldexp(own, -scoring.exponent) for own in (targets, tree.value[..., 0]))
        sums = tree._paths.sum_losses(leaves, truths, weights, means, REGRESSION[loss])
    elif tree.n_outputs == 1:
        sums = _sums_by_class(tree, leaves, targets[:, 0].astype(np.intp), weights, loss)
    else:
        sums = _sums_along_paths(tree, leaves, targets.astype(np.intp), weights, loss)
    return HeldOut(sums, weights.sum(), len(rows))


def sums_by_step(links: WeakestLinks, sums: Floats) -> Floats:
    first, end = links.lifetimes()
    size = len(links.alphas) + 1
    sums[:, first == end] = 0
    changes = [np.bincount(first, own, size) - np.bincount(end, own, size) for own in sums]
    return np.asarray(np.cumsum(changes, axis=1)[:, :-1].clip(0))


def _class_losses(tree: Tree, loss: str, blocks: list[slice]) -> Iterator[Floats]:
    """For each block of true classes: by node, output and class."""
    factors, shares_of = (
        tree._class_factors,
        lru_cache(1)(lambda i: tree._classes.shares(blocks[i])),
    )
    if loss == "brier":
        squares = sum((shares_of(i) ** 2).sum(axis=2, keepdims=True) for i in range(len(blocks)))
    for index, block in enumerate(blocks):
        if loss == "brier":
            yield squares + (1 - 2 * shares_of(index))
        elif loss == "log_loss":
            yield -np.log(shares_of(index).clip(LEAST_SHARE))
        elif factors is not None and factors.cost_matrix is not None:
            yield factors.cost_matrix[block].T[tree._predictions[:, None]]
        else:
            labels = tree._predictions.reshape(tree.node_count, -1, 1)
            yield np.asarray(labels != np.arange(block.start, block.stop), np.float64)


def _sums_by_class(
    tree: Tree, leaves: NDArray[np.intp], labels: NDArray[np.intp], weights: Floats, loss: str
) -> Floats:
    # Rows of one class lose the same in a node, so their weights can be pooled.
    sums, blocks = np.zeros((2, tree.node_count)), list(tree._classes.blocks())
    for block, table in zip(blocks, _class_losses(tree, loss, blocks), strict=True):
        losses, is_in = table[:, 0], (labels >= block.start) & (labels < block.stop)
        cells = leaves[is_in] * losses.shape[1] + labels[is_in] - block.start
        pooled = np.bincount(cells, weights[is_in], losses.size).astype(np.float64, copy=False)
        pooled = pooled.reshape(losses.shape)
        sum_upwards(tree._nodes, tree.n_features, pooled)
        sums += [np.einsum("ij,ij->i", pooled, terms) for terms in (losses, losses**2)]
    return sums


def _sums_along_paths(
    tree: Tree, leaves: NDArray[np.intp], labels: NDArray[np.intp], weights: Floats, loss: str
) -> Floats:
    sums, outputs = np.zeros((2, tree.node_count)), np.arange(tree.n_outputs)
    (table,) = _class_losses(tree, loss, [slice(0, tree.max_n_classes)])
    n_batches = len(leaves) * (tree.max_depth + 1) * tree.n_outputs // (2 * STEPS_AT_ONCE) + 1
    for rows in np.array_split(np.arange(len(leaves)), n_batches):
        nodes, starts = tree._paths.to(leaves[rows])
        truths = labels[rows].repeat(np.diff(starts), axis=0)
        losses = table[nodes[:, None], outputs, truths].mean(axis=1)
        terms = weights[rows].repeat(np.diff(starts))
        for own in sums:
            terms *= losses
            own += np.bincount(nodes, terms, tree.node_count)
    return sums
