"""A fit on two one-thread Dask workers: its time beside the local fit, and its growth (Linux).

python -m benchmarks.cluster [speed] [growth], or the name of one set of the first
"""

import re
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from benchmarks.datasets import load
from benchmarks.timing import print_header, print_row, seconds
from widemargin import SVC
from widemargin.engines.dask.actors import Actors, Servant

WORKERS, COLUMNS, SIZES = 2, 20, (33_000, 330_000)
#: Few columns, and such noise that the support vectors fill many blocks at either size.
NOISY = 6, 2.0
#: The most that the cluster may take, as a multiple of a local fit of 10 s or more.
TARGET_RATIO = 1.5
#: The messages that open a round, and the others that belong to one.
OPENERS, FOLLOWERS = (b"Share.advance", b"Job.descend"), (b"Share.count_in_play", b"Share.shrink")
SETS = "synthetic", "fashion-2", "fashion-10"


class Meter:
    """Counts rounds, their bytes, and the time that they spend other than in a worker's work."""

    def __init__(self) -> None:
        self.bytes: list[int] = []
        self.waited = 0.0

    @contextmanager
    def watching(self) -> Iterator["Meter"]:
        exchange, wait_for, answers = Actors._exchange, Actors._await, {}

        def noted(actors: Actors, call: object) -> bytes:
            answers[actors].append(wait_for(actors, call))
            return answers[actors][-1]

        def timed(actors: Actors, requests: list[bytes]) -> list:
            answers[actors], start = [], time.perf_counter()
            results = exchange(actors, requests)
            self._note(requests, answers.pop(actors), time.perf_counter() - start)
            return results

        with patch.object(Actors, "_exchange", timed), patch.object(Actors, "_await", noted):
            yield self

    def _note(self, requests: list[bytes], answers: list[bytes], wall: float) -> None:
        head = requests[0][:200]  # A pickle names its method first.
        if any(name in head for name in OPENERS):
            self.bytes.append(0)
        if any(name in head for name in OPENERS + FOLLOWERS):
            self.bytes[-1] += sum(map(len, requests + answers))
            self.waited += wall - max(struct.unpack("d", one[-8:])[0] for one in answers)

    @property
    def added_ms(self) -> str:
        return f"{1000 * self.waited / len(self.bytes):.0f}"


def time_the_servants() -> None:
    """On a worker: end each answer with the time that it took, which unpickling ignores."""
    serve = Servant.serve

    def timed(servant: Servant, request: bytes) -> bytes:
        start = time.perf_counter()
        return serve(servant, request) + struct.pack("d", time.perf_counter() - start)

    Servant.serve = timed


@contextmanager
def warm_client() -> Iterator[Client]:
    """Its workers have loaded the compiled code for narrow and wide rows."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=WORKERS, **options) as cluster, Client(cluster) as client:
        client.run(time_the_servants)
        for columns in (COLUMNS, 100):
            X, y = synthetic(3000, columns)
            SVC().fit(X, y)
            SVC().fit(X, X[:, 0].round().clip(-2, 2))
            SVC().fit(X.compute(), y.compute())
        yield client


def synthetic(rows: int, columns: int = COLUMNS, blur: float = 0.3) -> tuple[da.Array, da.Array]:
    """Two classes that overlap along a curved boundary, made on the workers."""
    random = da.random.default_rng(0)
    X = random.normal(size=(rows, columns), chunks=(rows // 8, columns))
    noise = random.normal(size=rows, chunks=rows // 8)
    return X, X[:, 0] * X[:, 1] + 2 * da.sin(X[:, 2]) + blur * noise > 0


def read(name: str) -> tuple[np.ndarray, np.ndarray, float]:
    """Return rows, labels and C."""
    if name == "synthetic":
        return *da.compute(*synthetic(320_000)), 1
    X, y = load("fashion")
    return X, y if name == "fashion-10" else np.isin(y, [0, 2, 5, 8, 9]), 10


def speed(names: tuple[str, ...] = SETS) -> None:
    print_header(
        "set",
        "local, s",
        "cluster, s",
        f"ratio (target {TARGET_RATIO})",
        "rounds",
        "added, ms a round",
    )
    with warm_client() as client:
        for name in names:
            X, y, C = read(name)
            parts = [da.from_delayed(client.scatter(p), p.shape, float) for p in np.split(X, 8)]
            local, spread = SVC(C=C, n_jobs=WORKERS), SVC(C=C)
            alone = seconds(partial(local.fit, X, y))
            with Meter().watching() as meter:
                together = seconds(partial(spread.fit, da.concatenate(parts), y))
            duals = [[one.dual for one in m.certificate_.problems] for m in (local, spread)]
            np.testing.assert_allclose(*duals, rtol=local.tol)
            times = f"{alone:.1f}", f"{together:.1f}", f"{together / alone:.2f}"
            print_row(
                f"{name}, {len(X):,} × {X.shape[1]}", *times, len(meter.bytes), meter.added_ms
            )


def restart_peak() -> float:
    Path("/proc/self/clear_refs").write_text("5")
    return peak_megabytes()


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def growth() -> None:
    print_header(
        *("rows", "data, MB", "support vectors", "fit, s", "rounds", "added, ms a round"),
        *("mean round, kB", "largest round, kB", "client's peak, MB", "workers' peaks, MB"),
    )
    for rows in SIZES:
        with warm_client() as client:
            X, y = synthetic(rows, *NOISY)
            before, own = client.run(restart_peak), restart_peak()
            with Meter().watching() as meter:
                start, model = time.perf_counter(), SVC().fit(X, y)
                taken = time.perf_counter() - start
            own, after = peak_megabytes() - own, client.run(peak_megabytes)
        print_row(
            *(f"{rows:,}", f"{X.nbytes / 2**20:.0f}", f"{len(model.support_):,}", f"{taken:.1f}"),
            *(len(meter.bytes), meter.added_ms),
            *(f"{size / 1024:.0f}" for size in (np.mean(meter.bytes), max(meter.bytes))),
            f"+{own:.0f}",
            ", ".join(f"+{after[worker] - before[worker]:.0f}" for worker in after),
        )


if __name__ == "__main__":
    parts = {"speed": speed, "growth": growth} | {name: partial(speed, (name,)) for name in SETS}
    for part in sys.argv[1:] or ["speed", "growth"]:
        parts[part]()
        print()
