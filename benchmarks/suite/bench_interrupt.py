"""asv: how long Ctrl-C takes to end a large fit. It should be under 0.2 s. POSIX only."""

import os
import signal
import subprocess
import time
from functools import partial

import numpy as np

import cart

from ..datasets import make_sparse, make_table

Classifier, Regressor = cart.DecisionTreeClassifier, cart.DecisionTreeRegressor
DELAYS = (0.05, 0.2, 0.6)  # Seconds into the fit, to interrupt reading, binning and growth.


def many_categories_and_classes():
    rng = np.random.default_rng(0)
    return rng.integers(20_000, size=(400_000, 1)), rng.integers(300, size=400_000)


def object_strings():
    rng = np.random.default_rng(0)
    codes = rng.integers(200_000, size=(1_500_000, 1))
    return codes.astype(str).astype(object), rng.normal(size=len(codes))


def with_missing_values():
    X, y = make_table(2_000_000, 8, 0)
    X[np.random.default_rng(2).random(X.shape) < 0.1] = np.nan
    return X, y


numbers = partial(make_table, 2_000_000, 8, 0)
FITS = {
    "10M rows": (Regressor(), partial(make_table, 10_000_000, 8, 0)),
    "absolute error": (Regressor(criterion="absolute_error"), numbers),
    "cross-validation": (cart.DecisionTreeRegressorCV(), numbers),
    "sparse": (Classifier(), make_sparse),
    "surrogates": (Regressor(missing="surrogate"), with_missing_values),
    "many categories and classes": (
        Classifier(categorical_features=[0]),
        many_categories_and_classes,
    ),
    "object strings": (Regressor(categorical_features=[0]), object_strings),
}


class Interrupt:
    params = (list(FITS),)
    param_names = ("fit",)
    unit = "seconds"
    timeout = 300

    def setup(self, name):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.model, load = FITS[name]
        self.X, self.y = load()

    def wait_after(self, delay):
        # A thread could not send the signal on time while the fit holds the GIL.
        with subprocess.Popen(["sh", "-c", f"sleep {delay}; kill -INT {os.getpid()}"]):
            start = time.perf_counter()
            try:
                while True:
                    self.model.fit(self.X, self.y)
            except KeyboardInterrupt:
                return time.perf_counter() - start - delay

    def track_longest_wait(self, name):
        return max(map(self.wait_after, DELAYS))
