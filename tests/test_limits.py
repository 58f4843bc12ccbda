"""Inputs past a size limit, failed allocations, memory leaks, and tables of over 2^31 values.

Each case runs in its own process, so that it can cap that process's memory.
"""

import ctypes
import gc
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cart

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and caps memory")
Classifier, Regressor = cart.DecisionTreeClassifier, cart.DecisionTreeRegressor
MB = 2**20
LEAK_ROUNDS = 150
MAX_BYTES_LEAKED = 16  # The smallest block that can be allocated.
M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8


@contextmanager
def memory_cap(n_bytes):
    """Let the address space grow by at most `n_bytes`."""
    import resource

    in_use = 1024 * int(re.search(r"VmSize:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    earlier = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + n_bytes, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, earlier)


def repeated(value, *shape):
    return np.broadcast_to(value, shape)


def refuses(message, n_bytes, call, *arguments):
    with memory_cap(n_bytes), pytest.raises(ValueError, match=message):
        call(*arguments)


def too_many_rows():
    X = repeated(0.0, 2**30 + 1, 1)
    refuses("limit is 1,073,741,824", 50 * MB, Regressor().fit, X, X[:, 0], X[:, 0])


def too_many_columns():
    refuses("limit is 134,217,728", 50 * MB, Regressor().fit, repeated(0.0, 2, 2**27 + 1), [0, 1])


def too_many_stored_entries():
    X = sparse.csc_array((2**20, 2**11))
    X.data, X.indices = repeated(1.0, 2**31), repeated(0, 2**31)
    X.indptr = np.arange(2**11 + 1) * 2**20
    refuses("limit is 2,147,483,646", 100 * MB, Regressor().fit, X, np.zeros(2**20))


def too_many_classes():
    y = np.arange(2**15).repeat(513).reshape(-1, 513).astype(np.int32)
    refuses("product is 16,777,216", 600 * MB, Classifier().fit, y[:, :1], y)


def too_many_categories():
    y = np.arange(20_000) // 2
    fit = Classifier(categorical_features=[0]).fit
    refuses("column 0 has 10,000 categories.* 67,108,864", 100 * MB, fit, y[:, None], y)


def too_large_a_file():
    with open("model.json", "wb") as file:
        file.truncate(2**32 + 1)
    refuses("limit is 4,294,967,296", 50 * MB, cart.load, "model.json")


def too_wide_a_range_of_weights():
    refuses("480 orders", 50 * MB, Regressor().fit, [[0], [1]], [0, 1], [1e-300, 1e300])


def twenty_thousand_classes():
    y = np.arange(40_000) // 2
    X = np.random.default_rng(0).random((len(y), 2))
    with memory_cap(600 * MB):  # A float for each node and class would take 12 GB.
        model = Classifier(n_jobs=1).fit(X, y)
        assert (model.predict(X) == y).all()
        assert model.predict_proba(X[:3]).argmax(axis=1).tolist() == [0, 0, 1]
    refuses("product is 1,073,741,824", 100 * MB, getattr, model.tree_, "value")


def cross_validation_of_many_classes():
    y = np.arange(12_000) // 4
    X = np.column_stack([y // 60, y % 60]) + np.random.default_rng(0).random((len(y), 2)) * 1.3
    model = cart.DecisionTreeClassifierCV(cv=2, ccp_risk="error", n_jobs=1)
    with memory_cap(600 * MB):  # It needs several tables, each of which would take over 250 MB.
        n_leaves = model.fit(X, y).cv_results_["n_leaves"][0]
    assert n_leaves == Classifier().fit(X, y).get_n_leaves() > 250 * MB / (16 * 3000)


def failed_allocations():
    # Otherwise glibc would reuse memory that earlier fits freed, and no allocation would fail.
    for option, value in ((M_MMAP_THRESHOLD, 2**16), (M_ARENA_MAX, 1)):
        ctypes.CDLL(None).mallopt(option, value)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 12))
    y = X[:, 0] + rng.normal(size=len(X))
    expected, n_failed = Regressor().fit(X, y).predict(X[:99]), 0
    for n_jobs in (1, 2):
        for megabytes in [0, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 512]:
            model = Regressor(n_jobs=n_jobs).fit(X[:1], [7])
            try:
                with memory_cap(megabytes * MB):
                    model.fit(X, y)
            except MemoryError:
                n_failed += 1
                assert model.predict(X[:1]) == 7
            else:
                assert (model.predict(X[:99]) == expected).all()
    assert 4 < n_failed < 25


def no_memory_for_threads():
    # This is the process's first large fit, so there is no earlier thread's stack to reuse.
    signal.alarm(60)  # Ends the process if it hangs.
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(70_000, 4)), columns=list("abcd"))
    y = X["a"].to_numpy() + rng.normal(size=len(X))
    model = Regressor(n_jobs=2).fit(X[:1], [7])
    with pytest.raises(MemoryError), memory_cap(0):
        model.fit(X, y)
    assert model.predict(X[:1]) == 7
    assert (model.fit(X, y).predict(X) == y).all()

    # Now glibc has a stack to reuse, so a thread can start and then fail to allocate.
    model.fit(X[:1], [7])
    try:
        with memory_cap(0):
            model.fit(X, y)
    except MemoryError:
        assert model.predict(X[:1]) == 7
    else:
        assert (model.predict(X) == y).all()


class Heap(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)  # glibc's mallinfo2.


def bytes_in_use():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap
    counts = mallinfo().counts
    mapped, allocated = counts[4], counts[7]
    return mapped + allocated + 16 * sys.getallocatedblocks()


def bytes_leaked(calls):
    """How much the heap grows each time that all of `calls` are made."""

    def run(n_rounds):
        for _ in range(n_rounds):
            for call in calls:
                call()
        return bytes_in_use()

    # Caches may still be filling in one of the measured runs, but a leak shows in both.
    marks = [run(n_rounds) for n_rounds in (20, LEAK_ROUNDS, LEAK_ROUNDS)]
    return np.diff(marks).min() / LEAK_ROUNDS


def fit_and_predict(model, X, y, weights=None):
    assert len(model.fit(X, y, weights).predict(X)) == len(y)
    assert model.get_n_leaves() > 1


def fail_to_fit(model, X, y):
    try:
        model.fit(X, y)
    except ValueError:
        return
    pytest.fail("The fit should have been refused.")


def fits_do_not_leak():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6)).round(2)
    y, weights = X[:, 0] + rng.normal(size=len(X)), rng.random(len(X))
    frame = pd.DataFrame({"x": np.where(y > 2, np.nan, X[:, 0]), "group": X[:, 1].astype(int)})
    limits = {"max_depth": 5, "n_jobs": 2}
    fits = [
        (Classifier(**limits), X, y > 0),
        (Classifier(max_leaf_nodes=9, criterion="entropy"), X, y.astype(int), weights),
        (Regressor(missing="surrogate", categorical_features=["group"], **limits), frame, y),
        (Regressor(criterion="absolute_error"), X[:200], y[:200]),
        (Regressor(**limits), sparse.csr_array(X[:500]), X[:500, :2]),
        (cart.DecisionTreeRegressorCV(cv=2, max_depth=3), X[:500], y[:500]),
    ]
    calls = [partial(fit_and_predict, *fit) for fit in fits]
    calls.append(partial(fail_to_fit, Regressor(criterion="poisson"), X, y))
    leaked = bytes_leaked(calls)
    assert leaked < MAX_BYTES_LEAKED, leaked


def leaks_are_detected():
    fit = partial(fit_and_predict, Regressor(), [[0], [1]], [0, 1])
    kept = []
    assert bytes_leaked([fit]) < MAX_BYTES_LEAKED
    assert bytes_leaked([fit, partial(ctypes.CDLL(None).malloc, 1)]) >= MAX_BYTES_LEAKED
    assert bytes_leaked([fit, lambda: kept.append(object())]) >= MAX_BYTES_LEAKED


def over_two_billion_values():
    n_rows, n_columns = 2_200_000, 1000
    for order in "CF":
        X = np.zeros((n_rows, n_columns), np.uint8, order)
        X[:, -2], X[-5000:, -1] = np.arange(n_rows) % 251, np.arange(5000) % 7
        y = (X[:, -1] > 3) + 2 * (X[:, -2] > 99)
        model = Classifier().fit(X, y)
        assert model.tree_.feature.tolist() == [998, 999, -2, -2, 999, -2, -2]
        assert model.tree_.threshold[[0, 1, 4]].tolist() == [99.5, 3.5, 3.5]
        assert (model.predict(X) == y).all()


NEEDS_MEMORY = pytest.mark.skipif("CART_TEST_LARGE" not in os.environ, reason="needs 6 GB")


@pytest.mark.parametrize(
    "case",
    [
        too_many_rows,
        too_many_columns,
        too_many_stored_entries,
        too_many_classes,
        too_many_categories,
        too_large_a_file,
        too_wide_a_range_of_weights,
        twenty_thousand_classes,
        cross_validation_of_many_classes,
        failed_allocations,
        no_memory_for_threads,
        fits_do_not_leak,
        leaks_are_detected,
        pytest.param(over_two_billion_values, marks=NEEDS_MEMORY),
    ],
)
def test_in_a_process_of_its_own(case, tmp_path):
    command = [sys.executable, "-W", "error", __file__, case.__name__]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr


if __name__ == "__main__":
    globals()[sys.argv[1]]()
