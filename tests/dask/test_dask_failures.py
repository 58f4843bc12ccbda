"""Errors and lost workers leave either the right tree or nothing."""

import gc
import time
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pytest
from dask_cases import (
    FRAME,
    LABELS,
    NUMBERS,
    ROWS,
    N,
    after_two_levels,
    distributed_above,
    lazy_frame,
)
from helpers import assert_same_tree

import cart
from cart._dask import alignment


def held_keys(client):
    for _ in range(200):
        gc.collect()
        keys = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        if not keys:
            break
        time.sleep(0.02)
    return keys


def kill_busiest_worker(client):
    held = client.has_what()
    worker = max(client.cluster.workers.values(), key=lambda own: len(held[own.worker_address]))
    address = worker.worker_address
    client.cluster.sync(worker.process.process.kill)
    for _ in range(500):
        if address not in client.nthreads():
            break
        time.sleep(0.02)


def test_workers_import_the_real_dask(client):
    assert all(client.run(lambda: hasattr(__import__("dask"), "compute")).values())


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failed_fit_leaves_nothing_on_the_cluster(client, error):
    with distributed_above(0), after_two_levels(mock.Mock(side_effect=error)):
        with pytest.raises(error) as caught:
            cart.DecisionTreeClassifier().fit(*lazy_frame(LABELS, 4))
        assert not held_keys(client)
    assert caught.traceback


def test_bad_data_in_one_partition_is_named(client):
    X, y = lazy_frame(np.r_[NUMBERS[1:], np.nan], 4)
    with pytest.raises(ValueError, match="y contains NaN"):
        cart.DecisionTreeRegressor().fit(X, y)
    assert not held_keys(client)


def test_killing_a_worker_in_mid_fit_gives_the_same_tree(own_client):
    with distributed_above(N), after_two_levels(lambda: kill_busiest_worker(own_client)):
        model = cart.DecisionTreeRegressor(max_depth=5).fit(*lazy_frame(NUMBERS, 7))
    assert_same_tree(cart.DecisionTreeRegressor(max_depth=5).fit(FRAME, NUMBERS), model)


def test_rows_recomputed_in_another_order_are_refused(own_client, tmp_path):
    marker = tmp_path / "lost"

    def reverse_after_loss(partition):
        return partition[::-1] if marker.exists() else partition

    def lose_worker():
        marker.touch()
        kill_busiest_worker(own_client)

    table = dd.from_pandas(ROWS, 4).map_partitions(reverse_after_loss)
    with (
        distributed_above(0),
        after_two_levels(lose_worker),
        pytest.raises(RuntimeError, match=r"worker was lost.*Parquet"),
    ):
        cart.DecisionTreeRegressor(max_depth=5).fit(table[["a", "b"]], table["c"])


def test_a_worker_lost_while_a_shuffle_is_read_is_refused(own_client):
    check = alignment.check_index_order

    def check_then_kill(differences):
        check(differences)
        kill_busiest_worker(own_client)

    table = dd.from_pandas(ROWS, 4).shuffle("key", shuffle_method="tasks")
    with (
        mock.patch.object(alignment, "check_index_order", check_then_kill),
        pytest.raises(RuntimeError, match="worker was lost"),
    ):
        cart.DecisionTreeClassifier().fit(table[["a"]], table["y"])
