"""The one place that says how Numba compiles this package."""

import hashlib
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

from widemargin import collector
from widemargin.shortcuts import LeanCache, QuickCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parent
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Without "nnan" and "ninf", so that an overflow stays visible.
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
    "pipeline_class": QuickCompiler,
}
#: With no array expressions to fuse, a function is spared the search for them.
LOOPS_ONLY = {"no_rewrites": True}
#: An unsigned index spares Numba's test for a negative one.
Unsigned = np.uint64
#: Numba compiles a callee once more for each literal that it is passed, but not for these.
ZERO: Any = np.int64(0)
ONE: Any = np.int64(1)


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk where something is writable."""
    return _cached(function, OPTIONS, FunctionCache)


def compiled_lean(function: Function) -> Function:
    """Like `compiled`, for a function that allocates nothing and returns no array.

    Without reference counts it compiles in half the time, and its loops hold no atomic updates.
    """
    return _cached(function, OPTIONS | LOOPS_ONLY | {"_nrt": False}, LeanCache)


def _cached(function: Function, options: dict[str, Any], store: type[FunctionCache]) -> Function:
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Numba found no folder that it may write to.
        dispatcher._cache = store(function)
    return dispatcher


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls, which spares it a Python wrapper."""
    return numba.njit(no_cpython_wrapper=True, **OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Like `inner`, for a function that must melt into its caller's loop."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS | LOOPS_ONLY)(function)


class _CollectorPause(event.Listener):
    """No garbage is searched for while one of our functions compiles."""

    def __init__(self) -> None:
        self._pauses: list[ExitStack] = []  # Compilations nest, and Numba runs one at a time.

    def on_start(self, started: event.Event) -> None:
        self._pauses.append(pause := ExitStack())
        if (started.data["dispatcher"].py_func.__module__ or "").startswith("widemargin."):
            pause.enter_context(collector.paused())

    def on_end(self, ended: event.Event) -> None:
        if self._pauses:  # This module may have been imported in the middle of one.
            self._pauses.pop().close()


event.register("numba:compile", _CollectorPause())


@cache
def wake() -> None:
    """Have Numba load its parts now, as it otherwise does in the first call that allocates."""
    compiled(lambda: None)()


@cache
def _digest(path: Path) -> str:
    """Numba's cache misses a change to a callee in another file, so the name has to show it."""
    return hashlib.sha256(b"".join(_read(one) for one in _with_imports(path))).hexdigest()[:8]


def _with_imports(path: Path) -> list[Path]:
    """A file and all of ours that it imports, directly or not. A folder stands for its files."""
    found: set[Path] = set()
    latest = {path, Path(__file__)}
    while latest:
        found |= latest
        latest = set().union(*map(_imported_by, latest)) - found
    return sorted(found, key=str)


@cache
def _imported_by(source: Path) -> list[Path]:
    names = re.findall(rb"^from widemargin\.([\w.]+) import", _read(source), re.MULTILINE)
    homes = [PACKAGE.joinpath(*name.decode().split(".")) for name in names]
    return [one for home in homes for one in sorted(home.glob("*.py")) or [home.with_suffix(".py")]]


_read = cache(Path.read_bytes)
