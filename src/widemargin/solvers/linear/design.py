"""The training matrix with its intercept column, and the products that the methods need of it."""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, read_only, split_range
from widemargin.solvers.linear import loops
from widemargin.threads import Workers

Result = TypeVar("Result")

#: Entries that one task reads: enough to repay waking a thread.
TASK_ENTRIES = 1 << 18
#: A task that returns a whole model reads at least this many entries for each of its numbers.
ENTRIES_A_WEIGHT = 16
#: Dense rows are copied for BLAS in blocks of about this many entries, which stay in cache.
BLOCK_ENTRIES = 1 << 15
#: Partial Gram matrices that are held at once.
GRAMS_AT_ONCE = 8


class Design:
    """Rows [x, constant]. A model is the vector θ = [w, b / constant].

    `scaling` is LIBLINEAR's constant, whose weight is penalised like any other; 0 stands for no
    intercept, and None for one that is not penalised.
    """

    def __init__(self, X: Data, scaling: float | None, workers: Workers) -> None:
        self.X, self.scaling, self.workers = X, scaling, workers
        self.height, self.width = X.shape
        self.is_sparse = sparse.issparse(X)
        self.has_free_intercept = scaling is None
        self.constant = 1.0 if scaling is None else float(scaling)
        if self.is_sparse:
            indices = np.ascontiguousarray(X.indices, np.int32).view(np.uint32)
            starts, columns, values = X.indptr, indices, np.ascontiguousarray(X.data)
        else:
            starts = np.arange(self.height + 1) * self.width
            columns, values = np.empty(0, np.uint32), X.ravel()
        arrays = starts.astype(np.uint64), read_only(columns), read_only(values)
        self.matrix = loops.Matrix(*arrays, self.constant)
        #: The mean number of entries in a row.
        self.row_length = len(values) / self.height + 1
        #: The penalty is ½ Σ ridge × θ².
        self.ridge = np.ones(self.width + 1)
        self.ridge[-1] = not self.has_free_intercept

    @cached_property
    def square_norms(self) -> Floats:
        """‖x‖² of each row, without the constant."""
        norms = np.empty(self.height)
        loops.square_norms(self.matrix, norms)
        return norms

    def products(self, rows: Indices, model: Floats) -> Floats:
        """The decision values of these rows."""
        out = np.empty(len(rows))
        self._share(lambda part: loops.products(self.matrix, rows[part], model, out[part]), rows)
        return out

    def combine(self, rows: Indices, factors: Floats) -> Floats:
        """Σ factor × row."""

        def add_up(part: slice) -> Floats:
            total = np.zeros(self.width + 1)
            loops.combine(self.matrix, rows[part], factors[part], total)
            return total

        return reduce(np.add, self._share(add_up, rows, ENTRIES_A_WEIGHT * self.width))

    def gram(self, rows: Indices, weights: Floats) -> Floats:
        """Σ weight × row rowᵀ, for positive weights. Only the lower triangle is valid."""
        outer = self._sparse_gram if self.is_sparse else self._dense_gram
        least = len(rows) * self.row_length / GRAMS_AT_ONCE
        parts = self._share(lambda part: outer(rows[part], weights[part]), rows, least)
        return reduce(np.add, parts)

    def gram_diagonal(self, rows: Indices, weights: Floats) -> Floats:
        return self._squared.combine(rows, weights)

    @cached_property
    def _squared(self) -> "Design":
        return Design(
            self.X.power(2) if self.is_sparse else self.X**2, self.constant**2, self.workers
        )

    def _sparse_gram(self, rows: Indices, weights: Floats) -> Floats:
        total = np.zeros((self.width + 1, self.width + 1))
        loops.add_outer_products(self.matrix, rows, weights, total)
        loops.combine(self.matrix, rows, self.constant * weights, total[-1])
        return total

    def _dense_gram(self, rows: Indices, weights: Floats) -> Floats:
        total, roots = np.zeros((self.width + 1, self.width + 1)), np.sqrt(weights)
        step = max(BLOCK_ENTRIES // (self.width + 1), min(self.width, 1024))
        buffer = np.empty((min(step, len(rows)), self.width + 1))
        for part in split_range(len(rows), step):
            self.workers.check()
            block = buffer[: part.stop - part.start]
            loops.gather(self.matrix, rows[part], roots[part], block)
            total += block.T @ block
        return total

    def _share(
        self, task: Callable[[slice], Result], rows: Indices, least: float = 0
    ) -> list[Result]:
        """The parts follow from the shape alone, so the thread count changes no sum."""
        count = int(len(rows) * self.row_length / max(TASK_ENTRIES, least))
        if count < 2:
            return [task(slice(None))]
        return self.workers.share(task, split_range(len(rows), -(-len(rows) // (count & ~1))))
