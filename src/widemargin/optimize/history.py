"""The record of a run, in bounded memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.optimize.objective import Point
from widemargin.optimize.vectors import Vector

# More entries than a figure has pixels; together the two limits hold the points to 8 MB.
MAX_ENTRIES = 10_000
MAX_VARIABLES = 100


@dataclass(frozen=True, eq=False)
class History:
    """One entry for the start and one for each iteration.

    A run of more than 10,000 iterations is thinned evenly, and keeps its first and last entry.
    `x` has a row for each entry, and is None for more than 100 variables. `sign` is −1 if the
    run was to maximise.
    """

    iteration: NDArray[np.int64]
    nfev: NDArray[np.int64]
    fun: Vector
    gradient_norm: Vector
    x: Vector | None
    sign: float = 1.0

    def __len__(self) -> int:
        return len(self.iteration)


class Recorder:
    """Keeps every `stride`-th entry, and doubles the stride whenever it is full."""

    def __init__(self, size: int) -> None:
        self._keeps_points = size <= MAX_VARIABLES
        self._stride = 1
        self._entries: list[tuple[int, int, float, float, Vector | None]] = []

    def add(self, iteration: int, nfev: int, point: Point) -> None:
        entries = self._entries
        if entries and entries[-1][0] % self._stride:
            entries.pop()  # It stayed only because it was the newest.
        if len(entries) == MAX_ENTRIES:
            del entries[1::2]
            self._stride *= 2
        x = point.x if self._keeps_points else None
        entries.append((iteration, nfev, point.value, point.steepness, x))

    def history(self, sign: float) -> History:
        iteration, nfev, value, steepness, x = map(np.array, zip(*self._entries, strict=True))
        points = x if self._keeps_points else None
        return History(iteration, nfev, sign * value, steepness, points, sign)
