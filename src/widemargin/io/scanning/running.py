"""A loop runs as Python until the process has met enough text to pay for Numba.

So a small file waits neither for Numba to load nor, the first time ever, for it to compile.
"""

import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

#: Python gets through this many bytes in about a tenth of the time that Numba takes to load.
MOST_INTERPRETED = 1 << 17

_bytes_met = 0
_lock = threading.Lock()
_unregistered: list[Callable[..., Any]] = []


def step(function: Function) -> Function:
    """Mark a function that a loop calls, so that it is compiled with the loop."""
    _unregistered.append(function)
    return function


def runnable(loop: Callable[..., Any], n_bytes: int = 0) -> Callable[..., Any]:
    """The loop, compiled or not. `n_bytes` is the text that it adds to what has been met."""
    global _bytes_met
    with _lock:
        _bytes_met += n_bytes
        return _compile(loop) if _bytes_met > MOST_INTERPRETED else partial(_interpret, loop)


def _interpret(loop: Callable[..., Any], *arguments: Any) -> Any:
    return loop(*_as_views(arguments))


def _as_views(value: Any) -> Any:
    """The items of a memory view are Python's numbers, which are quicker and cannot overflow."""
    if isinstance(value, tuple):
        return tuple(map(_as_views, value))
    return value.data if isinstance(value, np.ndarray) else value


@cache
def _compile(loop: Callable[..., Any]) -> Callable[..., Any]:
    from numba.extending import register_jitable

    from widemargin.compiling import OPTIONS, compiled_lean

    # `fastmath` would simplify away the rounding errors that `decimals.py` measures.
    register = register_jitable(**OPTIONS | {"fastmath": False, "forceinline": True, "_nrt": False})
    while _unregistered:
        register(_unregistered.pop())
    return compiled_lean(loop)
