"""The card: which one, how much room it has, and getting arrays onto it."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
import triton
from numpy.typing import NDArray

#: With TRITON_INTERPRET=1 the same kernels run on the CPU, slowly, which is how they are tested.
INTERPRETED = triton.knobs.runtime.interpret
INTERPRETER_BYTES = 1 << 30
#: A tile takes at most this share of the free memory, and this many bytes: more gains nothing.
TILE_SHARE, TILE_BYTES = 1 / 16, 1 << 29
REMEDY = "Free the card's memory, use fewer rows or columns, or set device='cpu'."


def count_cards() -> int:
    return 1 if INTERPRETED else torch.cuda.device_count()


@cache
def _turn(device: torch.device) -> "threading.RLock":
    """Work is sized from the free memory, which two fits at once would both count on."""
    return threading.RLock()


class Card:
    def __init__(self, name: str) -> None:
        self.device = torch.device("cpu" if INTERPRETED else name)

    def free_bytes(self) -> int:
        if INTERPRETED:
            return INTERPRETER_BYTES
        idle = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + idle

    def tile_entries(self) -> int:
        """How many float64 numbers one temporary may hold."""
        return int(min(TILE_SHARE * self.free_bytes(), TILE_BYTES)) // 8

    def require(self, n_bytes: float) -> None:
        if n_bytes > (free := self.free_bytes()):
            raise MemoryError(
                f"This data needs {n_bytes / 2**30:.2f} GiB on the GPU, which has "
                f"{free / 2**30:.2f} GiB free. {REMEDY}"
            )

    def put(self, array: NDArray[Any]) -> torch.Tensor:
        """Copy an array to the card."""
        with warnings.catch_warnings():  # About a read-only array, which is only read.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            return torch.from_numpy(np.ascontiguousarray(array)).to(self.device, copy=True)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make this the card that Triton launches on, once no other thread is using it."""
        try:
            current = nullcontext() if INTERPRETED else torch.cuda.device(self.device)
            with _turn(self.device), current:
                yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(f"The GPU ran out of memory. {REMEDY}") from error
