"""The training data of one call to `fit`, kept on Dask's workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cart._dask import alignment, cluster, folds, work
from cart._dask.blocks import Block, distinct_cells, join_blocks, join_distinct, sample_block
from cart._dask.cluster import Keeper, compute, map_tasks, reduce_tasks, share, task
from cart._dask.growth import Growth
from cart._dask.reading import Partitions, read_partitions
from cart._engine import tuning
from cart._engine.criteria.table import CRITERIA
from cart._engine.data.binning import choose_bins
from cart._engine.data.sample import (
    Sample,
    WeightStep,
    has_class_factors,
    merge_summaries,
    scale_weights,
    weights_of_rows,
)
from cart._engine.folds import Indices
from cart._engine.held_out import HeldOut, Scoring, score_rows
from cart._engine.node.context import Context
from cart._engine.parameters import Parameters, check_targets
from cart._engine.training import Training
from cart._input.sources import is_sparse
from cart._input.targets import Targets
from cart._model.class_table import Floats
from cart._model.tree import Tree
from cart._utils.progress import Report
from cart._utils.thread_pool import ThreadPool

SAMPLED_VALUES = 1 << 20  # For the edges of the bins.
MAX_SAMPLED_ROWS = 1 << 18


@contextmanager
def open_training(
    X: Any, others: tuple[Any, Any, Any], parameters: Parameters, are_labels: bool, has_folds: bool
) -> Iterator[DaskTraining]:
    """Read X and `others` (y, weights and groups), and free the workers' memory afterwards."""
    name = "criterion" if CRITERIA[parameters.criterion].uses_medians else "missing"
    if name == "criterion" or parameters.missing == "surrogate":
        raise ValueError(
            f"{name}={getattr(parameters, name)!r} needs a node's rows in one place, so it cannot "
            "be used on Dask collections. Choose another, or compute X first."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, rows and columns, not {X.ndim}.")
    if is_sparse(X._meta):
        raise TypeError("X is a Dask array of sparse blocks. Compute it, or make them dense.")
    keeper = Keeper()
    try:
        with cluster.refuse_lost_workers(alignment.check_same_shuffles(X, others)):
            data = read_partitions(keeper, X, others, parameters, are_labels, has_folds)
        try:
            yield DaskTraining(keeper, data, parameters)
        except RuntimeError:
            # If recomputing a block failed, Dask may report a lost actor. This raises the cause.
            compute(map_tasks(len, data.blocks))
            raise
    finally:
        keeper.release()


class DaskTraining(Training):
    n_threads = 1

    def __init__(self, keeper: Keeper, data: Partitions, parameters: Parameters) -> None:
        self._keeper, self._data = keeper, data
        self.schema, self.classes, self.n_rows = data.schema, data.digest.classes, sum(data.lengths)
        self.parameters, self._scoring_factors = parameters, {}

        n_sampled = max(1024, min(SAMPLED_VALUES // self.schema.n_features, MAX_SAMPLED_ROWS))
        step = self.n_rows // n_sampled + 1
        sampled, rounded = zip(*compute(map_tasks(sample_block, data.blocks, step)), strict=True)
        distinct = {}
        for index in set().union(*rounded):
            by_block = map_tasks(distinct_cells, data.blocks, index)
            distinct[index] = compute(reduce_tasks(join_distinct, by_block))
        self._sampled = join_blocks(sampled)
        table = self._sampled.table(self.schema, distinct)
        layout = choose_bins(table, tuning.TUNING.max_bins, ThreadPool())
        n_classes = max(map(len, self.classes), default=0)
        self._encoding = work.Encoding(self.schema, distinct, layout, n_classes, tuning.TUNING)
        self._binned = keeper.keep(map_tasks(work.bin_block, data.blocks, share(self._encoding)))

    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        self._folds = folds.keep_folds(self._keeper, self._data, cv, X, y, groups)
        return int(compute(task(getattr, self._folds, "count")))

    def target_range(self) -> tuple[float, float]:
        return self._data.digest.target_range

    def grow(self, report: Report, fold: int | None = None, n_threads: int | None = None) -> Tree:
        if fold is None:
            check_targets(self.parameters.criterion, self.target_range)
        sample, states = self._weigh_rows(fold)
        parameters = self._resolve(sample, fold)
        context = Context(self._encoding.table(self._sampled), sample, parameters, ThreadPool())
        growth = Growth(
            self._keeper, self._binned, states, self._encoding, sample, parameters, report
        )
        return self._make_tree(growth.grow(context), sample, parameters.max_leaf_nodes)

    def _weigh_rows(self, fold: int | None) -> tuple[Sample, list[Any]]:
        """Return a sample with no rows of its own, and each partition's state at the root."""
        keeper, blocks, parameters = self._keeper, self._data.blocks, self.parameters._asdict()
        targets = Targets(self._sampled.targets[:0], self.classes)
        if self._sampled.weights is None and fold is None and not has_class_factors(parameters):
            n_classes = self._encoding.n_classes
            sample = Sample(None, self.n_rows, targets.values, n_classes, total_weight=self.n_rows)
            return sample, keeper.keep(map_tasks(_root_state, blocks, None, True))

        rows = None if fold is None else folds.fold_rows(self._folds, fold, 0, self._data.lengths)
        weights = keeper.keep(map_tasks(_weights_of_rows, blocks, rows))

        def take_step(step: WeightStep) -> Any:
            nonlocal weights
            earlier, shared = weights, share(step)
            weights = keeper.keep(map_tasks(_apply_step, blocks, earlier, shared))
            summaries = map_tasks(_summarise_step, blocks, weights, shared)
            summary = compute(reduce_tasks(merge_summaries, summaries))
            keeper.release(earlier)
            return summary

        sample, are_equal = scale_weights(take_step, targets, parameters)
        states = keeper.keep(map_tasks(_root_state, blocks, weights, are_equal))
        keeper.release(weights)
        # The driver's kernels ask only whether there are weights.
        return sample._replace(weights=None if are_equal else np.ones(1)), states

    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut:
        scoring = Scoring(loss, exponent, self._scoring_factors[fold])
        shared = share((tree, self._encoding, self._data.digest.max_weight, scoring))
        rows = folds.fold_rows(self._folds, fold, 1, self._data.lengths)
        scores = map_tasks(_score, self._data.blocks, rows, shared)
        held_out: HeldOut = compute(reduce_tasks(_add_scores, scores))
        return held_out


def _weights_of_rows(block: Block, rows: Indices | None) -> Floats:
    return weights_of_rows(block.weights, rows, len(block.targets))


def _apply_step(block: Block, weights: Floats, step: WeightStep) -> Floats:
    return step.apply(weights, block.targets)


def _summarise_step(block: Block, weights: Floats, step: WeightStep) -> Any:
    return step.summarise(weights, block.targets)


def _root_state(block: Block, weights: Floats | None, are_equal: bool) -> work.State:
    ids = np.arange(len(block.targets)) if weights is None else np.flatnonzero(weights)
    by_node = {1: ids.astype(np.uint32)} if len(ids) else {}
    return work.State(None if are_equal else weights, by_node, {})


def _score(block: Block, rows: Indices, shared: Any) -> HeldOut:
    tree, encoding, max_weight, scoring = shared
    weights = np.ones(len(rows)) if block.weights is None else block.weights[rows] / max_weight
    leaves = tree._traversal().leaves_of(encoding.table(block), rows)
    return score_rows(tree, leaves, block.targets[rows], weights, scoring)


def _add_scores(*scores: HeldOut) -> HeldOut:
    return HeldOut._make(map(sum, zip(*scores, strict=True)))
