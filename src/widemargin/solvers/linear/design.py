"""The training matrix with its intercept column, and the products that the methods need of it."""

from collections.abc import Callable
from functools import cached_property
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
#: Multiply-adds of a Gram matrix after which Ctrl-C gets its turn.
MOST_WORK = 1e9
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

    def count_tasks(self, rows: Indices, least: float = 0) -> int:
        """How many threads a pass over these rows could keep busy."""
        return int(len(rows) * self.row_length / max(TASK_ENTRIES, least))

    def products(self, rows: Indices, model: Floats) -> Floats:
        """The decision values of these rows."""
        out = np.empty(len(rows))
        self._share(lambda part: loops.products(self.matrix, rows[part], model, out[part]), rows)
        return out

    def combine(self, rows: Indices, factors: Floats) -> Floats:
        """Σ factor × row."""
        total = np.zeros(self.width + 1)
        self.add_rows(rows, factors, total)
        return total

    def add_rows(self, rows: Indices, factors: Floats, out: Floats) -> None:
        def add(part: slice, total: Floats) -> None:
            loops.add_rows(self.matrix, rows[part], factors[part], total)

        if self.count_tasks(rows) < 2:
            loops.add_rows(self.matrix, rows, factors, out)
        else:
            self._add_up(add, rows, ENTRIES_A_WEIGHT * self.width, out)

    def add_gram(self, rows: Indices, weights: Floats, out: Floats) -> None:
        """Add Σ weight × row rowᵀ to the lower triangle."""

        def add(part: slice, total: Floats) -> None:
            own, factors = rows[part], weights[part]
            for some in split_range(len(own), 1 + int(2 * MOST_WORK / self.row_length**2)):
                self.workers.check()
                loops.add_gram(self.matrix, own[some], factors[some], total)

        self._add_up(add, rows, len(rows) * self.row_length / GRAMS_AT_ONCE, out)

    def gram_diagonal(self, rows: Indices, weights: Floats) -> Floats:
        def add(part: slice, total: Floats) -> None:
            loops.add_diagonal(self.matrix, rows[part], weights[part], total)

        self._add_up(add, rows, ENTRIES_A_WEIGHT * self.width, out := np.zeros(self.width + 1))
        return out

    def _add_up(
        self, add: Callable[[slice, Floats], None], rows: Indices, least: float, out: Floats
    ) -> None:
        """Each part but the first has a sum of its own, and they are added in order."""

        def add_part(part: slice) -> Floats:
            total = np.zeros_like(out) if part.start else out
            add(part, total)
            return total

        for total in self._share(add_part, rows, least)[1:]:
            out += total

    def _share(
        self, task: Callable[[slice], Result], rows: Indices, least: float = 0
    ) -> list[Result]:
        """The parts follow from the shape alone, so the thread count changes no sum."""
        if (count := self.count_tasks(rows, least)) < 2:
            return [task(slice(None))]
        return self.workers.share(task, split_range(len(rows), -(-len(rows) // (count & ~1))))
