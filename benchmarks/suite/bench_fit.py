"""asv: time and peak memory of each case."""

from ..cases import CASES
from ..libraries import fit_cart


class Fit:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 300

    def setup(self, name):
        self.case = CASES[name]
        self.X, self.y = self.case.load()

    def time_fit(self, name):
        fit_cart(self.X, self.y, None, self.case, 2)

    def peakmem_fit(self, name):
        self.time_fit(name)


class Predict:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 300

    def setup(self, name):
        case = CASES[name]
        self.X, y = case.load()
        self.row = self.X[:1]
        self.predict = fit_cart(self.X, y, None, case, 2).predict
        self.predict(self.row)

    def time_batch(self, name):
        self.predict(self.X)

    def time_one_row(self, name):
        self.predict(self.row)
