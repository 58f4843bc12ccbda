"""asv: a fit's memory beyond X and the tree, as a fraction of its budget. Linux only."""

import numpy as np

import cart

from ..datasets import make_table
from ..measure import added_peak, memory_budget

ROWS, COLUMNS = 5_000_000, 40
NODE_BYTES = 64


class Budget:
    params = (["classes", "regression", "weighted", "random-labels"], [10, None])
    param_names = ("target", "depth")
    unit = "fraction of budget"
    timeout = 600

    def setup(self, target, depth):
        if depth is None and target in ("weighted", "random-labels"):
            raise NotImplementedError  # asv's way to skip.
        rng = np.random.default_rng(2)
        self.X, self.y = make_table(ROWS, COLUMNS, 0 if target == "regression" else 2)
        self.weights = rng.random(ROWS) if target == "weighted" else None
        if target == "random-labels":
            rng.shuffle(self.y)

    def track_fraction(self, target, depth):
        kind = cart.DecisionTreeRegressor if target == "regression" else cart.DecisionTreeClassifier
        model, peak = added_peak(
            lambda: kind(max_depth=depth, n_jobs=2).fit(self.X, self.y, self.weights)
        )
        return (peak - NODE_BYTES * model.tree_.node_count) / memory_budget(ROWS, COLUMNS)
