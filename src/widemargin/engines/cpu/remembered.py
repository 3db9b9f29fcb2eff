"""Kernel rows that are made once and then read by every problem, for problems on the same rows."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.compiling import ZERO, compiled
from widemargin.engines.cpu.compressed import CompressedTiles
from widemargin.engines.cpu.lanes import aligned, padded
from widemargin.engines.cpu.panels import Panels
from widemargin.engines.cpu.sheet import add_rows
from widemargin.engines.cpu.sources import compute_rows, open_source
from widemargin.engines.cpu.tiles import Tiles
from widemargin.problem import DualProblem
from widemargin.threads import Workers

#: Keeping rows pays once this many problems each cover half of the data, as folds do.
FEWEST_PROBLEMS = 4
#: A whole row is read about this many times faster than it is made.
READING_GAIN = 4
#: Rows that pass each panel together. They are still in cache for the link.
AT_ONCE = 8
UNMADE = -1


def remembering(tiles: Tiles, problems: Sequence[DualProblem], room: float) -> tuple[Tiles, float]:
    """Return the tiles to use for these problems, and how many of `room` bytes they may take."""
    if not (isinstance(tiles, CompressedTiles) and tiles.is_compiled):
        return tiles, 0
    n = len(tiles.squares)
    large = sum(len(one.rows) >= n / 2 * (1 + one.form.has_twins) for one in problems)
    size = padded(n) * (n + tiles.n_columns) * np.dtype(tiles.dtype).itemsize
    return (
        (RememberedTiles(tiles), size) if large >= FEWEST_PROBLEMS and size <= room else (tiles, 0)
    )


class RememberedTiles(CompressedTiles):
    """An entry is the same whichever thread made it, so the thread count changes no result."""

    def __init__(self, tiles: CompressedTiles) -> None:
        vars(self).update(vars(tiles))
        n = len(self.squares)
        self._width = padded(n)
        self._panels = self.source(self._width)
        _pack_all(self._panels, np.arange(n))
        # Memory that is never written is never taken.
        self._kept = aligned(self.dtype, n, self._width)
        self._slot_of, self._filled = np.full(n, UNMADE), 0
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
        with self._lock:
            layout = self._kept, self._slot_of
            self._filled = _make_rows(self._panels, movers.items, self._filled, *layout)
        slots = movers._replace(items=self._slot_of[movers.items])
        _add_lists(self._kept, targets, slots, coefficients, out)


@compiled
def _pack_all(panels: Panels, rows: Indices) -> None:
    open_source(panels, rows)


@compiled
def _make_rows(
    panels: Panels, rows: Indices, filled: int, kept: NDArray[Any], slot_of: Indices
) -> int:
    new, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        if slot_of[row] == UNMADE:
            new[count], slot_of[row], count = row, filled + count, count + 1
    for first in range(0, count, AT_ONCE):
        some, width = new[first : min(first + AT_ONCE, count)], kept.shape[1]
        compute_rows(panels, some, width, kept, (filled + first) * width)
    return filled + count


@compiled
def _add_lists(
    kept: NDArray[Any], targets: Ragged, slots: Ragged, coefficients: Floats, out: Floats
) -> None:
    """Sum whole rows, and then pick the targets: picking does not vectorise."""
    for k in range(len(targets.offsets) - 1):
        some = slice(slots.offsets[k], slots.offsets[k + 1])
        if some.start < some.stop:
            sums = np.zeros(kept.shape[1])
            add_rows(kept, slots.items[some], coefficients[some], sums, ZERO, len(sums))
            for t in range(targets.offsets[k], targets.offsets[k + 1]):
                out[t] += sums[np.uint64(targets.items[t])]
