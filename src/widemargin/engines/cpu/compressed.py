"""Tiles of rows with few non-zeros, which are kept in CSR form."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, Ragged, as_dense, read_only, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.cutting import share_range
from widemargin.engines.cpu.embedded import CHUNK_ENTRIES, LINK_COST, EmbeddedTiles
from widemargin.engines.cpu.lanes import LANE_BYTES, MOST_LANES, aligned, lane_count, padded
from widemargin.engines.cpu.links import as_multipliers
from widemargin.engines.cpu.panels import RESERVED_LINES, Panels, Rows
from widemargin.engines.cpu.products import fill_tile
from widemargin.engines.cpu.streaming import SHORT_SUM, Room, Targets, add_outputs, add_products
from widemargin.engines.cpu.tiles import Adder, scaled
from widemargin.engines.embedding import Embedding
from widemargin.problem import Expansion
from widemargin.threads import Workers

#: Up to this many columns, the panels of a whole block are small enough to hold at once.
NARROW = 1024
#: Packed targets are kept while they have fewer lines than this many times an entry's cost: the
#: panels of sparser rows are made faster than they are read.
KEPT_LINES = 3
#: Past this share of non-zeros, bundling full rows gains more than skipping zeros.
NEARLY_FULL = 0.6


class CompressedTiles(EmbeddedTiles):
    """Entries made in registers, at the cost of the non-zeros: see `panels`."""

    def __init__(self, embedding: Embedding, X: Data, workers: Workers) -> None:
        self.embedding, self.cost = embedding, embedding.nonzeros + LINK_COST
        self.n_columns = X.shape[1]
        self.is_compiled = self.n_columns <= NARROW
        is_full = bool(embedding.nonzeros > NEARLY_FULL * self.n_columns)
        starts, columns, values, self.squares = (
            _compress_sparse(X, embedding)
            if sparse.issparse(X) and not is_full
            else _compress_dense(X, embedding, is_full, workers)
        )
        shifts, longest = embedding.form.shifts(self.squares), int(np.diff(starts).max(initial=1))
        self.rows = Rows(starts, columns, values, shifts, longest, is_full)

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
        return Panels(rows, *self._link, aligned(self.dtype, lines * n_packed), columns)

    def take(self, rows: Indices) -> Rows:
        return self.rows.take(rows)

    def between(self, movers: Rows, rows: Rows) -> NDArray[Any]:
        count = len(rows.shifts)
        out = np.empty((len(movers.shifts), padded(count)), self.dtype)
        panels = self.source(MOST_LANES, rows)
        fill_tile(movers, np.arange(len(out)), panels, np.arange(count), out)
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
        lanes = lane_count(self.dtype)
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
            terms = *self.rows.for_streaming(movers), multipliers, scale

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
            panels = queries.source(MOST_LANES)
            room = aligned(self.dtype, (len(sums) + SHORT_SUM) * MOST_LANES)
            add_outputs(
                self.rows,
                vectors.items,
                outputs,
                weights,
                scale,
                panels,
                rows.items[begin:end],
                room,
                sums,
            )

        share_range(add, len(rows.items), self.cost * len(rows.items) * len(vectors.items), workers)


Compressed = tuple[Indices, NDArray[np.uint32], Floats, Floats]


def _compress_sparse(X: Data, embedding: Embedding) -> Compressed:
    if embedding.centre.any():
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(
            embedding.centre[None]
        )
    with np.errstate(over="ignore"):
        values = X.data * embedding.form.factor
        squares = sparse.csr_array((values**2, X.indices, X.indptr), X.shape).sum(axis=1)
    return X.indptr.astype(np.int64), X.indices.astype(np.uint32), values, squares


def _compress_dense(X: Data, embedding: Embedding, is_full: bool, workers: Workers) -> Compressed:
    X, centre = read_only(as_dense(X)), embedding.centre
    chunks = split_range(len(X), 1 + 8 * CHUNK_ENTRIES // X.shape[1])
    starts, squares = np.zeros(len(X) + 1, np.int64), np.empty(len(X))
    if is_full:
        starts[1:] = X.shape[1]
    else:
        workers.share(lambda rows: _count_differing(X[rows], centre, starts[1:][rows]), chunks)
    np.cumsum(starts, out=starts)
    columns, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1])

    def fill(rows: slice) -> None:
        outputs = starts[rows.start :], columns, values, squares[rows]
        _copy_differing(X[rows], centre, embedding.form.factor, *outputs)

    workers.share(fill, chunks)
    return starts, columns, values, squares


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
        is_full = starts[i + 1] - starts[i] == X.shape[1]
        while entry < end:  # No branch on the data, which would be mispredicted.
            columns[entry] = column
            entry += np.uint64((X[i, column] != centre[column]) | is_full)
            column = np.uint32(column + 1)
        square = 0.0
        for at in range(np.uint64(starts[i]), end):
            values[at] = value = (X[i, columns[at]] - centre[columns[at]]) * factor
            square += value * value
        squares[i] = square
