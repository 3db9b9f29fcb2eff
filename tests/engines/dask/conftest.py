"""One cluster of two worker processes on the loopback address, for all the tests here."""

import logging
import time

import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="session")
def cluster():
    """Tests kill workers, and by default one that is away 15 s after a death is given up."""
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster, monkeypatch):
    """No fit may turn a Dask array into NumPy's, nor leave an actor behind, however it ends."""
    monkeypatch.setattr("dask.array.Array.__array__", lambda *_, **__: pytest.fail("computed"))
    # By address: a wait through the cluster itself races with its own list of workers.
    with distributed.Client(cluster.scheduler_address) as client:
        client.wait_for_workers(2, timeout=60)
        yield client
        deadline = time.monotonic() + 20
        while any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
