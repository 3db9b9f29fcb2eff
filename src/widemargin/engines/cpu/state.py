"""One batch on the CPU: the solver's steps, and the shrinking that hides behind them."""

from collections.abc import Callable

import numpy as np

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.engines.cpu.batch import Blocks, Moves, Variables, movability
from widemargin.engines.cpu.block import Block
from widemargin.engines.cpu.lanes import MOST_LANES, aligned, padded
from widemargin.engines.cpu.momentum import Momentum
from widemargin.engines.cpu.selection import in_play, select_blocks
from widemargin.engines.cpu.sheet import Sheet
from widemargin.engines.cpu.shrinking import SHRINK_TO, Wider, is_worth_trying
from widemargin.engines.cpu.solving import solve_blocks
from widemargin.engines.cpu.tactics import CHEAP_ENTRIES, COSTLY_ENTRIES, steps_on_sheet
from widemargin.engines.cpu.tiles import Adder, Tiles
from widemargin.engines.interface import Measures
from widemargin.engines.status import FREE, SECOND_GROUP
from widemargin.problem import Batch, Subproblem
from widemargin.threads import Workers

#: Copies of a float64 Gram matrix that a method for the free variables may hold.
GRAM_COPIES = 4


class CpuState:
    _measures: Measures
    #: The variables of the last `refresh`, their gradient, and β at that time.
    _refreshed: tuple[Indices, Floats, Floats] | None

    def __init__(
        self,
        batch: Batch,
        fast: Tiles,
        exact: Tiles,
        workers: Workers,
        budget: float,
        shrinks: bool,
    ) -> None:
        self._tiles, self._exact = fast, exact
        self._workers, self._budget, self._shrinks = workers, budget, shrinks
        self._wider: list[Wider] = []
        self._sheet: Sheet | None = None
        self._add: Adder | None = None
        self.reload(batch, batch.p)
        beta, count = batch.start, len(batch.sizes)

        # A block's matrix may take a quarter of the budget.
        affordable = max(int((budget / 4 / 8) ** 0.5), MOST_LANES)
        tactics = CHEAP_ENTRIES if fast.is_compiled else COSTLY_ENTRIES
        largest = min(tactics.largest_block, affordable, int(batch.sizes.max()))
        self._tactics = tactics._replace(largest_block=largest)
        self._blocks = Blocks.empty(count, largest, batch.n_groups)
        # A whole sheet may come to be a block.
        room = max(self._blocks.members.shape[1], 0 if fast.is_compiled else padded(len(beta)))
        self._momentum, self._moves = Momentum.with_room(room), Moves.with_room(count, room)
        self._make_room()
        if beta.any():
            self._add_effect(self._tiles, batch.rows, self._active, beta, self._active.gradient)

    @property
    def roundoff(self) -> float:
        return self._tiles.roundoff

    @property
    def magnitudes(self) -> Floats:
        return self._tiles.magnitudes[self._batch.rows.items]

    @property
    def beta(self) -> Floats:
        """β for every variable. Unlike `fetch`, this leaves what is set aside as it is."""
        beta = self._active.beta
        for wide, active in reversed(self._wider):
            narrow, beta = beta, wide.beta.copy()
            beta[active] = narrow
        return beta

    def select(self, targets: Floats) -> Measures:
        self._targets = targets
        while True:
            arguments = self._blocks, self._measures, targets, self._batch.n_groups, self._tactics
            select_blocks(self._active, *arguments)
            if not self._wider or (self._measures.violation > targets).any():
                break
            self._widen()
        if self._should_shrink():
            self._shrink()
        return self._measures

    def solve(self, max_steps: int) -> None:
        tiles, blocks, block = self._tiles, self._blocks, self._block
        if not tiles.is_compiled:
            sheet, members = self._current_sheet(), blocks.members[0, : blocks.ends[0, 1]]
            most = steps_on_sheet(self._batch.n_groups, self._measures, len(self._active.beta))
            if most and sheet.could_be_block:
                (block, blocks), max_steps = sheet.as_block(members), min(max_steps, most)
            else:
                sheet.fill(block, members)
        limits = self._measures, self._targets, max_steps, self._tactics
        work = block, self._momentum, self._moves
        solve_blocks(
            self._source, tiles.diagonal, tiles.roundoff, self._active, blocks, *limits, *work
        )

    def update(self) -> None:
        (moved, offsets), changes = self._moves
        self._apply(Ragged(moved[: offsets[-1]], offsets), changes[: offsets[-1]])

    def improve_free(self, problem: int, method: Callable[[Subproblem], Floats]) -> None:
        rows, lower, upper, beta, gradient, status = self._active
        span = rows.span(problem)
        free = span.start + np.flatnonzero(status[span] & FREE == FREE)
        if GRAM_COPIES * 8 * len(free) ** 2 > self._budget / 2:
            return
        group = status[free] & SECOND_GROUP
        part = gradient[free], beta[free], lower[free], upper[free], group > 0
        values = method(Subproblem(self._exact.gram(rows.items[free]), *part))
        changes = values - beta[free]
        beta[free], status[free] = values, group | movability(values, lower[free], upper[free])
        self._apply(Ragged(free, np.searchsorted(free, rows.offsets)), changes)
        self._measures.violation[problem] = np.inf

    def fetch(self) -> tuple[Floats, Floats]:
        while self._wider:
            self._widen()
        return self._active.beta, self._active.gradient

    def refresh(self, variables: Indices) -> Floats:
        beta, gradient = self.fetch()
        if self._sheet and self._sheet.fills_budget:
            self._sheet = None  # The float64 tiles need the room.
        fresh, is_known = self._batch.p[variables], np.zeros(len(variables), bool)
        if self._refreshed is not None and self._tiles is not self._exact:
            # What was exact then lacks only the moves since.
            known, values, beta_then = self._refreshed
            is_known = np.isin(variables, known, kind="table")
            again = variables[is_known]
            fresh[is_known] = self._exactly(
                again, values[np.searchsorted(known, again)], beta - beta_then
            )
        fresh[~is_known] = self._exactly(variables[~is_known], fresh[~is_known], beta)
        gradient[variables], self._refreshed = fresh, (variables, fresh.copy(), beta.copy())
        self._measures.violation[:] = np.inf
        return fresh

    def _exactly(self, variables: Indices, values: Floats, changes: Floats) -> Floats:
        """Add the effect of these changes of β to some variables' values, in float64."""
        targets = self._batch.rows.pick(variables)
        is_asked = np.repeat(np.diff(targets.offsets) > 0, self._batch.sizes)
        self._add_effect(self._exact, targets, self._active, changes * is_asked, values)
        return values

    def reload(self, batch: Batch, gradient: Floats) -> None:
        while self._wider:
            self._widen()
        self._batch, self._moves_since_shrinking = batch, 0
        self._active = Variables.of(batch, gradient)
        self._refreshed = None
        self._measures = Measures.unknown(len(batch.sizes))

    def sharpen(self) -> None:
        self._tiles, self._sheet, self._add = self._exact, None, None
        self._make_room()

    def _make_room(self) -> None:
        room = self._blocks.members.shape[1]
        self._block = Block.with_room(room, aligned(self._tiles.dtype, room * room))
        self._source = self._tiles.source(room) if self._tiles.is_compiled else None

    def _current_sheet(self) -> Sheet:
        if self._sheet is None:
            budget = max(self._budget - self._block.matrix.nbytes, 0)
            self._sheet = Sheet(self._tiles, self._active.rows.items, budget, self._workers)
        return self._sheet

    def _apply(self, moved: Ragged, changes: Floats) -> None:
        tiles, rows, gradient = self._tiles, self._active.rows, self._active.gradient
        if tiles.is_compiled:
            movers = Ragged(rows.items[moved.items], moved.offsets)
            self._add = self._add or tiles.adder(rows, self._budget / 2, self._workers)
            self._add(movers, changes, gradient)
        else:
            self._current_sheet().add_effect(moved.items, changes, gradient)
        self._moves_since_shrinking += len(changes)

    def _add_effect(
        self, tiles: Tiles, targets: Ragged, movers: Variables, changes: Floats, out: Floats
    ) -> None:
        moved = np.flatnonzero(changes)
        tiles.add_products(
            tiles, targets, movers.rows.pick(moved), changes[moved], out, self._workers
        )

    def _should_shrink(self) -> bool:
        count = len(self._targets)
        return (
            self._shrinks
            and is_worth_trying(self._moves_since_shrinking, len(self._active.beta), count)
            # While the sheet holds the rows that move, moving again costs next to nothing.
            and (self._sheet is None or self._sheet.thrashes)
            and bool((self._measures.violation > self._targets).any())
        )

    def _shrink(self) -> None:
        """Set aside the variables at a bound that no pair would move at present."""
        self._moves_since_shrinking = 0
        wide = self._active
        active = np.flatnonzero(in_play(wide, self._measures))
        if len(active) > SHRINK_TO * len(wide.beta):
            return
        self._wider.append(Wider(wide, active))
        self._active, self._sheet, self._add = self._wider[-1].narrow(self._blocks), None, None

    def _widen(self) -> None:
        """Take back the variables last set aside, and give them the moves that they missed."""
        narrow, wider = self._active, self._wider.pop()
        wide, changes = wider.variables, narrow.beta - wider.variables.beta[wider.active]
        aside = wider.rejoin(narrow, self._blocks)
        gradient = wide.gradient[aside]
        self._add_effect(self._tiles, wide.rows.pick(aside), narrow, changes, gradient)
        wide.gradient[aside] = gradient
        self._active, self._sheet, self._add = wide, None, None
        self._moves_since_shrinking = 0
        self._measures.violation[:] = np.inf
