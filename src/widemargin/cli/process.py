"""Start and end a command's process quickly: loading libraries takes longer than most fits."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from widemargin import collector, forking
from widemargin.cli import terminal
from widemargin.io.atomic import discard_drafts

Result = TypeVar("Result")

#: New objects between two searches for cycles. Python's 700 slows the loading of Numba's parts.
OBJECTS_A_COLLECTION = 20_000

_is_ours = False
_status: int | None = None


class Deferred(ModuleType):
    """Holds a module's place, and imports it when something first asks for one of its names."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks every module for it.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def take_over() -> None:
    """Settle what only the owner of a process may."""
    global _is_ours
    _is_ours = True
    forking.allow()
    atexit.register(_skip_teardown)  # The first to be registered is the last to run.
    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    gc.set_threshold(OBJECTS_A_COLLECTION)
    # Fits hold BLAS to one thread, and its idle threads would spin on the other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # scikit-learn imports this as it loads, which doubles its time, and uses it only later.
    sys.modules.setdefault("scipy.stats", Deferred("scipy.stats"))


def _stop(number: int, _: object) -> NoReturn:
    """An exception would wait for the threads, and imports or the compiler may swallow it."""
    discard_drafts()
    terminal.show_cursor()
    os._exit(128 + number)


@contextmanager
def importing() -> Iterator[None]:
    """What is loaded in this block lives to the end, so it is never searched for cycles."""
    with collector.paused():
        yield
        if _is_ours:
            gc.freeze()


def import_scikit_learn_alone() -> None:
    """It would load pandas, for a quarter of the time of LIBSVM's programs, which use none of it.

    None in `sys.modules` makes an import fail, and scikit-learn then does without.
    """
    if _is_ours and "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            with importing():
                import_module("sklearn")
        finally:
            del sys.modules["pandas"]


def while_loading(task: Callable[[], Result], module: str) -> Result:
    """Return `task()`. Meanwhile, on another core, import a module."""
    with forking.aside(task) as result:
        if forking.is_allowed():
            with importing():
                import_module(module)
        return result()


def leave(status: int | str) -> NoReturn:
    """Like `sys.exit`, but the libraries are not taken apart once their exit functions have run."""
    global _status
    if isinstance(status, str):
        terminal.say(status, sys.stderr)
    _status = 1 if isinstance(status, str) else status
    sys.exit(_status)


def _skip_teardown() -> None:
    if _status is not None:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(_status)
