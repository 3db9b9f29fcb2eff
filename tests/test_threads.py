"""Threads change no result, and the pool survives `fork` and other callers' threads."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

from tests.samples import build, outputs, sample
from widemargin.threads import Workers, count_threads


def fit_and_decide(name="SVC", n_columns=6, n_classes=2, n_jobs=2):
    X, y = sample(name, 4000, n_columns, n_classes)
    return outputs(build(name, n_jobs=n_jobs, cache_size=60).fit(X, y), X)


@pytest.mark.parametrize("n_columns", [6, 80])
@pytest.mark.parametrize(("name", "n_classes"), [("SVC", 2), ("SVC", 5), ("NuSVR", 0)])
def test_the_thread_count_changes_no_bit(name, n_classes, n_columns):
    one, two, five = (fit_and_decide(name, n_columns, n_classes, n) for n in (1, 2, 5))
    assert_array_equal(one, two)
    assert_array_equal(one, five)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_fit_works_after_fork():
    expected = fit_and_decide(n_classes=4)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_and_decide, ("SVC", 6, 4)).get(120), expected)


def test_fits_run_from_several_threads_and_restore_blas():
    cases = [("SVC", 6, 2), ("SVC", 80, 4), ("SVR", 6, 0), ("SVC", 6, 4)]
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda case: fit_and_decide(*case), cases))
    assert threadpool_info() == before
    for case, result in zip(cases, together, strict=True):
        assert_array_equal(result, fit_and_decide(*case))


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_a_joblib_worker_takes_no_more_than_its_share(backend, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    cores, tasks = joblib.cpu_count(), [joblib.delayed(count_threads)(None)] * 2
    assert count_threads(None) == count_threads(-1) == cores
    assert joblib.Parallel(1, backend)(tasks) == [cores, cores]
    assert max(joblib.Parallel(2, backend)(tasks)) <= max(cores // 2, 1)


def test_an_error_in_one_task_stops_the_others():
    workers, started, stopped = Workers(2), threading.Event(), threading.Event()

    def task(fails):
        if fails:
            started.wait(30)
            raise ZeroDivisionError
        started.set()
        try:
            for _ in range(3000):
                stopped.wait(0.01)
                workers.check()
        except BaseException:
            stopped.set()
            raise

    with pytest.raises(ZeroDivisionError):
        workers.distribute(task, [False, True])
    assert stopped.wait(30)
