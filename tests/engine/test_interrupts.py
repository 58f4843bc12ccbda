"""Ctrl-C ends a fit, keeps the earlier model whole, and leaves nothing running.

Each case runs in its own process, where no other test's threads use the CPU. How soon the fit
ends is measured in benchmarks/suite/bench_interrupt.py.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import cart

Classifier = cart.DecisionTreeClassifier


def alternating_labels(n_rows):
    # Each split removes one row, so the fit would take very long.
    x = np.arange(n_rows)
    return x[:, None], x % 2


def many_categories_and_classes():
    rng = np.random.default_rng(0)
    return rng.integers(20_000, size=(400_000, 1)), rng.integers(300, size=400_000)


def object_strings():
    x, y = alternating_labels(1_500_000)
    return np.c_[(x % 200_000 // 2).astype(str).astype(object), x], y


CASES = {
    "one thread": (Classifier(n_jobs=1), lambda: alternating_labels(130_000)),
    "one thread, 2M rows": (Classifier(n_jobs=1), lambda: alternating_labels(2_000_000)),
    "three threads": (Classifier(n_jobs=3), lambda: alternating_labels(130_000)),
    "three threads, 2M rows": (Classifier(n_jobs=3), lambda: alternating_labels(2_000_000)),
    "best first": (Classifier(max_leaf_nodes=10**6), lambda: alternating_labels(130_000)),
    "best first, 2M rows": (
        Classifier(max_leaf_nodes=10**6),
        lambda: alternating_labels(2_000_000),
    ),
    "CV": (cart.DecisionTreeClassifierCV(cv=2), lambda: alternating_labels(130_000)),
    "CV, 2M rows": (cart.DecisionTreeClassifierCV(cv=2), lambda: alternating_labels(2_000_000)),
    "20,000 categories and 300 classes": (
        Classifier(categorical_features=[0], n_jobs=2),
        many_categories_and_classes,
    ),
    "1.5M object strings": (Classifier(categorical_features=[0], n_jobs=2), object_strings),
}


def interrupt(model, make_table):
    # A shell starts background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X, y = make_table()
    earlier = pickle.dumps(model.fit([[0], [1]] * 9, ["a", "b"] * 9))
    for delay in (0.05, 0.4):
        timer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT])
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
        timer.join()
        assert threading.enumerate() == [threading.main_thread()]
        # Native threads are not listed there, but any that still ran would use the CPU.
        start = time.process_time()
        time.sleep(0.2)
        assert time.process_time() - start < 0.02
        assert pickle.dumps(model) == earlier
    assert model.predict([[0], [1]]).tolist() == ["a", "b"]
    assert model.fit([[0], [1]] * 9, [5, 6] * 9).predict([[0], [1]]).tolist() == [5, 6]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("case", CASES)
def test_ctrl_c_ends_a_fit_keeps_the_earlier_model_and_leaves_nothing_running(case):
    command = [sys.executable, __file__, case]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Its idle threads spin for a while.
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


if __name__ == "__main__":
    interrupt(*CASES[sys.argv[1]])
