"""Tiles for kernels that are a function of an inner product: dense rows, and compressed ones."""

import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, Ragged, as_dense, read_only, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.lanes import LANE_BYTES, MOST_LANES, aligned
from widemargin.engines.cpu.links import as_multipliers, link_in_place
from widemargin.engines.cpu.panels import RESERVED_LINES, Panels, Rows, fill_tile
from widemargin.engines.cpu.streaming import Room, Targets, add_outputs, add_products
from widemargin.engines.cpu.tiles import Adder, Tiles, scaled, share_range
from widemargin.engines.embedding import Embedding, suits_float32
from widemargin.problem import SMALL, Expansion
from widemargin.threads import Workers

#: What the link function costs, in multiply-adds.
LINK_COST = 12
#: Up to this many columns, the panels of a whole block are small enough to hold at once.
NARROW = 1024
#: Packed targets are kept while they have fewer lines than this many times an entry's cost: the
#: panels of sparser rows are made faster than they are read.
KEPT_LINES = 3
#: Entries that one task embeds.
CHUNK_ENTRIES = 1 << 17


class EmbeddedTiles(Tiles):
    embedding: Embedding
    #: ‖x'‖² for each row.
    squares: Floats

    @cached_property
    def magnitudes(self) -> Floats:  # type: ignore[override]
        return self.embedding.magnitudes(self.squares)

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        products = aligned(size := len(self.squares), np.float64)
        products[:size] = self.squares + 2 * self.embedding.shifts(self.squares)
        link_in_place(products, size, *self._link)
        return products[:size]

    @property
    def _link(self) -> tuple[int, int]:
        return int(self.embedding.form.link), self.embedding.form.degree

    def fast(self, workers: Workers) -> Tiles:
        return self._in_float32(workers) if suits_float32(self.magnitudes) else self

    def like(self, X: Data, workers: Workers) -> Self:
        tiles = type(self)(self.embedding, X, workers)  # type: ignore[call-arg]
        return tiles._in_float32(workers) if self.dtype == np.float32 else tiles

    def _in_float32(self, workers: Workers) -> Self:
        rounded = copy.copy(self)
        rounded.dtype = np.float32
        return rounded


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

        def fill(rows: slice) -> Floats:
            with np.errstate(over="ignore"):
                stored[rows], squares = self._embed(rows)
            return squares

        rounded.squares = np.concatenate(workers.share(fill, self._chunks))
        return rounded

    def _embed(self, rows: Indices | slice) -> tuple[Floats, Floats]:
        X = np.ascontiguousarray(as_dense(self.X[rows]))
        out, squares = np.empty((len(X), X.shape[1] + 2)), np.empty(len(X))
        _move_and_scale(read_only(X), self.embedding.centre, self.embedding.factor, out, squares)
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
        flat = aligned(size := len(movers) * len(rows), self.dtype)
        flat[size:] = 0
        tile = flat[:size].reshape(len(movers), len(rows))
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            np.matmul(movers, rows.T, out=tile)
            if shifts is not None:
                tile += shifts[:, None] + shifts
        link_in_place(flat, size, *self._link)
        return tile


class CompressedTiles(EmbeddedTiles):
    """Entries made in registers, at the cost of the non-zeros: see `panels`."""

    def __init__(self, embedding: Embedding, X: Data, workers: Workers) -> None:
        self.embedding, self.cost = embedding, embedding.nonzeros + LINK_COST
        self.n_columns = X.shape[1]
        self.is_compiled = self.n_columns <= NARROW
        compress = _compress_sparse if sparse.issparse(X) else _compress_dense
        starts, columns, values, self.squares = compress(X, embedding, workers)
        longest = int(np.diff(starts).max(initial=1))
        self.rows = Rows(starts, columns, values, embedding.shifts(self.squares), longest)

    def _in_float32(self, workers: Workers) -> Self:
        rounded = super()._in_float32(workers)
        with np.errstate(over="ignore"):
            values, shifts = (part.astype(np.float32) for part in self.rows[2:4])
        rounded.rows = self.rows._replace(values=values, shifts=shifts)
        return rounded

    def source(self, n_packed: int, rows: Rows | None = None) -> Panels:
        rows = rows or self.rows
        columns: Any = self.n_columns
        lines = RESERVED_LINES + columns
        if not self.is_compiled:
            lines = RESERVED_LINES + min(columns, n_packed * rows.longest)
            columns = np.zeros(columns, np.uint32)
        return Panels(rows, *self._link, aligned(lines * n_packed, self.dtype), columns)

    def take(self, rows: Indices) -> Rows:
        return self.rows.take(rows)

    def between(self, movers: Rows, rows: Rows) -> NDArray[Any]:
        count = len(rows.shifts)
        out = np.empty((len(movers.shifts), -(-count // MOST_LANES) * MOST_LANES), self.dtype)
        panels = self.source(MOST_LANES, rows)
        fill_tile(movers, panels, np.arange(count), out)
        return out[:, :count]

    def add_products(
        self,
        queries: Self,
        targets: Ragged,
        movers: Ragged,
        coefficients: Floats,
        out: Floats,
        workers: Workers,
    ) -> None:
        self._adder(queries, targets, 0, workers)(movers, coefficients, out)

    def adder(self, targets: Ragged, budget: float, workers: Workers) -> Adder:
        return self._adder(self, targets, budget, workers)

    def _adder(self, queries: Self, lists: Ragged, budget: float, workers: Workers) -> Adder:
        lanes = LANE_BYTES // np.dtype(self.dtype).itemsize
        targets, lines, kept = Targets.of(lists, lanes), RESERVED_LINES + self.n_columns, None
        n_panels = len(targets.owners)
        if (
            self.is_compiled
            and lines < KEPT_LINES * self.cost
            and n_panels * lines * LANE_BYTES < budget
        ):
            targets, kept = targets._replace(stride=lines * lanes), queries.source(n_panels * lanes)

        def add(movers: Ragged, coefficients: Floats, out: Floats) -> None:
            weights, scale = scaled(coefficients)
            multipliers = as_multipliers(weights, self._link[0], self.dtype)
            terms = self.rows.take(movers.items), movers.offsets, multipliers, scale

            def add_panels(begin: int, end: int) -> None:
                panels, room = kept or queries.source(lanes), Room.of(self.dtype)
                add_products(panels, targets, begin, end, *terms, room, out)

            entries = len(lists.items) * len(coefficients) / (len(lists.offsets) - 1)
            share_range(add_panels, n_panels, self.cost * entries, workers)

        return add

    def add_expansion(
        self, queries: Self, expansion: Expansion, sums: Floats, workers: Workers
    ) -> None:
        rows, vectors = (Ragged.single(np.arange(len(t.squares))) for t in (queries, self))
        if len(sums) == 1:
            return self.add_products(
                queries, rows, vectors, expansion.coefficients[0], sums[0], workers
            )
        # Most of a support vector's coefficients are zero, so only the others are listed.
        vector, rival = np.nonzero(expansion.coefficients.T)
        run = np.searchsorted(expansion.offsets, vector, side="right") - 1
        outputs = Ragged(
            expansion.outputs[run, rival], np.searchsorted(vector, np.arange(len(self.squares) + 1))
        )
        weights, scale = scaled(expansion.coefficients[rival, vector])
        weights = weights.astype(self.dtype)

        def add(begin: int, end: int) -> None:
            panels, room = (
                queries.source(MOST_LANES),
                aligned((len(sums) + 1) * MOST_LANES, self.dtype),
            )
            add_outputs(
                self.rows, outputs, weights, scale, panels, rows.items[begin:end], room, sums
            )

        share_range(add, len(rows.items), self.cost * len(rows.items) * len(vectors.items), workers)


Compressed = tuple[Indices, NDArray[np.uint32], Floats, Floats]


def _compress_sparse(X: Data, embedding: Embedding, workers: Workers) -> Compressed:
    if embedding.centre.any():
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(
            embedding.centre[None]
        )
    with np.errstate(over="ignore"):
        values = X.data * embedding.factor
        squares = sparse.csr_array((values**2, X.indices, X.indptr), X.shape).sum(axis=1)
    return X.indptr.astype(np.int64), X.indices.astype(np.uint32), values, squares


def _compress_dense(X: Data, embedding: Embedding, workers: Workers) -> Compressed:
    X, centre = read_only(as_dense(X)), embedding.centre
    chunks = split_range(len(X), 1 + 8 * CHUNK_ENTRIES // X.shape[1])
    starts, squares = np.zeros(len(X) + 1, np.int64), np.empty(len(X))
    workers.share(lambda rows: _count_differing(X[rows], centre, starts[1:][rows]), chunks)
    np.cumsum(starts, out=starts)
    columns, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1])

    def fill(rows: slice) -> None:
        outputs = starts[rows.start :], columns, values, squares[rows]
        _copy_differing(X[rows], centre, embedding.factor, *outputs)

    workers.share(fill, chunks)
    return starts, columns, values, squares


@compiled_lean
def _move_and_scale(X: Floats, centre: Floats, factor: float, out: Floats, squares: Floats) -> None:
    for i in range(X.shape[0]):
        square = 0.0
        for column in range(X.shape[1]):
            out[i, column] = value = (X[i, column] - centre[column]) * factor
            square += value * value
        squares[i] = square


@compiled_lean
def _count_differing(X: Floats, centre: Floats, counts: Indices) -> None:
    for i in range(X.shape[0]):
        count = 0
        for column in range(X.shape[1]):
            count += X[i, column] != centre[column]
        counts[i] = count


@compiled_lean
def _copy_differing(
    X: Floats,
    centre: Floats,
    factor: float,
    starts: Indices,
    columns: NDArray[np.uint32],
    values: Floats,
    squares: Floats,
) -> None:
    for i in range(X.shape[0]):
        entry, end, column = np.uint64(starts[i]), np.uint64(starts[i + 1]), np.uint32(0)
        while entry < end:  # No branch on the data, which would be mispredicted.
            columns[entry] = column
            entry += np.uint64(X[i, column] != centre[column])
            column = np.uint32(column + 1)
        square = 0.0
        for at in range(np.uint64(starts[i]), end):
            values[at] = value = (X[i, columns[at]] - centre[columns[at]]) * factor
            square += value * value
        squares[i] = square
