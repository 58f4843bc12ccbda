"""What `n_jobs` means."""

import os
from unittest import mock

import numpy as np
import pytest

import cart
from cart._utils import thread_pool as _team
from cart._utils.threads import count_threads


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs affinity")
@pytest.mark.parametrize(
    ("n_jobs", "limit", "expected"),
    [(None, "", 8), (None, "3", 3), (None, "2,4", 2), (None, "99", 8), (5, "1", 5), (-2, "1", 7)],
)
def test_threads_follow_the_cores_and_openmp(n_jobs, limit, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert count_threads(n_jobs) == expected


@pytest.mark.parametrize(
    ("n_rows", "n_jobs", "expected"), [(900, 4, 0), (10**5, 1, 0), (10**5, 3, 2)]
)
def test_only_large_inputs_start_threads_and_once_a_call(n_rows, n_jobs, expected):
    X = np.random.default_rng(0).normal(size=(n_rows, 8))
    with mock.patch.object(_team, "start_new_thread", wraps=_team.start_new_thread) as start:
        model = cart.DecisionTreeRegressor(max_depth=6, n_jobs=n_jobs).fit(X, X[:, 0])
        assert start.call_count == expected
        model.predict(X)
        assert start.call_count == 2 * expected
