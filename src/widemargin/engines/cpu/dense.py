"""Tiles of dense rows, by BLAS."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, as_dense, read_only, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.embedded import CHUNK_ENTRIES, LINK_COST, EmbeddedTiles
from widemargin.engines.cpu.lanes import aligned, load, padded, store, width
from widemargin.engines.cpu.links import blank_tile, link_in_place, link_run
from widemargin.engines.cpu.mutual import FEWEST_MUTUAL, mutual_sums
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
        self._workers = workers

    @cached_property
    def squares(self) -> Floats:  # type: ignore[override]
        if (n := self.X.shape[0]) > SMALL:
            return self._embed_all(np.empty((0, 0)))
        self._stored = np.empty((n, self.X.shape[1] + 2))  # So few rows will all be taken at once.
        return self._embed(np.arange(n), self._stored)

    def _in_float32(self, workers: Workers) -> Self:
        rounded = super()._in_float32(workers)
        rounded._stored = np.empty((self.X.shape[0], self.X.shape[1] + 2), np.float32)
        rounded.squares = self._embed_all(rounded._stored)
        return rounded

    def _embed_all(self, out: NDArray[Any]) -> Floats:
        def embed(rows: slice) -> Floats:
            return self._embed(np.arange(rows.start, rows.stop), out[rows])

        chunks = split_range(self.X.shape[0], 1 + CHUNK_ENTRIES // self.X.shape[1])
        return np.concatenate(self._workers.share(embed, chunks))

    def _embed(self, rows: Indices, out: NDArray[Any]) -> Floats:
        """Return the rows' squares, and write the rows to `out` unless that is empty."""
        X, squares = self.X, np.empty(len(rows))
        if sparse.issparse(X) or not X.flags.c_contiguous:
            X, rows = np.ascontiguousarray(as_dense(X[rows])), np.arange(len(rows))
        embedding = self.embedding
        _move_and_scale(read_only(X), rows, embedding.centre, embedding.form.factor, out, squares)
        if len(out):
            with np.errstate(over="ignore"):
                out[:, -2], out[:, -1] = embedding.form.shifts(squares), 1
        return squares

    def embedded(self, rows: Indices) -> NDArray[Any]:
        if self._stored is not None:
            return self._stored.take(rows, axis=0)
        self._embed(rows, out := np.empty((len(rows), self.X.shape[1] + 2)))
        return out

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

    def write(self, movers: Any, rows: Any, out: NDArray[Any], slots: Indices, at: slice) -> None:
        products = aligned(self.dtype, len(movers), padded(len(rows)))
        products[:, len(rows) :] = 0
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            np.matmul(movers, rows.T, out=products[:, : len(rows)])
        _link_into(products, *self._link, out, slots, at.start)

    def _sums(
        self, queries: Self, rows: Indices, movers: Indices, coefficients: Floats, workers: Workers
    ) -> Floats:
        """A proof's rows are mostly movers too, and an entry between two such serves both."""
        plainly = partial(super()._sums, queries, workers=workers)
        if queries is not self or (moves := np.isin(rows, movers)).sum() < FEWEST_MUTUAL:
            return plainly(rows, movers, coefficients)
        sums, both, is_other = np.empty(len(rows)), rows[moves], ~np.isin(movers, rows)
        sums[~moves] = plainly(rows[~moves], movers, coefficients)
        sums[moves] = plainly(both, movers[is_other], coefficients[is_other])
        own = np.bincount(movers, coefficients)[both].astype(np.float64)  # Twins add up.
        sums[moves] += mutual_sums(self, both, own, workers)
        return sums

    def _linked(self, movers: NDArray[Any], rows: NDArray[Any], shifts: Any = None) -> NDArray[Any]:
        tile, run = blank_tile(self.dtype, len(movers), len(rows))
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            np.matmul(movers, rows.T, out=tile)
            if shifts is not None:
                tile += shifts[:, None] + shifts
        link_in_place(run, *self._link)
        return tile


@compiled_lean
def _link_into(
    products: NDArray[Any], link: int, degree: int, out: NDArray[Any], slots: Indices, column: int
) -> None:
    size = products.shape[1]
    for j in range(len(slots)):
        link_run(products, j * size, (j + 1) * size, link, degree)
        for at in range(0, size, width(out)):
            store(out, slots[j] * out.shape[1] + column + at, load(products, j * size + at))


@compiled_lean
def _move_and_scale(
    X: Floats, rows: Indices, centre: Floats, factor: float, out: NDArray[Any], squares: Floats
) -> None:
    for i in range(len(rows)):
        row, square = np.uint64(rows[i]), 0.0
        for column in range(X.shape[1]):
            value = (X[row, column] - centre[column]) * factor
            square += value * value
        for column in range(X.shape[1] if len(out) else 0):
            out[i, column] = (X[row, column] - centre[column]) * factor
        squares[i] = square
