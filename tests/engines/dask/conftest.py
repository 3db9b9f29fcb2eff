"""One cluster of two worker processes on the loopback address, for all the tests here."""

import logging
import time

import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="session")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster, monkeypatch):
    """No fit may turn a Dask array into NumPy's, nor leave an actor behind, however it ends."""
    monkeypatch.setattr("dask.array.Array.__array__", lambda *_, **__: pytest.fail("computed"))
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client
        deadline = time.monotonic() + 20
        while any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
