"""asv: the CPU time of 64 threads over that of two. Idle threads sleep, so it should be under 2."""

import time

import cart

from ..datasets import make_table

CALLS = {
    "fit": lambda model, X, y: model.set_params(max_depth=10).fit(X, y),
    "fit, full depth": lambda model, X, y: model.set_params(max_depth=None).fit(X, y),
    "fit, best first": lambda model, X, y: model.set_params(max_leaf_nodes=200).fit(X, y),
    "predict": lambda model, X, y: model.predict(X),
}


class ManyThreads:
    params = (list(CALLS),)
    param_names = ("call",)
    unit = "times the CPU time of two threads"
    timeout = 300

    def setup(self, name):
        self.X, self.y = make_table(500_000, 20, 2)
        self.model = cart.DecisionTreeClassifier(max_depth=10).fit(self.X, self.y)

    def cpu_seconds(self, name, n_jobs):
        start = time.process_time()
        CALLS[name](self.model.set_params(n_jobs=n_jobs), self.X, self.y)
        return time.process_time() - start

    def track_cpu_ratio(self, name):
        many, two = (min(self.cpu_seconds(name, n_jobs) for _ in range(3)) for n_jobs in (64, 2))
        return many / two
