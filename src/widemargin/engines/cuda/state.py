"""One batch on the card. Each tensor has a row for each problem, padded to the longest."""

from collections.abc import Callable

import numpy as np
import torch
import triton
from torch import Tensor

from widemargin.arrays import Floats, Indices, split_range
from widemargin.engines.cuda import selection, smo
from widemargin.engines.cuda.card import INTERPRETED, Card
from widemargin.engines.cuda.tiles import DOWN, ExactTiles, Tiles
from widemargin.engines.interface import Measures
from widemargin.engines.status import FALLS, FREE, NOBODY, RISES, SECOND_GROUP, TAKEN
from widemargin.problem import Batch, Subproblem

#: Entries that one launch makes outside the rounds: more would keep Ctrl-C waiting.
LAUNCH_ENTRIES = 1 << 33
#: A block is a sixteenth of its problem within these sizes, and no smaller than one fused tile.
BLOCK_SIZES = 256, 2048
#: With more free variables than this, a block takes the worst violators and not a sample.
GREEDY_ABOVE = 1024
#: Variables of a block that one warp holds in its registers.
VARIABLES_A_WARP = 256
#: The lanes and deals that one program reads at a time.
LANES, DEALS = 4, 256


def block_size(length: int) -> int:
    smallest, largest = BLOCK_SIZES
    size = min(max(length // 16, min(length, smallest), DOWN), largest)
    return triton.next_power_of_2(size)


class CudaState:
    _flags: Tensor
    _gradient: Tensor

    def __init__(self, batch: Batch, fast: Tiles, exact: ExactTiles, card: Card) -> None:
        self._tiles, self._exact, self._card = fast, exact, card
        count, self._length = len(batch.sizes), int(batch.sizes.max())
        self._size, self._copies = block_size(self._length), 1 + batch.form.has_twins
        self._is_real = (
            torch.arange(self._length, device=card.device) < card.put(batch.sizes)[:, None]
        )
        self._rows = self._pad(batch.rows.items)[:, :: self._copies].contiguous()
        self._n_rows = card.put(batch.sizes // self._copies).int()

        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros((count, *shape), dtype=dtype, device=card.device)

        self._members, self._n_kept = zeros(torch.int32, self._size), zeros(torch.int32)
        self._worst = zeros(torch.int32, self._size)
        self._block_rows, self._movers = (
            zeros(torch.int64, self._size),
            zeros(torch.int64, self._size),
        )
        self._changes, self._counts = zeros(torch.float64, self._size), zeros(torch.int32)
        self._scratch, self._is_open = zeros(torch.float64, 3, self._size), zeros(torch.int32)
        self._measures = zeros(torch.float64, selection.N_MEASURES.value)
        self._matrices = zeros(fast.dtype, self._size, self._size)
        self._known_targets = np.empty(0)
        self.reload(batch, batch.p)
        self._add_effect(self._beta)

    @property
    def roundoff(self) -> float:
        return self._tiles.roundoff

    @property
    def magnitudes(self) -> Floats:
        rows = self._rows.repeat_interleave(self._copies, 1)
        return self._unpad(self._exact.formula.magnitudes[rows])

    def select(self, targets: Floats) -> Measures:
        if not np.array_equal(targets, self._known_targets):
            self._known_targets, self._targets = targets.copy(), self._card.put(targets)
        count, groups, size = len(targets), self._batch.n_groups, self._size
        lanes, deals = (size // 2 // groups, 8) if INTERPRETED else (LANES, DEALS)
        variables = self._gradient, self._flags
        selection.make_offers[count, size // 2 // groups // lanes, groups](
            *variables,
            self._length,
            self._n_kept,
            self._measures,
            GREEDY_ABOVE,
            self._members,
            self._worst,
            size,
            groups,
            lanes,
            deals,
        )
        block = self._rows, self._length, self._n_kept, self._members, self._worst, self._targets
        results = self._measures, self._block_rows, self._is_open
        selection.measure[count,](*variables, *block, *results, size, groups, self._copies)
        found = self._measures.cpu().numpy().copy()  # The round's one wait for the card.
        steps, free = found[:, 5:].T.astype(np.int64)
        return Measures(found[:, :2], found[:, 2:4], found[:, 4], steps, free)

    def solve(self, max_steps: int) -> None:
        self._tiles.fill_blocks(self._block_rows, self._is_open, self._matrices)
        block = self._matrices, self._block_rows, self._members, self._n_kept
        variables = self._beta, self._lower, self._upper, self._gradient, self._flags, self._length
        limits = self._measures, self._targets, self._is_open, max_steps
        moves = self._scratch, self._movers, self._changes, self._counts
        constants = self._size, self._batch.n_groups, self.roundoff
        warps = max(1, self._size // VARIABLES_A_WARP)
        smo.solve_blocks[len(self._matrices),](
            *block, *variables, *limits, *moves, *constants, num_warps=warps
        )

    def update(self) -> None:
        self._add_products(self._movers, self._changes, self._counts)

    def improve_free(self, problem: int, method: Callable[[Subproblem], Floats]) -> None:
        flags = self._flags[problem]
        free = (flags & FREE == FREE).nonzero()[:, 0]
        gram = self._beta.new_empty((1, len(free), len(free)))
        self._exact.fill_blocks(
            self._rows[problem, None, free // self._copies], self._is_open, gram
        )
        vectors = self._gradient, self._beta, self._lower, self._upper
        parts = (
            gram[0],
            *(vector[problem, free] for vector in vectors),
            flags[free] & SECOND_GROUP > 0,
        )
        values = self._card.put(method(Subproblem(*(part.cpu().numpy() for part in parts))))
        changes = torch.zeros_like(self._beta)
        changes[problem, free] = values - self._beta[problem, free]
        self._beta[problem, free] = values
        self._note_bounds()
        self._add_effect(changes)

    def fetch(self) -> tuple[Floats, Floats]:
        return self._unpad(self._beta), self._unpad(self._gradient)

    def refresh(self, variables: Indices) -> Floats:
        is_asked = np.zeros(len(self._batch.p), bool)
        is_asked[variables] = True
        asked = self._pad(is_asked)
        # Twins share their row's sum.
        wanted = asked.view(len(asked), -1, self._copies).any(-1)
        places, n_wanted = _to_front(wanted)
        movers, weights, counts = self._list_movers(self._beta * wanted.any(1, keepdim=True))
        sums = weights.new_zeros((*places.shape, 1))
        rows = self._rows.gather(1, places)
        self._exact.add_products(rows, n_wanted, movers, weights, counts, sums)
        by_row = weights.new_zeros(wanted.shape).scatter_(1, places, sums[..., 0])
        fresh = by_row.repeat_interleave(self._copies, 1) + self._p
        self._gradient = torch.where(asked, fresh, self._gradient)
        return fresh[asked].cpu().numpy()

    def reload(self, batch: Batch, gradient: Floats) -> None:
        self._batch = batch
        vectors = batch.start, batch.lower, batch.upper, batch.p, gradient
        self._beta, self._lower, self._upper, self._p, self._gradient = map(self._pad, vectors)
        self._flags = self._pad((batch.cell % 2 * SECOND_GROUP).astype(np.int8))
        self._members[:], self._n_kept[:], self._measures[:] = NOBODY, 0, 0
        self._note_bounds()

    def sharpen(self) -> None:
        self._tiles, self._matrices = self._exact, self._matrices.double()

    def _note_bounds(self) -> None:
        movable = (self._beta < self._upper) * RISES | (self._beta > self._lower) * FALLS
        self._flags = self._flags & (SECOND_GROUP | TAKEN) | movable.to(torch.int8)
        self._measures[:, selection.FREE.value] = (movable == FREE).sum(1)

    def _list_movers(self, changes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        places, counts = _to_front(changes != 0)
        return self._rows.gather(1, places // self._copies), changes.gather(1, places), counts

    def _add_effect(self, changes: Tensor) -> None:
        movers, changes, counts = self._list_movers(changes)
        for part in split_range(movers.shape[1], 1 + LAUNCH_ENTRIES // self._rows.numel()):
            some = (counts - part.start).clamp(0, part.stop - part.start)
            self._add_products(movers[:, part].contiguous(), changes[:, part].contiguous(), some)
            some.cpu()  # Wait here, where Ctrl-C is heard between launches.

    def _add_products(self, movers: Tensor, changes: Tensor, counts: Tensor) -> None:
        gradient = self._gradient.view(*self._rows.shape, self._copies)
        self._tiles.add_products(self._rows, self._n_rows, movers, changes, counts, gradient)

    def _pad(self, values: np.ndarray) -> Tensor:
        flat = self._card.put(values)
        return flat.new_zeros(self._is_real.shape).masked_scatter_(self._is_real, flat)

    def _unpad(self, values: Tensor) -> Floats:
        return values[self._is_real].cpu().numpy()


def _to_front(chosen: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's positions with the chosen ones first, cut to the most chosen; and their counts."""
    counts = chosen.sum(1).int()
    return torch.argsort(~chosen, dim=1, stable=True)[:, : int(counts.max())], counts
