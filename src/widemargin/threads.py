"""Our thread pool, and BLAS held to one thread while it runs.

Threads that sleep when idle lose little on a busy machine; `prange` and threaded BLAS spin.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before the libraries are listed.
from joblib.parallel import get_active_backend
from threadpoolctl import LibController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

#: An endless wait would not notice Ctrl-C on Windows, nor a notebook's interrupt there.
POLL_SECONDS = 0.1


def count_threads(n_jobs: int | None) -> int:
    """Turn `n_jobs` into a number of threads; -1 is every core, -2 all but one."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    # joblib tells each of its worker processes its share through this variable.
    share = int(os.environ.get("NUMBA_NUM_THREADS", 0))
    in_worker = get_active_backend()[0].nesting_level
    cores = share or (1 if in_worker else _count_cores())
    return max(1, cores + 1 + (n_jobs or -1))


class Workers:
    """The threads of one fit or prediction. An error in one stops the others at their next task."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._unfinished = 1
        self._cancelled = False

    @cached_property
    def count(self) -> int:
        return count_threads(self._n_jobs)

    @property
    def available(self) -> int:
        """How many threads `share` can expect, the caller's included."""
        return max(1, self.count - self._unfinished + 1)

    def check(self) -> None:
        if self._cancelled:
            raise CancelledError

    def distribute(
        self, task: Callable[[Item], Result], items: Sequence[Item], at_once: int | None = None
    ) -> list[Result]:
        """Run long tasks, one a thread. Threads with no task left help the others' `share`."""
        if len(items) == 1 or self.count == 1 or at_once == 1:
            return [task(item) for item in items]
        drain, results = self._queue(task, items)
        threads = min(self.count, len(items), at_once or self.count)
        self._unfinished = threads

        def drain_and_leave() -> None:
            drain()
            self._unfinished -= 1

        with self._cancel_on_error():
            futures = {_pool(self.count).submit(drain_and_leave) for _ in range(threads)}
            while futures:
                done, futures = wait(futures, POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        self._unfinished = 1
        return results

    def share(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Run short tasks in this thread, helped by any that are idle."""
        if len(items) == 1:
            self.check()
            return [task(items[0])]
        drain, results = self._queue(task, items)
        helpers = min(self.available, len(items)) - 1
        with self._cancel_on_error():
            futures = [_pool(self.count).submit(drain) for _ in range(helpers)]
            drain()
            for future in futures:
                if not future.cancel():
                    future.result()
        return results

    def _queue(
        self, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> tuple[Callable[[], None], list[Result]]:
        results: list[Any] = [None] * len(items)
        positions = iter(range(len(items)))

        def drain() -> None:
            for position in positions:
                self.check()
                results[position] = task(items[position])

        return drain, results

    @contextmanager
    def _cancel_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._cancelled = True
            raise


class _SingleThreadedBlas:
    """BLAS's thread count belongs to the process: the first user sets it, the last restores it."""

    def __init__(self) -> None:
        self.forget_users()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._counts = [library.get_num_threads() for library in _blas_libraries()]
                self._set([1] * len(self._counts))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._set(self._counts)
                _release_blas()

    def forget_users(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(_blas_libraries(), counts, strict=True):
            library.set_num_threads(count)
            if library.get_num_threads() != count:
                _release_blas()
                library.set_num_threads(count)


def _release_blas() -> None:
    """From 3.8, threadpoolctl lets only one thread set OpenBLAS's count, until it is released.

    Fits in other threads would get threaded BLAS, which rounds differently.
    """
    for library in _blas_libraries():
        if hasattr(library, "clear_controlling_thread"):
            return library.clear_controlling_thread(force=True)  # It is one for all of them.


single_threaded_blas = _SingleThreadedBlas()


@cache
def _blas_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


#: It reads the control groups' files, which would be much of a small fit's time.
_count_cores = cache(joblib.cpu_count)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="widemargin")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_count_cores.cache_clear)
    os.register_at_fork(after_in_child=single_threaded_blas.forget_users)
