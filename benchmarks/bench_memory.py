"""asv: a fit's memory beyond X and the tree, as a share of its budget. Linux only."""

import re
from pathlib import Path

import numpy as np

import cart

from .datasets import make_table

ROWS, COLUMNS = 5_000_000, 40
NODE_BYTES = 64


def budget(rows, columns):
    return rows * columns + 32 * rows + 64 * 2**20


def memory(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def added_peak(call):
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = memory("VmRSS")
    result = call()
    return result, memory("VmHWM") - before


class Budget:
    params = (["classes", "regression", "weighted", "random-labels"], [10, None])
    param_names = ("target", "depth")
    unit = "share of budget"
    timeout = 600

    def setup(self, target, depth):
        if depth is None and target in ("weighted", "random-labels"):
            raise NotImplementedError  # asv's way to skip.
        rng = np.random.default_rng(2)
        self.X, self.y = make_table(ROWS, COLUMNS, 0 if target == "regression" else 2)
        self.weights = rng.random(ROWS) if target == "weighted" else None
        if target == "random-labels":
            rng.shuffle(self.y)

    def track_share(self, target, depth):
        kind = cart.DecisionTreeRegressor if target == "regression" else cart.DecisionTreeClassifier
        model, peak = added_peak(
            lambda: kind(max_depth=depth, n_jobs=2).fit(self.X, self.y, self.weights)
        )
        return (peak - NODE_BYTES * model.tree_.node_count) / budget(ROWS, COLUMNS)
