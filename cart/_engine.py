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
from cart._rules import Rules
from cart._strategy import Strategy
from cart._team import Team
from cart._threads import check_n_jobs, count_threads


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


def grow_tree(
    table: Table, sample: Sample, rules: Rules, n_jobs: int | None, verbose: bool
) -> Tree:
    check_n_jobs(n_jobs)
    is_small = table.n_rows * table.n_columns < TUNING.min_threaded_cells
    team = Team(1 if is_small else count_threads(n_jobs), TUNING.min_shared_cells)
    builder = Builder(table, sample, rules, TUNING, team)
    if verbose:
        with _progress_bar() as report:
            nodes, class_weights = grow(builder, rules.max_leaves, report)
    else:
        nodes, class_weights = grow(builder, rules.max_leaves, None)
    return Tree(nodes, class_weights, table.n_columns, sample.n_classes, sample.weight_unit)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], None]]:
    tqdm = import_extra("tqdm", "progress", "verbose=True").tqdm
    with tqdm(total=100, desc="Growing", bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda share: bar.update(int(100 * share) - bar.n)
        bar.update(100 - bar.n)
