"""Tiles of kernel values that are all at hand."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.cutting import share_range
from widemargin.engines.cpu.rows import GramRows
from widemargin.engines.cpu.sources import Source
from widemargin.engines.cpu.tiles import Tiles
from widemargin.threads import Workers


class GramTiles(Tiles):
    """`matrix[j, i]` is K(row i, mover j)."""

    cost = 16
    is_compiled = True

    def __init__(self, matrix: NDArray[Any], magnitudes: Floats | None = None) -> None:
        self.matrix, self.dtype = matrix, matrix.dtype.type
        self.diagonal = matrix.diagonal().astype(np.float64)
        self.magnitudes = np.abs(self.diagonal) ** 0.5 if magnitudes is None else magnitudes

    def fast(self, workers: Workers) -> "GramTiles":
        # A kernel is symmetric, so a mover's values can be read along whichever way is adjacent.
        return self if self.matrix.flags.c_contiguous else GramTiles(self.matrix.T)

    def source(self, n_packed: int) -> Source:
        return GramRows.of(self.matrix)

    def take(self, rows: Indices) -> Indices:
        return rows

    def between(self, movers: Indices, rows: Indices) -> Floats:
        return self.matrix[np.ix_(movers, rows)]

    def add_products(
        self,
        queries: Self,
        targets: Ragged,
        movers: Ragged,
        coefficients: Floats,
        out: Floats,
        workers: Workers,
    ) -> None:
        def add(begin: int, end: int) -> None:
            add_stored_products(self.matrix, targets, begin, end, movers, coefficients, out)

        entries = len(out) * len(coefficients) / (len(targets.offsets) - 1)
        share_range(add, len(out), self.cost * entries, workers)


@compiled_lean
def add_stored_products(
    matrix: NDArray[Any],
    targets: Ragged,
    begin: int,
    end: int,
    movers: Ragged,
    coefficients: Floats,
    out: Floats,
) -> None:
    """out[t] += Σⱼ coefficientⱼ matrix[mover j, target t] within each list, for begin ≤ t < end."""
    for k in range(len(targets.offsets) - 1):
        first, last = max(begin, targets.offsets[k]), min(end, targets.offsets[k + 1])
        for j in range(movers.offsets[k], movers.offsets[k + 1]):
            mover, coefficient = np.uint64(movers.items[j]), coefficients[j]
            for t in range(np.uint64(first), np.uint64(last)):
                out[t] += coefficient * matrix[mover, np.uint64(targets.items[t])]
