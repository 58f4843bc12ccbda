"""Schedulers for the Dask tests.

This folder must have no `__init__.py`: tests/ is on the path, so it would hide the real `dask`.
"""

from contextlib import contextmanager

import dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(autouse=True)
def _synchronous_by_default():
    with dask.config.set(scheduler="sync"):
        yield


@contextmanager
def start_cluster():
    with (
        # Workers would otherwise spend half a minute trying to reach one that a test killed.
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def shared_client():
    with start_cluster() as client:
        yield client


@pytest.fixture
def client(shared_client):
    with dask.config.set({"scheduler": shared_client, "dataframe.shuffle.method": "p2p"}):
        yield shared_client


@pytest.fixture
def own_client():
    """A cluster for a test that kills a worker."""
    with start_cluster() as client, dask.config.set(scheduler=client):
        yield client


@pytest.fixture(params=["sync", "threads", "cluster"])
def _each_scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("client")
        yield
    else:
        with dask.config.set(scheduler=request.param, num_workers=4):
            yield
