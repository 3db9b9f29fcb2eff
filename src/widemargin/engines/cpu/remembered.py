"""Kernel rows that are made once and then read by every problem, for problems on the same rows."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.compiling import compiled
from widemargin.engines.cpu.embedded import CompressedTiles
from widemargin.engines.cpu.lanes import MOST_LANES, aligned
from widemargin.engines.cpu.panels import Panels
from widemargin.engines.cpu.sources import make_row, open_source
from widemargin.engines.cpu.tiles import Tiles
from widemargin.problem import DualProblem
from widemargin.threads import Workers

#: Keeping rows pays once this many problems each cover half of the data, as folds do.
FEWEST_PROBLEMS = 4
#: A whole row is read about this many times faster than it is made.
READING_GAIN = 4
UNMADE = -1


def remembering(tiles: Tiles, problems: Sequence[DualProblem], room: float) -> tuple[Tiles, float]:
    """Return the tiles to use for these problems, and how many of `room` bytes they may take."""
    if not (isinstance(tiles, CompressedTiles) and tiles.is_compiled):
        return tiles, 0
    n = len(tiles.squares)
    large = sum(len(one.rows) >= n / 2 * (1 + one.form.has_twins) for one in problems)
    size = (n + MOST_LANES) * (n + tiles.n_columns) * np.dtype(tiles.dtype).itemsize
    return (
        (RememberedTiles(tiles), size) if large >= FEWEST_PROBLEMS and size <= room else (tiles, 0)
    )


class RememberedTiles(CompressedTiles):
    """An entry is the same whichever thread made it, so the thread count changes no result."""

    def __init__(self, tiles: CompressedTiles) -> None:
        vars(self).update(vars(tiles))
        n = len(self.squares)
        self._width = -(-n // MOST_LANES) * MOST_LANES
        self._panels = self.source(self._width)
        _pack_all(self._panels, np.arange(n))
        # Memory that is never written is never taken.
        self._kept = aligned(n * self._width, self.dtype)
        self._start_of, self._filled = np.full(n, UNMADE), 0
        self._lock = threading.Lock()

    adder = Tiles.adder

    def add_products(
        self,
        queries: Any,
        targets: Ragged,
        movers: Ragged,
        coefficients: Floats,
        out: Floats,
        workers: Workers,
    ) -> None:
        if READING_GAIN * len(targets.items) < self._width * np.count_nonzero(
            np.diff(movers.offsets)
        ):
            return super().add_products(queries, targets, movers, coefficients, out, workers)
        workers.check()
        layout = self._kept, self._width, self._start_of
        with self._lock:
            self._filled = _make_rows(self._panels, movers.items, self._filled, *layout)
        _add_rows(targets, movers, coefficients, out, *layout)


@compiled
def _pack_all(panels: Panels, rows: Indices) -> None:
    open_source(panels, rows)


@compiled
def _make_rows(
    panels: Panels,
    rows: Indices,
    filled: int,
    kept: NDArray[Any],
    width: int,
    start_of: Indices,
) -> int:
    for i in range(len(rows)):
        if start_of[rows[i]] == UNMADE:
            make_row(panels, rows, width, i, kept, filled)
            start_of[rows[i]] = filled
            filled += width
    return filled


@compiled
def _add_rows(
    targets: Ragged,
    movers: Ragged,
    coefficients: Floats,
    out: Floats,
    kept: NDArray[Any],
    width: int,
    start_of: Indices,
) -> None:
    """Sum whole rows, two at a time, and then pick the targets: picking does not vectorise."""
    sums = np.empty(width)
    for k in range(len(targets.offsets) - 1):
        first, last = movers.offsets[k], movers.offsets[k + 1]
        if first == last:
            continue
        for t in range(width):
            sums[t] = 0
        for j in range(first, last, 2):
            other = min(j + 1, last - 1)
            at, other_at = (
                np.uint64(start_of[movers.items[j]]),
                np.uint64(start_of[movers.items[other]]),
            )
            weight, other_weight = coefficients[j], coefficients[other] * (other > j)
            for column in range(np.uint64(width)):
                sums[column] += weight * kept[at + column] + other_weight * kept[other_at + column]
        for t in range(targets.offsets[k], targets.offsets[k + 1]):
            out[t] += sums[np.uint64(targets.items[t])]
