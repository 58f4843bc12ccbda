"""The main fits that the asv suite and the comparison with peers time, each with its goal."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from . import datasets


class Case(NamedTuple):
    load: Callable  # Returns X and y. Raises NotImplementedError if the data is absent.
    classes: int  # 0 for regression.
    depth: int | None
    goal: float = 2  # Times the speed of the fastest peer.
    options: Mapping = {}  # Parameters that only cart, or scikit-learn too, has.
    baseline: Mapping | None = None  # If no peer has the options, cart's options to compare with.
    leaves: int | None = None
    make_weights: Callable | None = None  # Takes the number of rows.


def synthetic(rows, columns, classes, depth, goal, dtype=np.float32):
    return Case(partial(datasets.make_table, rows, columns, classes, dtype), classes, depth, goal)


def option(classes, goal, baseline=None, **options):
    return synthetic(200_000, 20, classes, 10, goal)._replace(options=options, baseline=baseline)


CASES = {
    "classes": synthetic(1_000_000, 20, 2, 10, 5),
    "regression": synthetic(1_000_000, 20, 0, 10, 5),
    "classes-full": synthetic(1_000_000, 20, 2, None, 8),
    "regression-full": synthetic(1_000_000, 20, 0, None, 8),
    "random-labels": Case(partial(datasets.make_noise, 1_000_000, 20), 2, 10, 2),
    "seven-classes": synthetic(300_000, 40, 7, 12, 4, np.float64),
    "fashion-mnist": Case(datasets.load_fashion_mnist, 10, 10, 4),
    "small": synthetic(1_000, 10, 2, None, 10),
    "flights": Case(datasets.load_flights, 2, 10, 5),
    "flights-4000-categories": Case(partial(datasets.load_flights, 4000), 2, 10, 5),
    "mixed-full": Case(datasets.load_mixed, 0, None, 5),
    "sparse": Case(datasets.make_sparse, 2, 10, 5),
    "entropy": option(2, 20, criterion="entropy"),
    "poisson": option(0, 20, criterion="poisson")._replace(load=datasets.make_counts),
    "absolute-error": option(0, 5, criterion="absolute_error"),
    "three-outputs": option(0, 20, criterion="squared_error")._replace(load=datasets.make_outputs),
    "monotonic": option(0, 20, monotonic_cst=[0, 0, -1, 0, 0, 1, -1] + 13 * [0]),
    "random-splits": option(2, 5, splitter="random"),
    "sqrt-features": option(2, 20, max_features="sqrt"),
    "class-weights": option(2, 20, class_weight={0: 1, 1: 3}),
    "best-first": option(2, 20, max_leaf_nodes=200),
    "chi-square": option(7, 0.5, {}, criterion="chi_square"),
    "p-value": option(2, 0.5, {}, criterion="chi_square", max_p_value=0.05),
    "error-rate": option(2, 0.5, {}, criterion="error_rate"),
}
