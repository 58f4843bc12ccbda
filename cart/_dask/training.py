"""The training data of one call to `fit`, kept on Dask's workers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import getitem
from typing import Any, NoReturn

import dask
import numpy as np
from numpy.typing import NDArray

from cart._dask import alignment, cluster, partitions, work
from cart._dask.cluster import Keeper, compute, gather, share, task
from cart._dask.growth import Growth
from cart._dask.merging import merge
from cart._dask.partitions import Block
from cart._engine import tuning as _engine
from cart._engine.criteria.problem import Criterion
from cart._engine.criteria.statement import Statement
from cart._engine.data.binning import Bins
from cart._engine.data.sample import WEIGHT_EXPONENT, Extent
from cart._engine.folds import Folds, has_repeats
from cart._engine.held_out import HeldOut, Scoring, score_rows
from cart._engine.parameters import Rules, check_counts, make_rules
from cart._input.class_weights import class_factors, scoring_factors
from cart._input.schema import check_shape
from cart._input.sources import is_lazy, is_sparse
from cart._input.targets import Targets
from cart._input.weights import WeightUnit
from cart._model.subtrees import trim_best_first
from cart._model.tree import Floats, Tree
from cart._utils.progress import Report
from cart._utils.thread_pool import Team

MAX_ROWS = 2**31 - 1
SAMPLED_CELLS = 1 << 20  # For the edges of the bins.
MAX_SAMPLED_ROWS = 1 << 18
SCHEMA_PARAMETERS = ("categorical_features", "categorical_penalty")


@contextmanager
def open_training(
    X: Any, others: tuple[Any, Any, Any], parameters: dict[str, Any], are_labels: bool
) -> Iterator[DaskTraining]:
    """Read X and `others` (y, weights and groups), and free the workers' memory afterwards."""
    for name, value in (("criterion", "absolute_error"), ("missing", "surrogate")):
        if parameters[name] == value:
            raise ValueError(
                f"{name}={value!r} needs a node's rows in one place, so it cannot be used on Dask "
                f"collections. Choose another, or compute X first."
            )
    keeper = Keeper()
    try:
        training = DaskTraining(keeper, X, others, parameters, are_labels)
        try:
            yield training
        except RuntimeError:
            # If recomputing a block failed, Dask may report a lost actor. This raises the cause.
            compute(*(task(len, block) for block in training._blocks))
            raise
    finally:
        keeper.release()


class DaskTraining:
    n_threads = 1

    def __init__(
        self,
        keeper: Keeper,
        X: Any,
        others: tuple[Any, Any, Any],
        parameters: dict[str, Any],
        are_labels: bool,
    ) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, rows and columns, not {X.ndim}.")
        if is_sparse(X._meta):
            raise TypeError("X is a Dask array of sparse blocks. Compute it, or make them dense.")
        self._keeper, self._is_weighted = keeper, others[1] is not None
        self._scoring_factors: dict[int | None, list[Floats]] = {}
        with cluster.refuse_lost_workers(alignment.check_same_shuffles(X, others)):
            blocks, n_columns = self._read(X, others, parameters, are_labels), X.shape[1]

        step = self.n_rows // max(1024, min(SAMPLED_CELLS // n_columns, MAX_SAMPLED_ROWS)) + 1
        answers = compute(*(task(_sample, block, step) for block in blocks))
        distinct = {
            index: compute(
                gather(
                    partitions.join_distinct,
                    [task(partitions.distinct_cells, block, index) for block in blocks],
                )
            )[0]
            for index in set().union(*(blurred for _, blurred in answers))
        }
        self._sample = partitions.join_blocks([block for block, _ in answers])
        n_classes = max(map(len, self.classes), default=0)
        table = self._sample.table(self._schema, distinct)
        self._bins = Bins(table, Team(1, 0), _engine.TUNING.max_bins)
        self._encoding = work.Encoding(
            self._schema, distinct, self._bins.layout, n_classes, _engine.TUNING
        )
        self._shared = share(self._encoding)
        self._parts = keeper.keep([task(work.encode, block, self._shared) for block in blocks])
        self._blocks = blocks

    def _read(
        self, X: Any, others: Sequence[Any], parameters: dict[str, Any], are_labels: bool
    ) -> list[Any]:
        """Learn the schema and the classes, and return a kept `Block` for each partition."""
        keeper = self._keeper
        inputs, lengths, given = alignment.align(keeper, X, others)
        self.n_rows, _ = check_shape((sum(lengths), X.shape[1]), MAX_ROWS)
        self._starts = np.cumsum([0, *lengths]).tolist()

        options = share({key: parameters[key] for key in SCHEMA_PARAMETERS})

        def learn(mixed: set[int]) -> Any:
            digests = [
                task(partitions.digest, *row[:3], options, are_labels, mixed) for row in inputs
            ]
            whole = gather(partitions.join_digests, digests)
            return compute(task(partitions.learn_from_digest, whole, options))[0]

        self._whole: partitions.Digest
        self._schema, self._whole = learn(set())
        if self._whole.mixed:
            self._schema, self._whole = learn(self._whole.mixed)
        self.classes = self._whole.classes
        if not self._whole.heaviest:
            raise ValueError(
                "sample_weight is zero for every row. Give some row a positive weight."
            )

        can_be_lost = bool(cluster.worker_addresses())
        shared = share(self._schema), share(self._whole)
        read = keeper.keep([task(_read_partition, can_be_lost, *row, *shared) for row in inputs])
        pairs = list(zip(read, compute(*(task(getitem, each, 0) for each in read)), strict=True))
        blocks = keeper.keep([task(_if_unchanged, *pair, 1) for pair in pairs])
        if "cv" in parameters:
            self._cv_inputs = keeper.keep([task(_if_unchanged, *pair, 2) for pair in pairs])
        keeper.release(given + read)
        return blocks

    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        # A splitter is the user's code, so it runs here and not on a worker.
        if hasattr(cv, "split") and not isinstance(cv, str):
            if is_lazy(y) or is_lazy(groups):
                pairs = zip((y, groups), zip(*compute(*self._cv_inputs), strict=True), strict=True)
                y, groups = (alignment.concatenate(own) if is_lazy(v) else v for v, own in pairs)
            X = _ShapeOnly(X, self.n_rows)
            cv = cv.split(X, y) if groups is None else cv.split(X, y, groups)
        cv = list(cv) if np.iterable(cv) and not isinstance(cv, str) else cv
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
        return [task(getitem, pieces, index) for index in range(len(self._parts))]

    def grow(
        self,
        parameters: dict[str, Any],
        criteria: Mapping[str, Criterion],
        report: Report | None,
        fold: int | None = None,
        n_threads: int | None = None,
    ) -> tuple[Tree, Rules]:
        rows = [None] * len(self._parts) if fold is None else self._fold_rows(fold, 0)
        is_weighted = self._is_weighted
        if fold is not None and not is_weighted:
            is_weighted = any(compute(*(task(has_repeats, own) for own in rows)))
        # Room is left for repeats, and class factors are at most 1.
        shift = WEIGHT_EXPONENT - 32 - math.frexp(self._whole.heaviest)[1] if is_weighted else None
        states, root = self._open_root(rows, shift, [])
        exponent, factors = -(shift or 0), None
        if any(
            parameters.get(name) is not None for name in ("class_weight", "priors", "cost_matrix")
        ):
            totals = [
                own[: len(classes)]
                for own, classes in zip(root.class_weights, self.classes, strict=True)
            ]
            by_output, factors = class_factors(parameters, self.classes, totals)
            self._scoring_factors[fold] = scoring_factors(by_output, factors)
            if factors is not None:
                by_output = [factors.class_weight * factors.priors * factors.costs]
            exponents = [math.frexp(own.max())[1] for own in by_output]
            shift, is_weighted = WEIGHT_EXPONENT - 32 if shift is None else shift, True
            self._keeper.release(states)
            states, root = self._open_root(
                rows, shift, list(map(np.ldexp, by_output, np.negative(exponents)))
            )
            exponent = sum(exponents) - shift

        n_outputs = self._whole.n_outputs
        extent = Extent(root.n_rows, root.weight, is_weighted, self._encoding.n_classes, n_outputs)
        rules = make_rules(parameters, criteria, extent, self._schema)
        if rules.criterion is Criterion.POISSON and fold is None:
            check_counts(root.lows.min(), root.highs.max())
        sample = self._encoding.sample(
            self._sample, np.ones(1), np.zeros(0, np.uint32), root.weight
        )
        statement = Statement(self._bins.table, sample, rules)
        growth = Growth(
            self._keeper, self._parts, states, self._encoding, self._bins, statement, rules, report
        )
        nodes, annexes = merge(growth.grow(root))
        self._keeper.release(growth.states)
        n_classes = [len(classes) for classes in self.classes]
        tree = Tree(
            nodes, annexes, self._schema, n_classes, n_outputs, WeightUnit(1.0, exponent), factors
        )
        return tree if rules.max_leaves is None else trim_best_first(tree, rules.max_leaves), rules

    def _open_root(
        self, rows: list[Any], shift: int | None, factors: list[Floats]
    ) -> tuple[list[Any], work.Tally]:
        shared = share(factors)
        states = self._keeper.keep(
            [
                task(_root_state, *pair, shift, shared)
                for pair in zip(self._parts, rows, strict=True)
            ]
        )
        tasks = [
            task(work.tally_nodes, *pair, self._shared, [0])
            for pair in zip(self._parts, states, strict=True)
        ]
        tallies, _ = compute(gather(work.join_tallies, tasks))[0]
        if not tallies:
            raise ValueError(
                "sample_weight and class_weight leave every training row a weight of zero."
            )
        return states, tallies[0]

    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut:
        scoring = Scoring(loss, exponent, self._scoring_factors.get(fold, []))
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
    return block.take(rows), partitions.blurred_columns(block)


def _root_state(
    part: work.Part, rows: NDArray[np.intp] | None, shift: int | None, factors: list[Floats]
) -> work.State:
    block, weights = part.block, None
    size = len(block.targets)
    if shift is not None:
        given = np.ones(size) if block.weights is None else block.weights
        given = given if rows is None else given * np.bincount(rows, minlength=size)
        with np.errstate(under="ignore"):
            weights = np.ldexp(given, shift)
            for labels, own in zip(block.targets.reshape(size, -1).T, factors, strict=False):
                weights *= own[labels.astype(np.intp)]
        if weights.min(where=weights > 0, initial=1) < 2.0**-WEIGHT_EXPONENT:
            raise ValueError(
                "The weights span more than 470 orders of magnitude. Set the lightest to 0."
            )
        rows = np.flatnonzero(weights)
    ids = np.arange(size, dtype=np.uint32) if rows is None else rows.astype(np.uint32)
    return work.State(weights, {0: ids} if len(ids) else {}, {})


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
    leaves = tree._exact_walk().leaves_of(block.table(encoding.schema, encoding.distinct), rows)
    return score_rows(tree, leaves, block.targets[rows], weights, scoring)


def _join_scores(*scores: HeldOut) -> HeldOut:
    return HeldOut(*(sum(own[1:], own[0]) for own in zip(*scores, strict=True)))
