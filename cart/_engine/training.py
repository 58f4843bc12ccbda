"""The data of one call to `fit`, from which its trees are grown."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cart._engine import tuning
from cart._engine.data.dataset import Dataset
from cart._engine.data.sample import Sample, make_sample
from cart._engine.folds import Folds
from cart._engine.grow.best_first import best_first_splits
from cart._engine.grow.builder import TreeBuilder
from cart._engine.held_out import HeldOut, Scoring, score_rows
from cart._engine.parameters import Parameters, check_targets
from cart._input.schema import MAX_ROWS, Schema, check_shape, learn_schema
from cart._input.sources import open_source
from cart._input.targets import read_targets
from cart._input.weights import kept_rows, read_weights
from cart._model.class_table import Floats
from cart._model.subtrees import subtree
from cart._model.tree import Tree
from cart._tree import GainKey
from cart._utils.progress import Report
from cart._utils.thread_pool import ThreadPool
from cart._utils.threads import count_threads


class Training(ABC):
    """`LocalTraining` has its data in this process, and `DaskTraining` has it on a cluster."""

    parameters: Parameters
    schema: Schema
    classes: list[NDArray[Any]]  # Those of each output. It is empty for regression.
    n_rows: int
    n_threads: int  # How many threads of this process may grow trees at once.
    _scoring_factors: dict[int | None, Sequence[Floats]]

    @abstractmethod
    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        """Return the number of folds. Call this before growing any tree."""

    @abstractmethod
    def target_range(self) -> tuple[float, float]:
        """Return the lowest and highest target among the rows of positive weight."""

    @abstractmethod
    def grow(self, report: Report, fold: int | None = None, n_threads: int | None = None) -> Tree:
        """Grow a tree on all rows, or on the training rows of one fold."""

    @abstractmethod
    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut:
        """Return the losses of a fold's held-out rows at every node of its tree."""

    def _resolve(self, sample: Sample, fold: int | None) -> Parameters:
        self._scoring_factors[fold] = sample.scoring_factors
        return self.parameters.resolve(
            self.schema, sample.n_rows, sample.n_classes, sample.n_outputs
        )

    def _make_tree(self, arrays: Any, sample: Sample, max_leaves: int | None) -> Tree:
        nodes, tables = arrays
        n_classes = [len(classes) for classes in self.classes]
        unit, factors = sample.weight_unit, sample.class_factors
        tree = Tree(nodes, tables, self.schema, n_classes, sample.n_outputs, unit, factors)
        if max_leaves is None:
            return tree
        # The engine grows a little past max_leaf_nodes, and stores each split's gain for this trim.
        is_ranking, gains = tables["gains"]["key"] == GainKey.BEST_FIRST_GAIN, np.zeros(len(nodes))
        ranked, tables["gains"] = tables["gains"][is_ranking], tables["gains"][~is_ranking]
        gains[ranked["node"]] = ranked["value"]
        is_split = best_first_splits(nodes, gains, max_leaves)
        splits, is_kept = np.flatnonzero(is_split), np.zeros(len(nodes), bool)
        is_kept[0] = is_kept[splits + 1] = is_kept[splits + nodes["to_right"][splits]] = True
        return subtree(tree, is_kept, is_split, merges_leaves=False)


class LocalTraining(Training):
    def __init__(
        self, X: Any, y: Any, sample_weight: Any, parameters: Parameters, are_labels: bool
    ) -> None:
        source, threads = open_source(X), partial(count_threads, parameters.n_jobs)
        self.n_rows, n_columns = check_shape(source.shape, MAX_ROWS)
        self._weights = read_weights(sample_weight, self.n_rows)
        is_kept = kept_rows(self._weights)
        self.schema, table = learn_schema(source, parameters._asdict(), threads, is_kept)
        self._dataset = Dataset(table)
        self._targets = read_targets(y, self.n_rows, are_labels=are_labels)
        self._folds: Folds | None = None
        self.parameters, self.classes, self._scoring_factors = parameters, self._targets.classes, {}
        is_small = self.n_rows * n_columns < tuning.TUNING.min_threaded_values
        self.n_threads = 1 if is_small else threads()

    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        self._folds = Folds(cv, X, y, groups, self._targets, self._weights)
        return self._folds.count

    def target_range(self) -> tuple[float, float]:
        return self._targets.range_among(self._weights)

    def grow(self, report: Report, fold: int | None = None, n_threads: int | None = None) -> Tree:
        if fold is None:
            check_targets(self.parameters.criterion, self.target_range)
        rows = None if fold is None or self._folds is None else self._folds[fold][0]
        sample = make_sample(self._targets, self._weights, self.parameters._asdict(), rows)
        parameters = self._resolve(sample, fold)
        with ThreadPool(n_threads or self.n_threads, tuning.TUNING.min_parallel_work) as pool:
            builder = TreeBuilder(self._dataset, sample, parameters, tuning.TUNING, pool)
            # The builder has copied the rows that it needs, and memory is limited.
            sample = sample._replace(ids=None, targets=sample.targets[:0].copy())
            if self._folds is None:
                del self._dataset, self._targets, self._weights
            return self._make_tree(builder.build(report), sample, parameters.max_leaf_nodes)

    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut:
        assert self._folds is not None
        rows = self._folds[fold][1]
        weights = np.ones(len(rows))
        if self._weights is not None:
            weights = self._weights[rows] / self._weights.max()
        leaves = tree._traversal().leaves_of(self._dataset.table, rows)
        scoring = Scoring(loss, exponent, self._scoring_factors[fold])
        return score_rows(tree, leaves, self._targets.values[rows], weights, scoring)
