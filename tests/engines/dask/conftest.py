"""One cluster of two worker processes on the loopback address, for all the tests here."""

import logging
import time

import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

#: Only a hang takes this long, however busy the machine.
PATIENCE = 600


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="session")
def cluster():
    """Tests kill workers, and by default one that is away 15 s after a death is given up."""
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            memory_limit=None,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster, monkeypatch):
    """No fit may turn a Dask array into NumPy's, nor leave an actor behind, however it ends."""
    monkeypatch.setattr("dask.array.Array.__array__", lambda *_, **__: pytest.fail("computed"))
    monkeypatch.setattr("widemargin.engines.dask.client.SECONDS_WITHOUT_WORKERS", PATIENCE)

    def count_actors(dask_worker):
        return len(dask_worker.state.actors)

    # By address: a wait through the cluster itself races with its own list of workers.
    with distributed.Client(cluster.scheduler_address, timeout=PATIENCE) as client:
        wait_until(lambda: len(client.run(count_actors, on_error="ignore")) == 2)
        yield client
        wait_until(lambda: not any(client.run(count_actors, on_error="ignore").values()))
