"""Objects that live on workers, and calls to them that end even if a worker does.

They are Dask's actors, whose calls do not wait for the scheduler to plan them as tasks do.
"""

import itertools
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

import cloudpickle
from distributed import Client, Future

from widemargin.engines.dask.client import (
    POLL_SECONDS,
    WorkerLost,
    check_workers,
    result_of,
    settle,
)
from widemargin.threads import single_threaded_blas

Result = TypeVar("Result")

#: A step that has cost this many workers is what kills them.
MOST_LOSSES = 4
#: `Client.as_current` changes Dask's global settings, which two threads must not do at once.
_ONE_CURRENT_CLIENT = threading.Lock()


class Servant:
    """The base of an object that lives on a worker."""

    def serve(self, request: bytes) -> bytes:
        # Arrays that Dask unpickles may be unaligned, and Numba would compile anew for those.
        method, arguments = pickle.loads(request)
        with single_threaded_blas:
            return pickle.dumps(method(self._owner(method), *arguments), pickle.HIGHEST_PROTOCOL)

    def _owner(self, method: Callable[..., Any]) -> Any:
        return self


class Actors:
    """Some servants, which are called together. Any call may raise `WorkerLost`."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._futures: list[Future] = []
        self._handles: list[Any] = []
        self._homes: set[str] = set()

    def ask(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        """Call a method on all of them at once."""
        return self._exchange([cloudpickle.dumps((method, arguments))] * len(self._handles))

    def ask_each(self, method: Callable[..., Result], *arguments: Sequence[Any]) -> list[Result]:
        """The same, where each argument lists a value for each of them."""
        return self._exchange(
            [cloudpickle.dumps((method, own)) for own in zip(*arguments, strict=True)]
        )

    def persevere(self, step: Callable[[], Result]) -> Result:
        """Take a step that can be taken again, and recover each time that it loses a worker."""
        for losses in range(MOST_LOSSES):
            with suppress(WorkerLost):
                if losses:
                    time.sleep(POLL_SECONDS)  # The scheduler may not have heard of it yet.
                    self._recover()
                return step()
        raise RuntimeError(
            f"The fit lost a worker {MOST_LOSSES} times in one step, most likely for want of "
            "memory. Add workers, raise their memory limit, or lower cache_size."
        )

    def close(self) -> None:
        """Free the workers' memory, even while a traceback still refers to this object."""
        if self._futures and self.client.status == "running":
            self.client.cancel(self._futures)
        self._futures, self._handles = [], []

    def _recover(self) -> None:
        raise NotImplementedError

    def _adopt(self, futures: list[Future], needed: Sequence[str] = ()) -> None:
        """Wait for these actors, which cannot be made without the needed workers."""
        self._futures = futures
        settle(self.client, futures, needed)
        # An actor's handle binds itself to whichever client is current when it is first used.
        with _ONE_CURRENT_CLIENT, self.client.as_current():
            self._handles = [result_of(self.client, future, needed) for future in futures]
            self._servers()
        self._homes = set(itertools.chain(*self.client.who_has(futures).values()))

    def _exchange(self, requests: list[bytes]) -> list[Any]:
        self._check_futures()
        calls = [serve(sent) for serve, sent in zip(self._servers(), requests, strict=True)]
        return [pickle.loads(self._await(call)) for call in calls]

    def _servers(self) -> list[Callable[[bytes], Any]]:
        try:
            return [handle.serve for handle in self._handles]
        except RuntimeError as error:  # This is how an actor says that it has just been lost.
            raise WorkerLost from error

    def _await(self, call: Any) -> bytes:
        while True:
            try:
                return call.result(POLL_SECONDS)
            except TimeoutError:  # A call to a dead worker may never end.
                if call.done():
                    return call.result()
                self._check_futures()
                check_workers(self.client, self._homes)
            except (OSError, CancelledError) as error:
                raise WorkerLost from error

    def _check_futures(self) -> None:
        if not self._handles or any(future.status != "finished" for future in self._futures):
            raise WorkerLost
