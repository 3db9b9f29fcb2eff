"""The kernel values of one problem's active rows, for tiles that are too costly to make twice."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.batch import Blocks
from widemargin.engines.cpu.block import POSITION_BITS, Block
from widemargin.engines.cpu.cutting import TILE_MOVERS, row_chunks, share_range
from widemargin.engines.cpu.lanes import aligned, padded
from widemargin.engines.cpu.tiles import Tiles, without_twins
from widemargin.engines.status import NOBODY
from widemargin.threads import Workers

ABSENT = -1
#: Rows that are transposed together: they stay in the first-level cache.
STRIP = 16
#: What reading a kept entry costs, in multiply-adds.
READING_COST = 12
#: Starting afresh on fewer rows costs about as much as making this share of the kept ones again.
REMADE_SHARE = 0.5


class KeptRows:
    """Keeps the kernel rows of movers, and drops the longest unused first."""

    def __init__(
        self, tiles: Tiles, rows: Indices, n_names: int, budget: float, workers: Workers
    ) -> None:
        """A mover goes by a name below `n_names`, and need not be one of the rows."""
        self._tiles, self._workers = tiles, workers
        self._rows, self._column_of = without_twins(rows)
        self._chunks = tiles.chunks(n := len(self._rows))
        itemsize = np.dtype(tiles.dtype).itemsize
        # A row's operand holds about as many numbers as an entry costs multiply-adds.
        gathered = n * tiles.cost * itemsize
        self._keeps_operands = 2 * gathered < budget
        self._operands: dict[int, Any] = {}
        capacity = min(n, int((budget - gathered * self._keeps_operands) / (padded(n) * itemsize)))
        self._cache = aligned(tiles.dtype, capacity, padded(n))
        self._slot_of = np.full(n_names, ABSENT)
        self._tenant, self._last_used = np.full(capacity, ABSENT), np.zeros(capacity, np.int64)
        self._round = 0
        self._was_made, self._remade = np.zeros(n_names, bool), 0

    @property
    def fills_budget(self) -> bool:
        return len(self._cache) < len(self._rows) and ABSENT not in self._tenant

    @property
    def thrashes(self) -> bool:
        """Whether making dropped rows again has cost about what a fresh start would."""
        return self._remade > REMADE_SHARE * len(self._cache)

    def add_kept(
        self, names: Indices, take: Callable[[Indices], Any], changes: Floats, gradient: Floats
    ) -> bool:
        """gradient += K(all, movers) @ changes, or return False if the movers are too many to keep.

        `take` turns names into the first operand of a tile.
        """
        movers = np.unique(names)
        if len(movers) > len(self._cache):
            self._remade += len(movers)
            return False
        self._admit(movers, take)
        slots, sums = self._slot_of[names], np.zeros(len(self._rows))
        add = partial(add_rows, self._cache, slots, changes, sums)
        share_range(add, len(sums), len(sums) * len(slots) * READING_COST, self._workers)
        gradient += sums[self._column_of]
        return True

    def _admit(self, movers: Indices, take: Callable[[Indices], Any]) -> None:
        self._round += 1
        slots = self._slot_of[movers]
        self._last_used[slots[slots != ABSENT]] = self._round
        new = movers[slots == ABSENT]
        slots = np.argsort(self._last_used, kind="stable")[: len(new)]
        evicted = self._tenant[slots][self._tenant[slots] != ABSENT]
        self._remade += int(self._was_made[new].sum())
        self._was_made[new] = True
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
            self._tiles.write(movers, operand, self._cache, slots, chunk)

        self._workers.share(fill, self._chunks)


class Sheet(KeptRows):
    """The movers are among the rows, so their kernel rows serve for blocks too."""

    def __init__(self, tiles: Tiles, rows: Indices, budget: float, workers: Workers) -> None:
        super().__init__(tiles, rows, len(rows), budget, workers)

    def fill(self, block: Block, members: Indices) -> None:
        """Make every member's row of the block's matrix."""
        present = np.flatnonzero(members != NOBODY)
        columns = self._column_of[members]
        slots = self._slot_of[columns[present]]
        held, new, slots = (
            present[slots != ABSENT],
            present[slots == ABSENT],
            slots[slots != ABSENT],
        )
        matrix = block.matrix[: len(present) * len(members)].reshape(-1, len(members))
        known, unknown = matrix[: len(held)], matrix[len(held) :]
        rows = self._rows[columns[new]]
        operand, order = self._tiles.take(rows), columns.argsort()
        ascending = columns[order]

        def copy(part: slice) -> None:
            _copy_known(self._cache, slots[part], ascending, order, known[part])

        def fill(part: slice) -> None:
            corner = self._tiles.between(self._tiles.take_movers(rows[part]), operand)
            _complete(known, held, np.ascontiguousarray(corner), new, part.start, unknown[part])

        self._workers.share(copy, row_chunks(len(held)))
        self._workers.share(fill, self._tiles.chunks(len(new)))
        block.made_at[: len(members)] = -1
        block.made_at[np.concatenate([held, new])] = np.arange(len(present)) * len(members)

    @property
    def could_be_block(self) -> bool:
        """Whether there is a column and a row for each variable, which twins do not have."""
        # The last position stays unused, since to a leap it means that no bound is in the way.
        return len(self._cache) == len(self._column_of) and self._cache.shape[1] <= POSITION_BITS

    def as_block(self, newcomers: Indices) -> tuple[Block, Blocks]:
        """A block whose matrix is the sheet itself. Every variable with a kept row is a member."""
        self._admit(newcomers[newcomers != NOBODY], self._take_movers)
        (n, size), kept = self._cache.shape, np.flatnonzero(self._slot_of != ABSENT)
        block, members = Block.with_room(size, self._cache.ravel()), np.full((1, size), NOBODY)
        members[0, kept], block.made_at[:] = kept, -1
        block.made_at[kept], self._cache[self._slot_of[kept], n:] = size * self._slot_of[kept], 0
        return block, Blocks(members, np.full((1, 2), size), members[:0])

    def add_effect(self, variables: Indices, changes: Floats, gradient: Floats) -> None:
        """gradient += K(all, variables) @ changes."""
        columns = self._column_of[variables]
        if not self.add_kept(columns, self._take_movers, changes, gradient):
            lists = Ragged.single(self._rows[self._column_of]), Ragged.single(self._rows[columns])
            self._tiles.add_products(self._tiles, *lists, changes, gradient, self._workers)

    def _take_movers(self, columns: Indices) -> Any:
        return self._tiles.take_movers(self._rows[columns])


@compiled_lean
def _copy_known(
    cache: NDArray[Any], slots: Indices, columns: Indices, places: Indices, out: NDArray[Any]
) -> None:
    """The columns ascend, so that the processor fetches ahead, which is three times as fast."""
    for i in range(len(slots)):
        for j in range(len(columns)):
            out[i, np.uint64(places[j])] = cache[np.uint64(slots[i]), np.uint64(columns[j])]


@compiled_lean
def _complete(
    known: NDArray[Any],
    held: Indices,
    corner: NDArray[Any],
    new: Indices,
    first: int,
    out: NDArray[Any],
) -> None:
    """Fill the rows of new[first:]: by symmetry where they meet held ones, else from the corner."""
    for start in range(0, len(out), STRIP):
        end = min(start + STRIP, len(out))
        for i in range(start, end):
            for j in range(out.shape[1]):
                out[i, j] = 0
            for j in range(len(new)):
                out[i, np.uint64(new[j])] = corner[i, j]
        for j in range(len(held)):
            for i in range(np.uint64(start), np.uint64(end)):
                out[i, np.uint64(held[j])] = known[j, np.uint64(new[np.uint64(first) + i])]


@compiled_lean
def add_rows(
    cache: NDArray[Any], slots: Indices, changes: Floats, out: Floats, begin: int, end: int
) -> None:
    """out[begin:end] += changes @ cache[slots, begin:end], two rows at a time."""
    for j in range(0, len(slots), 2):
        other = min(j + 1, len(slots) - 1)
        one, two, weight = (
            np.uint64(slots[j]),
            np.uint64(slots[other]),
            changes[other] * (other > j),
        )
        for t in range(np.uint64(begin), np.uint64(end)):
            out[t] += changes[j] * cache[one, t] + weight * cache[two, t]
