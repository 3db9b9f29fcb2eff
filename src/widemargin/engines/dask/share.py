"""A shard's share of one batch: the gradient of the variables that sit on its rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Data, Floats, Indices, Ragged
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.cpu.batch import Blocks, Variables, movability
from widemargin.engines.cpu.selection import in_play, select_blocks
from widemargin.engines.cpu.sheet import KeptRows
from widemargin.engines.cpu.shrinking import Wider
from widemargin.engines.cpu.tactics import CHEAP_ENTRIES, COSTLY_ENTRIES
from widemargin.engines.cpu.tiles import Tiles
from widemargin.engines.dask.ledger import Ledger, Store
from widemargin.engines.dask.messages import Assignment, Call, Movers, Offer, Step
from widemargin.engines.interface import Measures
from widemargin.engines.status import NOBODY, SECOND_GROUP


class Hosting(Tiles):
    """Tiles between a shard's own rows and this round's movers, which come from anywhere."""

    guests: Tiles

    def __init__(self, own: Tiles) -> None:
        self._own, self.dtype, self.cost = own, own.dtype, own.cost

    def take(self, rows: Indices) -> Any:
        return self._own.take(rows)

    def between(self, movers: Any, rows: Any) -> NDArray[Any]:
        return self.guests.between(movers, rows)

    def write(self, movers: Any, rows: Any, out: NDArray[Any], slots: Indices, at: slice) -> None:
        self.guests.write(movers, rows, out, slots, at)


class Share:
    def __init__(self, X: Data, engine: CpuEngine, assignment: Assignment, budget: float) -> None:
        batch, self._numbers, names, self._n_names, quota, *kept, is_sharp = assignment
        self._X, self._workers, self._exact = X, engine.workers, engine.exact_tiles
        self._tiles = self._exact if is_sharp else engine.fast_tiles
        self._hosting = Hosting(self._tiles)
        self._count, self._n_groups, self._budget = len(batch.sizes), batch.n_groups, budget
        self._name_of = np.empty(X.shape[0], np.int64)
        self._name_of[batch.rows.items] = names
        self._active = Variables.of(batch, batch.p)
        self._blocks = Blocks.empty(self._count, quota, self._n_groups)
        #: For each shrinking, the variables before it and their numbers.
        self._wider: list[tuple[Wider, Indices]] = []
        #: The positions of the variables whose gradient `catch_up` adds to.
        self._behind = np.arange(len(batch.p))
        self._kept: dict[int, KeptRows] = {}
        #: The positions of the variables last offered.
        self._chosen = np.arange(0)
        self._offered, self._guests = Ledger(kept[0]), Store(kept[1])

    def advance(self, step: Step | None, call: Call) -> Offer:
        """A whole round in one message."""
        if step is not None:
            self.apply(step)
        return self._offer(call)

    def apply(self, step: Step) -> None:
        rows, lower, upper, beta, gradient, status = self._active
        _, own, at = np.intersect1d(step.variables, self._numbers, True, return_indices=True)
        beta[at] = step.beta[own]
        status[at] = status[at] & SECOND_GROUP | movability(beta[at], lower[at], upper[at])
        self._guests.receive(step.movers.names, step.movers.X)
        if self._tiles.is_compiled:
            self._add_effect(self._tiles, rows, step.movers, gradient)
        else:
            self._add_kept_effect(step.movers)

    def gradient(self, variables: Indices | None = None) -> Floats:
        """The gradient of these active variables, or of all."""
        return self._active.gradient[slice(None) if variables is None else self._find(variables)]

    def reset(self, variables: Indices, p: Floats) -> None:
        """Put these variables' gradient back to p, for `catch_up` to make anew."""
        self._behind = self._find(variables)
        self._active.gradient[self._behind] = p

    def catch_up(self, movers: Movers, exactly: bool) -> None:
        """Add the movers' effect to the variables that were last loaded, reset or taken back."""
        self._guests.receive(movers.names, movers.X)
        effect, targets = np.zeros(len(self._behind)), self._active.rows.pick(self._behind)
        self._add_effect(self._exact if exactly else self._tiles, targets, movers, effect)
        self._active.gradient[self._behind] += effect

    def sharpen(self) -> None:
        self._tiles, self._hosting, self._kept = self._exact, Hosting(self._exact), {}

    def count_in_play(self, measures: Measures) -> int:
        """How many variables a shrinking would leave. It does not pay while movers are kept."""
        if self._kept and not any(kept.thrashes for kept in self._kept.values()):
            return len(self._numbers)
        return int(in_play(self._active, measures).sum())

    def shrink(self, measures: Measures) -> int:
        """Return how many variables stay active. Those just offered do, since they may move."""
        stays = in_play(self._active, measures)
        stays[self._chosen] = True
        wider = Wider(self._active, np.flatnonzero(stays))
        self._wider.append((wider, self._numbers))
        self._active, self._numbers = wider.narrow(self._blocks), self._numbers[wider.active]
        self._kept = {}
        return len(self._numbers)

    def widen(self) -> int:
        """Take back the variables last set aside, and return how many are now active."""
        wider, self._numbers = self._wider.pop()
        self._behind = wider.rejoin(self._active, self._blocks)
        self._active, self._kept = wider.variables, {}
        return len(self._numbers)

    def _find(self, variables: Indices) -> Indices:
        return np.searchsorted(self._numbers, variables)

    def _offer(self, call: Call) -> Offer:
        measures = Measures.unknown(self._count)._replace(steps=call.steps)
        tactics = (CHEAP_ENTRIES if self._tiles.is_compiled else COSTLY_ENTRIES)._replace(
            smallest_block=call.quota, largest_block=call.quota
        )
        if call.most_free > tactics.greedy_above:
            tactics = tactics._replace(greedy_above=-1)
        targets = np.where(call.is_open, 0, np.inf)
        select_blocks(self._active, self._blocks, measures, targets, self._n_groups, tactics)
        members, ends = self._blocks.members, self._blocks.ends
        is_used = (np.arange(members.shape[1]) < ends[:, 1:]) & call.is_open[:, None]
        self._chosen = chosen = members[is_used & (members != NOBODY)]
        rows = np.unique(self._active.rows.items[chosen])
        names = self._name_of[rows]
        candidates = self._numbers[chosen], self._active.gradient[chosen]
        unsent = self._X[rows[self._offered.admit(names)]]
        return Offer(measures, self.count_in_play(measures), *candidates, names, unsent)

    def _host(self, tiles: Tiles, names: Indices) -> Tiles:
        return tiles.like(self._guests.take(names), self._workers)

    def _add_effect(self, tiles: Tiles, targets: Ragged, movers: Movers, out: Floats) -> None:
        guests = self._host(tiles, movers.names)
        guests.add_products(tiles, targets, movers.lists, movers.changes, out, self._workers)

    def _add_kept_effect(self, movers: Movers) -> None:
        rows, lists, gradient = self._active.rows, movers.lists, self._active.gradient

        def take(names: Indices) -> object:
            self._hosting.guests = self._host(self._tiles, names)
            return self._hosting.guests.take_movers(np.arange(len(names)))

        for k in np.flatnonzero(np.diff(lists.offsets) * np.diff(rows.offsets)).tolist():
            own, out = rows.items[rows.span(k)], gradient[rows.span(k)]
            names, changes = movers.names[lists.items[lists.span(k)]], movers.changes[lists.span(k)]
            if k not in self._kept:
                budget = self._budget / self._count
                self._kept[k] = KeptRows(self._hosting, own, self._n_names, budget, self._workers)
            if not self._kept[k].add_kept(names, take, changes, out):
                names, places = np.unique(names, return_inverse=True)
                alone = Movers(names, None, Ragged.single(places), changes)
                self._add_effect(self._tiles, Ragged.single(own), alone, out)
