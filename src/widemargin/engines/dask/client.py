"""Find the client to fit with, and wait for its futures without ever hanging."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, Future, LocalCluster

from widemargin.threads import count_threads

#: How often a wait looks whether there is still anybody to wait for.
POLL_SECONDS = 0.25
#: How long a cluster may be without workers: time for a nanny or a job queue to start one.
SECONDS_WITHOUT_WORKERS = 60.0


class WorkerLost(Exception):
    """A worker is gone, with all that it held."""


@contextmanager
def current_client(n_jobs: int | None) -> Iterator[Client]:
    """Yield the current client or, for as long as it is needed, one with a local cluster."""
    try:
        client = Client.current()
    except ValueError:
        client = None
    if client is None:
        with _local_cluster(n_jobs) as cluster, Client(cluster, set_as_default=False) as client:
            yield client
    elif client.asynchronous:
        raise ValueError("fit cannot use an asynchronous Client; make one with asynchronous=False.")
    else:
        yield client


def _local_cluster(n_jobs: int | None) -> LocalCluster:
    """One machine gains nothing from processes, which would need a script's `__main__` guarded."""
    return LocalCluster(
        n_workers=1,
        threads_per_worker=count_threads(n_jobs),
        processes=False,
        memory_limit=None,
        protocol="tcp://",
        host="127.0.0.1",
        # With no address, the scheduler would take port 8787 for its status pages, or warn.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )


def list_workers(client: Client) -> dict[str, int]:
    """Return each worker's address and its threads, as soon as there is a worker."""
    deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
    while not (workers := client.nthreads()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"The cluster has had no worker for {SECONDS_WITHOUT_WORKERS:g} s.")
        time.sleep(POLL_SECONDS)
    return workers


def check_workers(client: Client, needed: Iterable[str]) -> None:
    if set(needed) - set(client.nthreads()):
        raise WorkerLost


def settle(client: Client, futures: Sequence[Future], needed: Sequence[str] = ()) -> None:
    """Wait for futures, or for the first error. Dask alone would wait for ever for a worker."""
    while True:
        unfinished = [future for future in futures if future.status != "finished"]
        for future in unfinished:
            if future.status in ("error", "cancelled"):
                future.result()
        if not unfinished:
            return
        try:
            unfinished[-1].exception(POLL_SECONDS)
        except TimeoutError:
            check_workers(client, needed)
            list_workers(client)


def result_of(client: Client, future: Future, needed: Sequence[str] = ()) -> Any:
    """The worker of a finished future can still die before it is asked for the result."""
    while True:
        settle(client, [future], needed)
        with suppress(TimeoutError):
            return future.result(SECONDS_WITHOUT_WORKERS)


@contextmanager
def released(futures: list[Future]) -> Iterator[list[Future]]:
    """Let go of futures at the end, since a traceback or a cycle could keep them for long."""
    try:
        yield futures
    finally:
        for future in futures:
            future.release()
