"""Tiles for long rows of which a good share is zero, as pixels are. BLAS cannot skip zeros.

Rows are packed into panels and compressed movers stream past, as in `panels`, but a band of columns
at a time, so that the band stays in the first-level cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Indices
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.dense import DenseTiles
from widemargin.engines.cpu.lanes import aligned, filled, lane_count, load, store, width
from widemargin.engines.cpu.links import link_run
from widemargin.engines.cpu.panels import Unsigned

#: Columns in a band, and the movers that pass it together, whose sums share that cache.
BAND, TOGETHER = 96, 128


class Packed(NamedTuple):
    lines: NDArray[Any]
    n_rows: int


class Banded(NamedTuple):
    """Mover j's non-zeros in band b are entries starts[b, j] to starts[b, j + 1]."""

    starts: Indices
    #: Where the entry's line starts within its band.
    places: NDArray[np.uint16]
    values: NDArray[Any]


class SkippingTiles(DenseTiles):
    def take(self, rows: Indices) -> Packed:  # type: ignore[override]
        dense, lanes = self.embedded(rows), lane_count(self.dtype)
        lines = aligned(-(-len(rows) // lanes) * lanes * dense.shape[1], self.dtype)
        _transpose(dense, lines)
        return Packed(lines, len(rows))

    def take_movers(self, rows: Indices) -> Banded:  # type: ignore[override]
        dense = super().take_movers(rows)
        starts = np.empty((-(-dense.shape[1] // BAND), len(rows) + 1), np.int64)
        room = dense.size + 1
        banded = Banded(starts, np.empty(room, np.uint16), np.empty(room, self.dtype))
        _compress(dense, banded)
        return banded

    def between(self, movers: Banded, rows: Packed) -> NDArray[Any]:  # type: ignore[override]
        lanes, count = lane_count(self.dtype), movers.starts.shape[1] - 1
        size = -(-rows.n_rows // lanes) * lanes
        tile = aligned(count * size, self.dtype)[: count * size].reshape(count, size)
        sums = aligned(TOGETHER * lanes, self.dtype)
        _multiply(movers, rows.lines, self.X.shape[1] + 2, *self._link, sums, tile)
        return tile[:, : rows.n_rows]


@compiled_lean
def _transpose(dense: NDArray[Any], lines: NDArray[Any]) -> None:
    lanes, (n_rows, n_columns) = width(lines), dense.shape
    for first in range(0, n_rows, lanes):
        for band in range(0, n_columns, BAND):
            for lane in range(lanes):
                row, at = Unsigned(min(first + lane, n_rows - 1)), first * n_columns + lane
                for column in range(band, min(band + BAND, n_columns)):
                    lines[Unsigned(at + column * lanes)] = dense[row, Unsigned(column)]


@compiled_lean
def _compress(dense: NDArray[Any], out: Banded) -> None:
    lanes, entry = width(dense), Unsigned(0)
    for band in range(len(out.starts)):
        for j in range(len(dense)):
            out.starts[band, j] = entry
            for line in range(min(BAND, dense.shape[1] - band * BAND)):
                value = dense[j, Unsigned(band * BAND + line)]
                out.places[entry], out.values[entry] = line * lanes, value
                entry += Unsigned(value != 0)  # A branch on the data would be mispredicted.
        out.starts[band, len(dense)] = entry


@compiled_lean
def _multiply(
    movers: Banded,
    lines: NDArray[Any],
    n_columns: int,
    link: int,
    degree: int,
    sums: NDArray[Any],
    tile: NDArray[Any],
) -> None:
    (starts, places, values), lanes, (count, size) = movers, width(lines), tile.shape
    for first in range(0, count, TOGETHER):
        some = min(TOGETHER, count - first)
        for panel in range(0, size, lanes):
            for j in range(some):
                store(sums, j * lanes, filled(load(sums, 0), 0.0))
            for band in range(len(starts)):
                at, ends = panel * n_columns + band * BAND * lanes, starts[band, first:]
                for j in range(some):
                    t = load(sums, j * lanes)
                    for entry in range(Unsigned(ends[j]), Unsigned(ends[j + 1])):
                        t = t + load(lines, at + places[entry]) * values[entry]
                    store(sums, j * lanes, t)
            link_run(sums, 0, some * lanes, link, degree)
            for j in range(some):
                store(tile, (first + j) * size + panel, load(sums, j * lanes))
