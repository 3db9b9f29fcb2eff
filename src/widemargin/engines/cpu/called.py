"""Tiles from calling the kernel itself."""

from functools import cached_property
from typing import Self

import numpy as np

from widemargin.arrays import Data, Floats, Indices, count_rows, split_range, take_rows
from widemargin.engines.cpu.cutting import row_chunks
from widemargin.engines.cpu.tiles import Tiles
from widemargin.kernels import Function, Kernel
from widemargin.threads import Workers

#: A user's function runs on one thread and may be slow to start, so it gets more rows at once.
CALLED_ROWS = 4096
#: A called kernel gives its diagonal in squares of this side: a call can cost a millisecond.
DIAGONAL_ROWS = 128


class CalledTiles(Tiles):
    cost = 1000

    def __init__(self, kernel: Kernel, X: Data) -> None:
        self.kernel, self.X = kernel, X

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        rows = np.arange(count_rows(self.X))
        return np.concatenate(
            [self.gram(rows[part]).diagonal() for part in split_range(len(rows), DIAGONAL_ROWS)]
        )

    @cached_property
    def magnitudes(self) -> Floats:  # type: ignore[override]
        return np.abs(self.diagonal) ** 0.5

    def like(self, X: Data, workers: Workers) -> Self:
        return type(self)(self.kernel, X)

    def chunks(self, n_rows: int) -> list[slice]:
        is_users = isinstance(self.kernel, Function)
        return split_range(n_rows, CALLED_ROWS) if is_users else row_chunks(n_rows)

    def take(self, rows: Indices) -> Data:
        return take_rows(self.X, rows)

    def between(self, movers: Data, rows: Data) -> Floats:
        return self.kernel(rows, movers).T
