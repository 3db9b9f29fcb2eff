"""A pause in Python's search for garbage cycles, for work that makes many objects and no garbage.

The searches would be a tenth of the time of loading libraries, and of compiling.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """Pauses may nest. A collector that was off stays off."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
