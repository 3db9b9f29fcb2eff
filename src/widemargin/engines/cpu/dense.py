"""Tiles of dense rows, by BLAS."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Data, Floats, Indices, as_dense, read_only, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.embedded import CHUNK_ENTRIES, LINK_COST, EmbeddedTiles
from widemargin.engines.cpu.links import blank_tile, link_in_place
from widemargin.engines.embedding import Embedding
from widemargin.problem import SMALL
from widemargin.threads import Workers


class DenseTiles(EmbeddedTiles):
    """One BLAS product, then the link while the tile is in cache.

    A row is (x', shift, 1) and a mover is (z', 1, shift), so that the product needs no correction.
    """

    def __init__(self, embedding: Embedding, X: Data, workers: Workers) -> None:
        self.embedding, self.X, self.cost = embedding, X, X.shape[1] + LINK_COST
        self._stored: NDArray[Any] | None = None
        self._chunks = split_range(X.shape[0], 1 + CHUNK_ENTRIES // X.shape[1])
        self._workers = workers

    @cached_property
    def squares(self) -> Floats:  # type: ignore[override]
        if self.X.shape[0] <= SMALL:  # So few rows will all be taken at once.
            self._stored, squares = self._embed(slice(None))
            return squares
        return np.concatenate(self._workers.share(lambda rows: self._embed(rows)[1], self._chunks))

    def _in_float32(self, workers: Workers) -> Self:
        rounded = super()._in_float32(workers)
        stored = rounded._stored = np.empty((self.X.shape[0], self.X.shape[1] + 2), np.float32)

        parts = workers.share(lambda rows: self._embed(rows, stored[rows])[1], self._chunks)
        rounded.squares = np.concatenate(parts)
        return rounded

    def _embed(self, rows: Indices | slice, out: Any = None) -> tuple[NDArray[Any], Floats]:
        X = np.ascontiguousarray(as_dense(self.X[rows]))
        out, squares = np.empty((len(X), X.shape[1] + 2)) if out is None else out, np.empty(len(X))
        _move_and_scale(read_only(X), self.embedding.centre, self.embedding.factor, out, squares)
        with np.errstate(over="ignore"):
            out[:, -2], out[:, -1] = self.embedding.shifts(squares), 1
        return out, squares

    def embedded(self, rows: Indices) -> NDArray[Any]:
        return self._embed(rows)[0] if self._stored is None else self._stored.take(rows, axis=0)

    def take(self, rows: Indices) -> NDArray[Any]:
        return self.embedded(rows)

    def take_movers(self, rows: Indices) -> NDArray[Any]:
        movers = self.embedded(rows)
        movers[:, -1] = movers[:, -2]
        movers[:, -2] = 1
        return movers

    def gram(self, rows: Indices) -> NDArray[Any]:
        """One operand for both sides, so that BLAS computes half of the product."""
        is_all = self._stored is not None and np.array_equal(rows, np.arange(len(self._stored)))
        taken: Any = self._stored if is_all else self.embedded(rows)
        return self._linked(taken[:, :-2], taken[:, :-2], shifts=taken[:, -2])

    def between(self, movers: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        return self._linked(movers, rows)

    def _linked(self, movers: NDArray[Any], rows: NDArray[Any], shifts: Any = None) -> NDArray[Any]:
        tile, run = blank_tile(self.dtype, len(movers), len(rows))
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            np.matmul(movers, rows.T, out=tile)
            if shifts is not None:
                tile += shifts[:, None] + shifts
        link_in_place(run, *self._link)
        return tile


@compiled_lean
def _move_and_scale(
    X: Floats, centre: Floats, factor: float, out: NDArray[Any], squares: Floats
) -> None:
    for i in range(X.shape[0]):
        square = 0.0
        for column in range(X.shape[1]):
            value = (X[i, column] - centre[column]) * factor
            out[i, column] = value
            square += value * value
        squares[i] = square
