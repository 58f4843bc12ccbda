"""The data of one call to `fit`, from which its trees are grown."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cart._engine import tuning as _engine
from cart._engine.criteria.problem import Criterion
from cart._engine.data.binning import Bins
from cart._engine.data.sample import make_sample
from cart._engine.folds import Folds, has_repeats
from cart._engine.grow.builder import Builder
from cart._engine.grow.growth import grow
from cart._engine.held_out import HeldOut, Scoring, score_rows
from cart._engine.parameters import Rules, check_counts, make_rules
from cart._input.schema import MAX_ROWS, check_shape, learn_schema
from cart._input.sources import open_source
from cart._input.targets import read_targets
from cart._input.weights import kept_rows, read_weights
from cart._model.subtrees import trim_best_first
from cart._model.tree import Floats, Tree
from cart._utils.progress import Report
from cart._utils.thread_pool import Team
from cart._utils.threads import count_threads


class Training(Protocol):
    classes: list[NDArray[Any]]  # Of each output. Empty for regression.
    n_rows: int
    n_threads: int  # How many of this process may grow trees at once.

    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        """Return how many. Call it before growing any tree."""

    def target_range(self) -> tuple[float, float]:
        """Of the rows of positive weight."""

    def grow(
        self,
        parameters: dict[str, Any],
        criteria: Mapping[str, Criterion],
        report: Report | None,
        fold: int | None = None,
        n_threads: int | None = None,
    ) -> tuple[Tree, Rules]:
        """Grow a tree on all rows, or on a fold's training rows."""

    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut: ...


class LocalTraining:
    """Data in this process. Its table is encoded once for all folds."""

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, parameters: dict[str, Any], are_labels: bool
    ) -> None:
        source, threads = open_source(X), partial(count_threads, parameters["n_jobs"])
        self.n_rows, _ = check_shape(source.shape, MAX_ROWS)
        self._weights = read_weights(sample_weight, self.n_rows)
        is_kept = kept_rows(self._weights)
        self._schema, self._table = learn_schema(source, parameters, threads, is_kept)
        self._targets = read_targets(y, self.n_rows, are_labels=are_labels)
        self._scoring_factors: dict[int | None, Sequence[Floats]] = {}
        self._folds: Folds | None = None
        self._bins: Bins | None = None
        self.classes = self._targets.classes
        is_small = self.n_rows * self._table.n_columns < _engine.TUNING.min_threaded_cells
        self.n_threads = 1 if is_small else threads()

    def make_folds(self, cv: Any, X: Any, y: Any, groups: Any) -> int:
        self._folds = Folds(cv, X, y, groups, self._targets, self._weights)
        return self._folds.count

    def target_range(self) -> tuple[float, float]:
        return self._targets.range_among(self._weights)

    def grow(
        self,
        parameters: dict[str, Any],
        criteria: Mapping[str, Criterion],
        report: Report | None,
        fold: int | None = None,
        n_threads: int | None = None,
    ) -> tuple[Tree, Rules]:
        rows, weights = None, self._weights
        if self._folds is not None:
            rows = np.arange(self.n_rows) if fold is None else self._folds[fold][0]
            if has_repeats(rows):  # A row drawn twice weighs twice.
                counts = np.bincount(rows, minlength=self.n_rows).astype(np.float64)
                weights = counts if weights is None else counts * weights
        sample = make_sample(self._targets, weights, parameters, rows)
        extent, self._scoring_factors[fold] = sample.extent, sample.scoring_factors
        rules = make_rules(parameters, criteria, extent, self._schema)
        if rules.criterion is Criterion.POISSON and fold is None:
            counts = sample.targets if sample.outputs is None else sample.outputs[sample.ids]
            check_counts(counts.min(), counts.max())
        with Team(n_threads or self.n_threads, _engine.TUNING.min_shared_cells) as team:
            builder = Builder(self._table, sample, rules, _engine.TUNING, team, self._bins)
            if self._folds is not None and fold is None:
                self._bins = builder.bins
            unit, factors = sample.weight_unit, sample.class_factors
            if self._folds is None:
                del self._targets, self._weights, sample, weights  # The builder frees them early.
            nodes, annexes = grow(builder, report)
        n_classes = [len(classes) for classes in self.classes]
        tree = Tree(nodes, annexes, self._schema, n_classes, extent.n_outputs, unit, factors)
        return tree if rules.max_leaves is None else trim_best_first(tree, rules.max_leaves), rules

    def score(self, tree: Tree, fold: int, loss: str, exponent: int) -> HeldOut:
        assert self._folds is not None
        rows = self._folds[fold][1]
        weights = np.ones(len(rows))
        if self._weights is not None:
            weights = self._weights[rows] / self._weights.max()
        leaves = tree._exact_walk().leaves_of(self._table, rows)
        scoring = Scoring(loss, exponent, self._scoring_factors[fold])
        return score_rows(tree, leaves, self._targets.values[rows], weights, scoring)
