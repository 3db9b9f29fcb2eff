"""Tiles for long rows of which a good share is zero, as pixels are. BLAS cannot skip zeros.

Rows are packed into panels and compressed movers stream past, as in `panels`, but a band of columns
at a time, so that the band stays in the first-level cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Indices
from widemargin.compiling import Unsigned, compiled_lean
from widemargin.engines.cpu.dense import DenseTiles
from widemargin.engines.cpu.lanes import aligned, filled, lane_count, load, padded, store, width
from widemargin.engines.cpu.links import link_run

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


class Outlet(NamedTuple):
    """Where entries go, from a column on: a mover's to its slot, or times weights to every row."""

    out: NDArray[Any]
    column: int
    slots: Indices
    weights: NDArray[Any]


class SkippingTiles(DenseTiles):
    """No whole tile is made where it is not needed: fresh memory costs a quarter of its entries."""

    def take(self, rows: Indices) -> Packed:  # type: ignore[override]
        dense, places = self._stored, rows
        if dense is None:
            dense, places = self.embedded(rows), np.arange(len(rows))
        lines = aligned(self.dtype, padded(len(rows)) * dense.shape[1])
        _transpose(dense, np.resize(places, padded(len(rows))), lines)
        return Packed(lines, len(rows))

    def take_movers(self, rows: Indices) -> Banded:  # type: ignore[override]
        dense = super().take_movers(rows)
        starts = np.empty((-(-dense.shape[1] // BAND), len(rows) + 1), np.int64)
        room = dense.size + 1
        banded = Banded(starts, np.empty(room, np.uint16), np.empty(room, self.dtype))
        _compress(dense, banded)
        return banded

    def between(self, movers: Banded, rows: Packed) -> NDArray[Any]:  # type: ignore[override]
        count, columns = movers.starts.shape[1] - 1, slice(0, rows.n_rows)
        tile = aligned(self.dtype, count, padded(rows.n_rows))
        self.write(movers, rows, tile, np.arange(count), columns)
        return tile[:, columns]

    def write(self, movers: Any, rows: Any, out: NDArray[Any], slots: Indices, at: slice) -> None:
        self._multiply(movers, rows, Outlet(out, at.start, slots, np.empty((0, 0), self.dtype)))

    def weigh(self, weights: NDArray[Any], movers: Banded, rows: Packed) -> NDArray[Any]:
        sums = np.zeros((len(weights), padded(rows.n_rows)), self.dtype)
        self._multiply(movers, rows, Outlet(sums, 0, np.arange(0), weights))
        return sums[:, : rows.n_rows]

    def _multiply(self, movers: Banded, rows: Packed, outlet: Outlet) -> None:
        room = aligned(self.dtype, TOGETHER * lane_count(self.dtype))
        _multiply(movers, rows, self.X.shape[1] + 2, *self._link, room, outlet)


@compiled_lean
def _transpose(dense: NDArray[Any], rows: Indices, lines: NDArray[Any]) -> None:
    """Four rows at a time, so that each line is visited a quarter as often."""
    lanes, n_columns = width(lines), dense.shape[1]
    for i in range(0, len(rows), 4):
        four = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        at = i // lanes * lanes * n_columns + i % lanes
        for column in range(n_columns):
            for k in range(4):
                lines[Unsigned(at + column * lanes + k)] = dense[
                    Unsigned(four[k]), Unsigned(column)
                ]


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
    rows: Packed,
    n_columns: int,
    link: int,
    degree: int,
    room: NDArray[Any],
    outlet: Outlet,
) -> None:
    (starts, places, values), (out, column, slots, weights) = movers, outlet
    lines, lanes, count = rows.lines, width(room), starts.shape[1] - 1
    for first in range(0, count, TOGETHER):
        some = min(TOGETHER, count - first)
        for panel in range(0, rows.n_rows, lanes):
            for j in range(some):
                store(room, j * lanes, filled(load(room, 0), 0.0))
            for band in range(len(starts)):
                at, ends = panel * n_columns + band * BAND * lanes, starts[band, first:]
                for j in range(some):
                    t = load(room, j * lanes)
                    for entry in range(Unsigned(ends[j]), Unsigned(ends[j + 1])):
                        t = t + load(lines, at + places[entry]) * values[entry]
                    store(room, j * lanes, t)
            link_run(room, 0, some * lanes, link, degree)
            for j in range(some if len(slots) else 0):
                store(out, slots[first + j] * out.shape[1] + column + panel, load(room, j * lanes))
            for output in range(len(weights)):
                t, at = filled(load(room, 0), 0.0), output * out.shape[1] + column + panel
                for j in range(some):
                    t = t + load(room, j * lanes) * weights[output, Unsigned(first + j)]
                store(out, at, t + load(out, at))
