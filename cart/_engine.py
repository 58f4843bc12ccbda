"""Runs the kernels that grow a tree."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cart._builder import Builder
from cart._columns import Table
from cart._errors import import_extra
from cart._fitted_tree import Tree
from cart._growth import grow
from cart._input.sample import Sample
from cart._input.schema import Schema
from cart._rules import Rules
from cart._strategy import Strategy
from cart._team import Team
from cart._threads import check_n_jobs, count_threads


Report = Callable[[float], object]  # Is told the share done, now and then.


class Tuning(NamedTuple):
    """What decides the speed of a fit and never its result. Tests force each path with it."""

    strategy: Strategy = Strategy.AUTOMATIC
    small_rows: int = 0  # A forced strategy leaves nodes up to this size to presorting.
    max_bins: int = 255
    pool_bytes: int = 24 << 20
    batch_bytes: int = 2 << 20
    tighten_share: float = 0.5  # Of a node's rows: with more than this to sort, slice bins first.
    min_slice_rows: int = 1  # On average, for each float of a slice's record.
    min_threaded_cells: int = 1 << 15  # Of the whole table.
    min_shared_cells: int = 1 << 18  # Of one step.


TUNING = Tuning()


class Engine:
    """Grows trees on one table, which it encodes once."""

    def __init__(self, schema: Schema, table: Table, n_jobs: int | None) -> None:
        check_n_jobs(n_jobs)
        is_small = table.n_rows * table.n_columns < TUNING.min_threaded_cells
        self.schema, self.table, self._bins = schema, table, None
        self.n_threads = 1 if is_small else count_threads(n_jobs)

    def grow(
        self,
        sample: Sample,
        rules: Rules,
        n_classes: list[int],
        report: Report | None = None,
        n_threads: int | None = None,
        keeps_bins: bool = False,
    ) -> Tree:
        team = Team(n_threads or self.n_threads, TUNING.min_shared_cells)
        builder = Builder(self.table, sample, rules, TUNING, team, self._bins)
        if keeps_bins:
            self._bins = builder.bins
        nodes, annexes = grow(builder, rules.max_leaves, report)
        n_outputs = 1 if sample.outputs is None else sample.outputs.shape[1]
        return Tree(
            nodes,
            annexes,
            self.schema,
            n_classes,
            n_outputs,
            sample.weight_unit,
            sample.class_factors,
        )


@contextmanager
def progress_bar() -> Iterator[Report]:
    tqdm = import_extra("tqdm", "progress", "verbose=True").tqdm
    with tqdm(total=100, desc="Growing", bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda share: bar.update(int(100 * share) - bar.n)
        bar.update(100 - bar.n)
