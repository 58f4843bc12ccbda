"""asv: cart's time on each case of the sweep, and how time and memory grow with the rows."""

import math
from functools import partial

from sklearn.model_selection import GridSearchCV

import cart

from ..libraries import first_rows, fitter
from ..measure import added_peak, fastest
from ..sweep_cases import CALLS, FITS, GRID, GRID_CASE

THREADS = 2


class Fit:
    params = (list(FITS),)
    param_names = ("case",)
    timeout = 300

    def setup(self, name):
        self.fit = fitter("cart", FITS[name], *FITS[name].load(), THREADS)

    def time_fit(self, name):
        self.fit()


class Call:
    params = (list(CALLS),)
    param_names = ("case",)

    def setup(self, name):
        call = CALLS[name]
        X, y = call.case.load()
        model = fitter("cart", call.case, X, y, THREADS, call.training_rows)()
        self.call = partial(getattr(model, call.method), first_rows(X, call.rows))
        self.call()

    def time_call(self, name):
        self.call()


class TenTimesTheRows:
    params = (["200,000 rows", "2M rows", "20M rows"], ["time", "memory"])
    param_names = ("case", "cost")
    unit = "times the cost of a tenth of the rows"
    timeout = 600

    def track_growth(self, name, cost):
        X, y = FITS[name].load()
        part, whole = (fitter("cart", FITS[name], X, y, THREADS, n) for n in (len(X) // 10, len(X)))
        measure = partial(fastest, seconds=2) if cost == "time" else added_peak
        baseline = measure(part)[1]
        # A small fit may need only memory that the process already holds.
        return measure(whole)[1] / baseline if baseline > 0 else math.nan


class Search:
    def setup(self):
        self.X, self.y = GRID_CASE.load()

    def time_grid_search(self):
        GridSearchCV(cart.DecisionTreeClassifier(), GRID, n_jobs=THREADS).fit(self.X, self.y)


def timeraw_import():
    return "import cart"
