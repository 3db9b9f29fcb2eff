"""Tiles for the Laplacian kernel on dense rows, whose distance is no inner product."""

import copy
import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Data, Floats, Indices, as_dense
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.links import EXP2, blank_tile, link_in_place
from widemargin.engines.cpu.tiles import Tiles
from widemargin.engines.embedding import sample_stride, suits_float32
from widemargin.threads import Workers

#: Columns that one pass over a tile's line adds. Rows are padded with zeros to a multiple of it.
PASS = 4
#: Rows that every mover meets before the next ones: their columns stay in cache.
STRIP = 256


class ManhattanTiles(Tiles):
    """Rows are centred and scaled so that K(x, z) = 2^−‖x' − z'‖₁."""

    def __init__(self, gamma: float, X: Data, centre: Floats | None = None) -> None:
        n, d = X.shape
        self._gamma, self.cost, self.diagonal = gamma, 2 * d, np.ones(n)
        self._centre = np.median(X[:: sample_stride(n, d)], axis=0) if centre is None else centre
        self._rows: NDArray[Any] = np.zeros((n, d + -d % PASS))
        np.subtract(as_dense(X), self._centre, out=self._rows[:, :d])
        self._rows *= gamma * math.log2(math.e)
        self.magnitudes = np.sqrt(1 + np.abs(self._rows).sum(axis=1))

    def fast(self, workers: Workers) -> Tiles:
        return self._rounded(np.float32) if suits_float32(self.magnitudes) else self

    def like(self, X: Data, workers: Workers) -> Self:
        return type(self)(self._gamma, X, self._centre)._rounded(self.dtype)

    def _rounded(self, dtype: type[np.floating]) -> Self:
        rounded = copy.copy(self)
        rounded.dtype, rounded._rows = dtype, self._rows.astype(dtype, copy=False)
        return rounded

    def take(self, rows: Indices) -> NDArray[Any]:
        return self.take_movers(rows).T.copy()

    def take_movers(self, rows: Indices) -> NDArray[Any]:
        return self._rows.take(rows, axis=0)

    def between(self, movers: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        tile, run = blank_tile(self.dtype, len(movers), rows.shape[1])
        tile[:] = 0
        _subtract_distances(movers, rows, tile)
        link_in_place(run, EXP2, 1)
        return tile


@compiled_lean
def _subtract_distances(movers: NDArray[Any], columns: NDArray[Any], out: NDArray[Any]) -> None:
    for start in range(0, out.shape[1], STRIP):
        for j in range(len(movers)):
            for c in range(0, len(columns), PASS):
                z = movers[j, c], movers[j, c + 1], movers[j, c + 2], movers[j, c + 3]
                for i in range(np.uint64(start), np.uint64(min(start + STRIP, out.shape[1]))):
                    front = abs(columns[c, i] - z[0]) + abs(columns[c + 1, i] - z[1])
                    back = abs(columns[c + 2, i] - z[2]) + abs(columns[c + 3, i] - z[3])
                    out[j, i] -= front + back
