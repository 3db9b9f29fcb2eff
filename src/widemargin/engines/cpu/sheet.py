"""The kernel values of one problem's active rows, for tiles that are too costly to make twice."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.tiles import (
    TILE_MOVERS,
    Tiles,
    add_stored_products,
    row_chunks,
    without_twins,
)
from widemargin.threads import Workers

ABSENT = -1


class KeptRows:
    """Keeps the kernel rows of movers, and drops the longest unused first."""

    def __init__(
        self, tiles: Tiles, rows: Indices, n_names: int, budget: float, workers: Workers
    ) -> None:
        """A mover goes by a name below `n_names`, and need not be one of the rows."""
        self._tiles, self._workers = tiles, workers
        self._rows, self._column_of = without_twins(rows)
        self._chunks = row_chunks(n := len(self._rows))
        itemsize = np.dtype(tiles.dtype).itemsize
        # A row's operand holds about as many numbers as an entry costs multiply-adds.
        gathered = n * tiles.cost * itemsize
        self._keeps_operands = 2 * gathered < budget
        self._operands: dict[int, Any] = {}
        capacity = min(n, int((budget - gathered * self._keeps_operands) / (n * itemsize)))
        self._cache = np.empty((capacity, n), tiles.dtype)
        self._slot_of = np.full(n_names, ABSENT)
        self._tenant, self._last_used = np.full(capacity, ABSENT), np.zeros(capacity, np.int64)
        self._round = 0
        #: Whether any kernel row has had to be dropped.
        self.overflowed = False

    def add_kept(
        self, names: Indices, take: Callable[[Indices], Any], changes: Floats, gradient: Floats
    ) -> bool:
        """gradient += K(all, movers) @ changes, or return False if the movers are too many to keep.

        `take` turns names into the first operand of a tile.
        """
        movers = np.unique(names)
        if len(movers) > len(self._cache):
            self.overflowed = True
            return False
        self._admit(movers, take)
        targets, slots = Ragged.single(self._column_of), Ragged.single(self._slot_of[names])

        def add(part: slice) -> None:
            add_stored_products(
                self._cache, targets, part.start, part.stop, slots, changes, gradient
            )

        self._workers.share(add, row_chunks(len(gradient)))
        return True

    def _admit(self, movers: Indices, take: Callable[[Indices], Any]) -> None:
        self._round += 1
        slots = self._slot_of[movers]
        self._last_used[slots[slots != ABSENT]] = self._round
        new = movers[slots == ABSENT]
        slots = np.argsort(self._last_used, kind="stable")[: len(new)]
        evicted = self._tenant[slots][self._tenant[slots] != ABSENT]
        self.overflowed |= len(evicted) > 0
        self._slot_of[evicted] = ABSENT
        self._slot_of[new], self._tenant[slots], self._last_used[slots] = slots, new, self._round
        for part in split_range(len(new), TILE_MOVERS):
            self._fill(slots[part], take(new[part]))

    def _fill(self, slots: Indices, movers: Any) -> None:
        def fill(chunk: slice) -> None:
            operand = self._operands.get(chunk.start)
            if operand is None:
                operand = self._tiles.take(self._rows[chunk])
                if self._keeps_operands:
                    self._operands[chunk.start] = operand
            self._cache[slots, chunk] = self._tiles.between(movers, operand)

        self._workers.share(fill, self._chunks)


class Sheet(KeptRows):
    """The movers are among the rows, so their kernel rows serve for blocks too."""

    def __init__(self, tiles: Tiles, rows: Indices, budget: float, workers: Workers) -> None:
        super().__init__(tiles, rows, len(rows), budget, workers)

    def block(self, variables: Indices) -> tuple[NDArray[Any], Indices]:
        """Return the kernel matrix of these variables, and each one's place in it."""
        columns = self._column_of[variables]
        order = np.argsort(self._slot_of[columns] == ABSENT, kind="stable")
        columns = columns[order]
        slots = self._slot_of[columns]
        held = np.count_nonzero(slots != ABSENT)
        matrix = np.empty((len(columns), len(columns)), self._tiles.dtype)
        _copy_known(self._cache, slots[:held], columns, matrix)
        rows = self._rows[columns[held:]]
        operand = self._tiles.take(rows)

        def fill(part: slice) -> None:
            corner = matrix[held:, held:]
            corner[part] = self._tiles.between(self._tiles.take_movers(rows[part]), operand)

        self._workers.share(fill, row_chunks(len(rows)))
        return matrix, np.argsort(order)

    def add_effect(self, variables: Indices, changes: Floats, gradient: Floats) -> None:
        """gradient += K(all, variables) @ changes."""
        columns = self._column_of[variables]
        if not self.add_kept(columns, self._take_movers, changes, gradient):
            lists = Ragged.single(self._rows[self._column_of]), Ragged.single(self._rows[columns])
            self._tiles.add_products(self._tiles, *lists, changes, gradient, self._workers)

    def _take_movers(self, columns: Indices) -> Any:
        return self._tiles.take_movers(self._rows[columns])


@compiled_lean
def _copy_known(cache: NDArray[Any], slots: Indices, columns: Indices, out: NDArray[Any]) -> None:
    """Fill the first rows of `out` from the cache, and its first columns by symmetry."""
    for i in range(len(slots)):
        for j in range(len(columns)):
            out[i, j] = cache[np.uint64(slots[i]), np.uint64(columns[j])]
    for j in range(len(slots), len(columns)):
        for i in range(len(slots)):
            out[j, i] = out[i, j]
