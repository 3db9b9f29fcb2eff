"""Workers that die, Ctrl-C, and input that cannot be fitted."""

import os
import signal
import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
from dask import delayed

from tests.engines.dask.conftest import PATIENCE, wait_until
from tests.oracle import assert_true_certificate
from tests.samples import sample
from widemargin import SVC, kernels
from widemargin.engines.dask.chunks import RowsLostError
from widemargin.solvers.recording import Recorder


@pytest.fixture
def in_round(monkeypatch):
    """Have something happen once, when a descent has finished its second round."""

    def arrange(event):
        events, note_gap, first = [event], Recorder.note_gap, threading.Lock()

        def note(self, rounds):
            note_gap(self, rounds)
            if rounds == 2 and events and first.acquire(blocking=False):  # Jobs have threads.
                events.pop()()

        monkeypatch.setattr(Recorder, "note_gap", note)
        return events

    return arrange


def kill(pid):
    """Its nanny starts another."""
    os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def kill_a_worker(client):
    pid = min(client.run(os.getpid).values())
    return lambda: kill(pid)


def assert_workers_empty(client):
    wait_until(lambda: not any(client.has_what().values()))


@pytest.fixture
def ctrl_c():
    """A process that a shell starts in the background ignores the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_fit_outlives_a_worker(client, in_round, n_classes):
    X, y = sample("SVC", 5000, n_classes=n_classes)
    pending = in_round(kill_a_worker(client))
    model = SVC(C=10).fit(da.from_array(X, chunks=(1000, 6)), y)
    assert not pending
    assert_true_certificate(model, X, y)
    duals = [[one.dual for one in m.certificate_.problems] for m in (model, SVC(C=10).fit(X, y))]
    np.testing.assert_allclose(*duals, rtol=model.tol)
    assert_workers_empty(client)


def test_rows_that_were_only_on_the_dead_worker_are_an_error(client, in_round):
    X, y = sample("SVC", 4000)
    pids = client.run(os.getpid)
    halves = [
        client.scatter(half, workers=[address])
        for half, address in zip(np.split(X, 2), pids, strict=True)
    ]
    parts = [da.from_delayed(half, (2000, X.shape[1]), float) for half in halves]
    # Dask may have copied the rows to the other worker by then.
    in_round(lambda: [kill(pids[home]) for home in client.who_has(halves)[halves[0].key]])
    model = SVC()
    with pytest.raises(RowsLostError, match="cannot be recomputed"):
        model.fit(da.concatenate(parts), y)
    assert not hasattr(model, "support_")


@pytest.mark.parametrize("n_classes", [2, 5])
def test_rows_that_come_out_different_are_an_error(client, in_round, n_classes):
    unseeded = delayed(lambda: np.random.default_rng().normal(size=(4000, 6)))
    in_round(kill_a_worker(client))
    with pytest.raises(RowsLostError, match="came out different"):
        SVC(C=10).fit(da.from_delayed(unseeded(), (4000, 6), float), np.arange(4000) % n_classes)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_ctrl_c_frees_the_workers_and_keeps_an_earlier_fit(client, in_round, ctrl_c, n_classes):
    X, y = sample("SVC", 4000, n_classes=n_classes)
    model = SVC(C=10).fit(X[:100], y[:100])
    in_round(ctrl_c)
    with pytest.raises(KeyboardInterrupt) as held_as_a_notebook_would:
        model.fit(da.from_array(X, chunks=(1000, 6)), y)
    assert_workers_empty(client)
    assert held_as_a_notebook_would.traceback
    assert model.shape_fit_ == (100, 6)


ROWS = np.random.default_rng(0).normal(size=(800, 3))
LABELS = np.arange(800) % 2


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({"kernel": "precomputed"}, ROWS, LABELS, "precomputed.*Dask"),
        ({"kernel": kernels.Spectrum()}, ROWS, LABELS, "strings.*Dask"),
        ({"device": "cuda"}, ROWS, LABELS, "cuda.*Dask"),
        ({}, np.where(ROWS > 3, np.nan, ROWS), LABELS, "NaN"),
        ({}, ROWS * 1e160, LABELS, "large values"),
        ({}, np.full((800, 3), "a"), LABELS, "string"),
        ({}, ROWS[:, 0], LABELS, "rows and columns"),
        ({}, ROWS[:0], LABELS[:0], "no rows"),
        ({}, ROWS, LABELS[1:], "inconsistent numbers"),
        ({}, ROWS, LABELS * 0, "1 class"),
        ({}, ROWS, None, "requires y"),
    ],
)
def test_bad_input_is_named_and_frees_the_workers(client, parameters, X, y, message):
    with pytest.raises(ValueError, match=message) as error:
        SVC(**parameters).fit(da.from_array(X, chunks=300), y)
    assert_workers_empty(client)
    assert error.traceback


UNGUARDED_SCRIPT = """
import sys, numpy as np, widemargin
X = np.random.default_rng(0).normal(size=(1000, 6))
local = widemargin.SVC().fit(X, X[:, 0] > 0)
local.predict(X)
assert not {"dask", "distributed"} & set(sys.modules)

import dask.array as da, psutil
def listening():
    return {c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"}
seen = set()
class Watched(widemargin.SVC):
    def _finish(self, training):
        seen.update(listening())
model = Watched().fit(da.from_array(X, chunks=300), X[:, 0] > 0)
assert abs(model.certificate_.dual / local.certificate_.dual - 1) < model.tol
assert seen == {"127.0.0.1"} and not listening(), (seen, listening())
"""


def test_dask_loads_only_for_dask_input_which_gets_a_cluster_on_the_loopback_address():
    subprocess.run([sys.executable, "-c", UNGUARDED_SCRIPT], check=True, timeout=PATIENCE)
