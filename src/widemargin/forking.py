"""Python work on other cores, in forked copies of this process.

Threads cannot share Python's own work, and a new interpreter takes a second to load its libraries.
Forking is safe only for a program that knows its threads, so it is off until `allow` is called.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_is_allowed = False


def allow() -> None:
    global _is_allowed
    _is_allowed = sys.platform == "linux"  # macOS's own libraries do not survive a fork.


def is_allowed() -> bool:
    return _is_allowed


@contextmanager
def mapping(
    task: Callable[[Item], Result], items: Sequence[Item], copies: int
) -> Iterator[Iterator[Result]]:
    """Yield `map(task, items)`, on which this many copies start at once and end with the block.

    With no copies, or where forking is off, each result is computed here when it is asked for.
    """
    copies = min(copies, len(items))
    if not copies or not _is_allowed:
        yield map(task, items)
        return
    with ExitStack() as stack:
        pipes = [stack.enter_context(_copy(task, items[k::copies])) for k in range(copies)]
        yield (_receive(pipes[k % copies]) for k in range(len(items)))


@contextmanager
def aside(task: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Yield the function that returns `task()`, on which a copy works meanwhile."""
    with mapping(lambda _: task(), [None], copies=1) as results:
        yield partial(next, results)


@contextmanager
def _copy(task: Callable[[Item], Any], items: Sequence[Item]) -> Iterator[Connection]:
    reader, writer = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_work, args=(task, items, writer))
    with writer:
        process.start()
    try:
        yield reader
    finally:
        process.kill()
        reader.close()


def _work(task: Callable[[Item], Any], items: Sequence[Item], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its copies.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        for item in items:
            pipe.send((task(item), None))
    except Exception as error:
        error.add_note(traceback.format_exc())
        pipe.send((None, error))


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _receive(pipe: Connection) -> Any:
    try:
        result, error = pipe.recv()
    except EOFError:
        raise ChildProcessError("A worker process was ended, perhaps for lack of memory.") from None
    if error is not None:
        raise error
    return result
