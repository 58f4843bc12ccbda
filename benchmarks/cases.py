"""The fits that the race and the asv suite time, each with its goal."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .datasets import make_noise, make_table


class Case(NamedTuple):
    load: Callable  # Returns X and y.
    classes: int  # 0 for regression.
    depth: int | None
    goal: float  # Times the speed of the fastest peer.


def synthetic(rows, columns, classes, depth, goal, dtype=np.float32):
    return Case(partial(make_table, rows, columns, classes, dtype), classes, depth, goal)


CASES = {
    "classes": synthetic(1_000_000, 20, 2, 10, 5),
    "regression": synthetic(1_000_000, 20, 0, 10, 5),
    "classes-full": synthetic(1_000_000, 20, 2, None, 8),
    "regression-full": synthetic(1_000_000, 20, 0, None, 8),
    "random-labels": Case(partial(make_noise, 1_000_000, 20), 2, 10, 2),
    "seven-classes": synthetic(300_000, 40, 7, 12, 4, np.float64),
    "small": synthetic(1_000, 10, 2, None, 10),
}
