"""The training data of one call to `fit`, kept on Dask's workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import getitem
from typing import Any, NoReturn

import dask
import numpy as np
from numpy.typing import NDArray

from cart._dask import alignment, cluster, partitions, work
from cart._dask.cluster import Keeper, compute, gather, share, task
from cart._dask.growth import Growth
from cart._dask.partitions import Block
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
from cart._engine.folds import Folds
from cart._engine.held_out import HeldOut, Scoring, score_rows
from cart._engine.parameters import Parameters, check_targets
from cart._engine.training import Training
from cart._input.schema import check_shape
from cart._input.sources import is_lazy, is_sparse
from cart._input.targets import Targets
from cart._model.class_table import Floats
from cart._model.tree import Tree
from cart._utils.progress import Report
from cart._utils.thread_pool import ThreadPool

MAX_ROWS = 2**31 - 1
SAMPLED_VALUES = 1 << 20  # For the edges of the bins.
MAX_SAMPLED_ROWS = 1 << 18
SCHEMA_PARAMETERS = ("categorical_features", "categorical_penalty")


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
    keeper = Keeper()
    try:
        training = DaskTraining(keeper, X, others, parameters, are_labels, has_folds)
        try:
            yield training
        except RuntimeError:
            # If recomputing a block failed, Dask may report a lost actor. This raises the cause.
            compute(*(task(len, block) for block in training._blocks))
            raise
    finally:
        keeper.release()


class DaskTraining(Training):
    n_threads = 1

    def __init__(
        self,
        keeper: Keeper,
        X: Any,
        others: tuple[Any, Any, Any],
        parameters: Parameters,
        are_labels: bool,
        has_folds: bool,
    ) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, rows and columns, not {X.ndim}.")
        if is_sparse(X._meta):
            raise TypeError("X is a Dask array of sparse blocks. Compute it, or make them dense.")
        self._keeper, self._is_weighted = keeper, others[1] is not None
        self.parameters, self._scoring_factors = parameters, {}
        with cluster.refuse_lost_workers(alignment.check_same_shuffles(X, others)):
            blocks, n_columns = self._read(X, others, parameters, are_labels, has_folds), X.shape[1]

        step = self.n_rows // max(1024, min(SAMPLED_VALUES // n_columns, MAX_SAMPLED_ROWS)) + 1
        answers = compute(*(task(_sample, block, step) for block in blocks))
        distinct = {
            index: compute(
                gather(
                    partitions.join_distinct,
                    [task(partitions.distinct_cells, block, index) for block in blocks],
                )
            )[0]
            for index in set().union(*(rounded for _, rounded in answers))
        }
        self._sampled = partitions.join_blocks([block for block, _ in answers])
        table = self._sampled.table(self.schema, distinct)
        layout = choose_bins(table, tuning.TUNING.max_bins, ThreadPool())
        n_classes = max(map(len, self.classes), default=0)
        self._encoding = work.Encoding(self.schema, distinct, layout, n_classes, tuning.TUNING)
        encoding = share(self._encoding)
        self._partitions = keeper.keep(
            [task(work.encode_block, block, encoding) for block in blocks]
        )
        self._blocks = blocks

    def _read(
        self,
        X: Any,
        others: Sequence[Any],
        parameters: Parameters,
        are_labels: bool,
        has_folds: bool,
    ) -> list[Any]:
        """Learn the schema and the classes, and return a kept `Block` for each partition."""
        keeper = self._keeper
        inputs, lengths, given = alignment.align(keeper, X, others)
        self.n_rows, _ = check_shape((sum(lengths), X.shape[1]), MAX_ROWS)
        self._starts = np.cumsum([0, *lengths]).tolist()

        options = share({key: getattr(parameters, key) for key in SCHEMA_PARAMETERS})

        def learn(mixed: set[int]) -> Any:
            digests = [
                task(partitions.digest, *row[:3], options, are_labels, mixed) for row in inputs
            ]
            whole = gather(partitions.join_digests, digests)
            return compute(task(partitions.learn_from_digest, whole, options))[0]

        self._whole: partitions.Digest
        self.schema, self._whole = learn(set())
        if self._whole.mixed:
            self.schema, self._whole = learn(self._whole.mixed)
        self.classes = self._whole.classes
        if not self._whole.heaviest:
            raise ValueError(
                "sample_weight is zero for every row. Give some row a positive weight."
            )

        can_be_lost = bool(cluster.worker_addresses())
        shared = share(self.schema), share(self._whole)
        read = keeper.keep([task(_read_partition, can_be_lost, *row, *shared) for row in inputs])
        pairs = list(zip(read, compute(*(task(getitem, each, 0) for each in read)), strict=True))
        blocks = keeper.keep([task(_if_unchanged, *pair, 1) for pair in pairs])
        if has_folds:
            self._cv_inputs = keeper.keep([task(_if_unchanged, *pair, 2) for pair in pairs])
        keeper.release(given + read)
        return blocks

    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        # A splitter is the user's code, so it runs here and not on a worker.
        if hasattr(cv, "split"):
            if is_lazy(y) or is_lazy(groups):
                pairs = zip((y, groups), zip(*compute(*self._cv_inputs), strict=True), strict=True)
                y, groups = (alignment.concatenate(own) if is_lazy(v) else v for v, own in pairs)
            X = _ShapeOnly(X, self.n_rows)
            cv = cv.split(X, y) if groups is None else cv.split(X, y, groups)
        cv = list(cv) if np.iterable(cv) else cv
        rows = [task(_fold_inputs, *own) for own in zip(self._blocks, self._cv_inputs, strict=True)]
        # The splitter's indices are large by nature, and the user cannot act on Dask's warning.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            folds = task(_make_folds, share(cv), share(self.classes), *rows)
            (self._folds,) = self._keeper.keep([folds])
        self._keeper.release(self._cv_inputs)
        return int(compute(task(getattr, self._folds, "count"))[0])

    def target_range(self) -> tuple[float, float]:
        return self._whole.target_range

    def _fold_rows(self, fold: int, side: int) -> list[Any]:
        pieces = task(_fold_by_partition, self._folds, fold, side, share(self._starts))
        return [task(getitem, pieces, index) for index in range(len(self._blocks))]

    def grow(self, report: Report, fold: int | None = None, n_threads: int | None = None) -> Tree:
        if fold is None:
            check_targets(self.parameters.criterion, self.target_range)
        targets = Targets(self._sampled.targets[:0], self.classes)
        rows = [None] * len(self._blocks) if fold is None else self._fold_rows(fold, 0)
        sample = Sample(
            None, self.n_rows, targets.values, self._encoding.n_classes, None, self.n_rows
        )
        weights, is_even = [None] * len(rows), True
        if self._is_weighted or fold is not None or has_class_factors(self.parameters._asdict()):
            weights = self._keeper.keep(self._on_each_block(_weights_of_rows, rows))

            def take_step(step: WeightStep) -> Any:
                earlier, steps = list(weights), [share(step)] * len(rows)
                weights[:] = self._keeper.keep(self._on_each_block(_apply_step, earlier, steps))
                summaries = self._on_each_block(_summarise_step, weights, steps)
                (summary,) = compute(gather(merge_summaries, summaries))
                self._keeper.release(earlier)
                return summary

            sample, is_even = scale_weights(take_step, targets, self.parameters._asdict())
        states = self._keeper.keep(self._on_each_block(_root_state, weights, [is_even] * len(rows)))
        self._keeper.release([own for own in weights if own is not None])
        sample = sample._replace(weights=None if is_even else np.ones(1))
        parameters, table = self._resolve(sample, fold), self._encoding.table(self._sampled)
        arrays = Growth(
            self._keeper,
            self._partitions,
            states,
            self._encoding,
            table,
            sample,
            parameters,
            report,
        ).grow()
        return self._make_tree(arrays, sample, parameters.max_leaf_nodes)

    def _on_each_block(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        return [task(function, *own) for own in zip(self._blocks, *arguments, strict=True)]

    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut:
        scoring = Scoring(loss, exponent, self._scoring_factors[fold])
        shared = share((tree, self._encoding, self._whole.heaviest, scoring))
        pairs = zip(self._blocks, self._fold_rows(fold, 1), strict=True)
        held_out: HeldOut = compute(
            gather(_join_scores, [task(_score, *pair, shared) for pair in pairs])
        )[0]
        return held_out


class _ShapeOnly:
    """The X that a `cv` splitter gets. The real one may not fit in this process."""

    def __init__(self, X: Any, n_rows: int) -> None:
        self.shape, self.ndim, self._meta = (n_rows, X.shape[1]), 2, X._meta

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "cv reads X, but with a Dask X a splitter gets only its shape, y and groups. Pass the "
            "column that it needs as groups, or give cv a list of (training, held-out) positions."
        )

    __array__ = __iter__ = __getitem__

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(self._meta, name):
            self[name]
        raise AttributeError(name)


def _read_partition(
    can_be_lost: bool, X: Any, y: Any, weights: Any, groups: Any, *learned: Any
) -> tuple[Any, ...]:
    block = partitions.read_block(X, y, weights, *learned)
    return block.checksum() if can_be_lost else [], block, (y, groups)


def _if_unchanged(partition: tuple[Any, ...], checksum: list[int], item: int) -> Any:
    """Refuse a recomputed partition whose rows have moved, since other tasks hold positions."""
    if partition[0] != checksum:
        raise RuntimeError(cluster.ROWS_CHANGED)
    return partition[item]


def _sample(block: Block, step: int) -> tuple[Block, set[int]]:
    size = len(block.targets)
    rows = np.sort(np.random.default_rng(size).integers(size, size=size // step + 1))
    return block.take(rows), partitions.rounded_columns(block)


def _weights_of_rows(block: Block, rows: NDArray[np.intp] | None) -> Floats:
    return weights_of_rows(block.weights, rows, len(block.targets))


def _apply_step(block: Block, weights: Floats, step: WeightStep) -> Floats:
    return step.apply(weights, block.targets)


def _summarise_step(block: Block, weights: Floats, step: WeightStep) -> Any:
    return step.summarise(weights, block.targets)


def _root_state(block: Block, weights: Floats | None, is_even: bool) -> work.State:
    ids = np.arange(len(block.targets)) if weights is None else np.flatnonzero(weights)
    return work.State(
        None if is_even else weights, {1: ids.astype(np.uint32)} if len(ids) else {}, {}
    )


def _fold_inputs(block: Block, cv_inputs: tuple[Any, Any]) -> list[Any]:
    _, groups = cv_inputs
    return [block.targets, block.weights, None if groups is None else np.asarray(groups)]


def _make_folds(cv: Any, classes: list[NDArray[Any]], *pieces: list[Any]) -> Folds:
    y, weights, groups = (
        None if own[0] is None else np.concatenate(own) for own in zip(*pieces, strict=True)
    )
    assert y is not None
    return Folds(cv, np.empty((len(y), 0)), y, groups, Targets(y, classes), weights)


def _fold_by_partition(
    folds: Folds, fold: int, side: int, starts: list[int]
) -> list[NDArray[np.intp]]:
    rows = folds[fold][side]
    pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [own - start for own, start in zip(pieces, starts, strict=False)]


def _score(block: Block, rows: NDArray[np.intp], shared: Any) -> HeldOut:
    tree, encoding, heaviest, scoring = shared
    weights = np.ones(len(rows)) if block.weights is None else block.weights[rows] / heaviest
    leaves = tree._traversal().leaves_of(encoding.table(block), rows)
    return score_rows(tree, leaves, block.targets[rows], weights, scoring)


def _join_scores(*scores: HeldOut) -> HeldOut:
    return HeldOut(*(sum(own[1:], own[0]) for own in zip(*scores, strict=True)))
