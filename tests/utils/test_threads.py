"""What `n_jobs` means, and the thread pool."""

import os
import threading
import time
from contextvars import ContextVar
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pytest

import cart
from cart._utils import thread_pool, threads
from cart._utils.thread_pool import ThreadPool, check_cancelled


@pytest.mark.parametrize(
    ("n_jobs", "limit", "expected"),
    [(None, "", 8), (None, "3", 3), (None, "2,4", 2), (None, "99", 8), (5, "1", 5), (-2, "1", 7)],
)
def test_threads_follow_the_cpu_quota_and_openmp(n_jobs, limit, expected, monkeypatch):
    # The affinity allows far more cores than the container's quota does.
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1000)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert threads.count_threads(n_jobs) == expected


@pytest.mark.parametrize(
    ("n_rows", "n_jobs", "expected"), [(900, 4, 0), (10**5, 1, 0), (10**5, 3, 2)]
)
def test_only_large_inputs_start_threads_and_once_a_call(n_rows, n_jobs, expected):
    X = np.random.default_rng(0).normal(size=(n_rows, 8))
    real = thread_pool.start_joinable_thread
    with mock.patch.object(thread_pool, "start_joinable_thread", wraps=real) as start:
        model = cart.DecisionTreeRegressor(max_depth=6, n_jobs=n_jobs).fit(X, X[:, 0])
        assert start.call_count == expected
        model.predict(X)
        assert start.call_count == 2 * expected


@pytest.mark.parametrize("size", [1, 2, 7, 64])
def test_map_keeps_the_order_and_the_callers_context(size):
    variable = ContextVar("variable")
    with variable.set(10), ThreadPool(size) as pool:
        for count in (0, 1, 5, 300):
            assert pool.map(lambda i: i * variable.get(), range(count)) == list(
                range(0, 10 * count, 10)
            )


def test_a_failure_cancels_the_other_calls_and_is_the_error_raised():
    started, ended = threading.Barrier(3), []

    def call(index):
        started.wait(timeout=60)
        if index == 1:
            raise KeyError(index)
        try:
            for _ in range(60_000):
                time.sleep(0.001)
                check_cancelled()
        except thread_pool.Cancelled:
            ended.append(index)
            raise

    with ThreadPool(3) as pool, pytest.raises(KeyError):
        pool.map(call, range(10))
    assert sorted(ended) == [0, 2]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads /proc")
def test_idle_threads_sleep_without_waking():
    def wakeups(thread):
        status = Path(f"/proc/self/task/{thread}/status").read_text()
        fields = dict(line.split(":\t") for line in status.splitlines() if ":\t" in line)
        return fields["State"][0], fields["voluntary_ctxt_switches"]

    everyone = threading.Barrier(8)
    with ThreadPool(8) as pool:
        ids = pool.map(lambda _: (everyone.wait(60), threading.get_native_id())[1], range(8))
        helpers = set(ids) - {threading.get_native_id()}
        seen = []
        while len(seen) < 200 and (len(seen) < 2 or seen[-1] != seen[-2]):
            time.sleep(0.05)
            seen.append([wakeups(thread) for thread in helpers])
    assert seen[-1] == seen[-2]
    assert [state for state, _ in seen[-1]] == ["S"] * 7
