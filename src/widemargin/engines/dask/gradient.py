"""The gradient of one batch, spread over the shards and kept in step with the client's β.

Any method may raise `WorkerLost`. β is then still right, and a new `SpreadGradient` starts from it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Data, Floats, Indices, Mask, split_range
from widemargin.engines.cpu.shrinking import SHRINK_TO, is_worth_trying
from widemargin.engines.dask.block import Block
from widemargin.engines.dask.cluster import Cluster
from widemargin.engines.dask.dealing import interleave
from widemargin.engines.dask.ledger import Ledger, Store
from widemargin.engines.dask.messages import Assignment, Call, Movers, Step, part_of
from widemargin.engines.dask.shard import Shard
from widemargin.engines.dask.share import Share
from widemargin.engines.interface import Measures
from widemargin.problem import Batch

#: Where many movers' effect is due, one message holds at most this many bytes of their rows, and
#: this many movers: a worker frees its memory only once it has answered.
MESSAGE_BYTES, MESSAGE_MOVERS = 16 << 20, 1 << 14
#: However many shards there are, each may offer this many variables for a problem.
SMALLEST_QUOTA = 32


class Sizes(NamedTuple):
    #: The variables of one problem in a round.
    block: int
    #: The rows that each process keeps of those it was sent.
    kept: int


class SpreadGradient:
    def __init__(
        self, cluster: Cluster, batch: Batch, beta: Floats, sizes: Sizes, is_sharp: bool
    ) -> None:
        """Start from the batch's p. The rows of `batch` are names, and `beta` stays shared."""
        self._cluster, self._batch, self._beta = cluster, batch, beta
        self.deal = cluster.deals
        self._quota = max(sizes.block // cluster.n_shards, SMALLEST_QUOTA)
        self._places = cluster.split(batch.rows.items)
        kept = sizes.kept // cluster.n_shards, sizes.kept
        self._offered, self._sent = [Store(kept[0]) for _ in self._places], Ledger(kept[1])
        assignments, settings = [], (cluster.n_rows, self._quota, *kept, is_sharp)
        for own in self._places:
            names = batch.rows.items[own]
            part = part_of(batch, own, names // cluster.n_shards, beta, batch.p)
            assignments.append(Assignment(part, own, names, *settings))
        cluster.ask_each(Shard.load, assignments)
        #: β as it stood at each shrinking.
        self._before_shrinking: list[Floats] = []
        self._n_active = self._fewest_in_play = len(beta)
        self._moves_since_shrinking = 0
        #: The last move, which goes out with the next message.
        self._step: Step | None = None

    @property
    def is_shrunk(self) -> bool:
        return bool(self._before_shrinking)

    def measure(self, is_open: Mask, measures: Measures) -> Block:
        """Write the open problems' measures, and return their blocks."""
        call = Call(is_open, self._quota, measures.free[is_open].max(), measures.steps)
        step, self._step = self._step, None
        offers = self._cluster.ask(Share.advance, step, call)
        lows, highs, _, _, free = map(np.array, zip(*(one.measures for one in offers), strict=True))
        low, high = lows.min(axis=0)[is_open], highs.max(axis=0)[is_open]
        measures.low[is_open], measures.high[is_open] = low, high
        measures.violation[is_open] = (high - low).max(axis=1, initial=0)
        measures.free[is_open] = free.sum(axis=0)[is_open]
        self._fewest_in_play = sum(one.n_in_play for one in offers)
        return Block.of(offers, self._offered)

    def move(self, variables: Indices, values: Floats, names: Indices, X: Data) -> None:
        """Give these ascending variables new values. X holds their rows, by ascending name."""
        moved = np.flatnonzero(values != self._beta[variables])
        if len(moved):
            variables, values = variables[moved], values[moved]
            changes = values - self._beta[variables]
            movers = self._movers(variables, changes, lambda new: X[np.searchsorted(names, new)])
            self._beta[variables], self._step = values, Step(variables, values, movers)
            self._moves_since_shrinking += len(moved)

    def values(self, variables: Indices | None = None) -> Floats:
        """The gradient of these active variables, or of all."""
        self._flush()
        if variables is None:
            return interleave(self._cluster.ask(Share.gradient), self._places)
        places = self._cluster.split(self._batch.rows.items[variables])
        parts = self._cluster.ask_each(Share.gradient, [variables[own] for own in places])
        return interleave(parts, places)

    def reset(self, variables: Indices, p: Floats) -> None:
        """Put these variables' gradient back to p, for `catch_up` to make anew."""
        self._flush()
        owned = [variables[own] for own in self._cluster.split(self._batch.rows.items[variables])]
        self._cluster.ask_each(Share.reset, owned, [p[own] for own in owned])

    def catch_up(self, changes: Floats, exactly: bool) -> None:
        """Add the effect of these changes to the variables last loaded, reset or taken back."""
        moved = np.flatnonzero(changes)
        at_once = min(1 + int(MESSAGE_BYTES / self._cluster.row_bytes), MESSAGE_MOVERS)
        for part in split_range(len(moved), at_once):
            movers = self._movers(moved[part], changes[moved[part]], self._cluster.gather)
            self._cluster.ask(Share.catch_up, movers, exactly)

    def sharpen(self) -> None:
        self._cluster.ask(Share.sharpen)

    def shrink_if_worthwhile(self, measures: Measures) -> None:
        if not is_worth_trying(self._moves_since_shrinking, self._n_active, len(measures.free)):
            return
        self._moves_since_shrinking = 0
        most = SHRINK_TO * self._n_active
        if self._fewest_in_play > most:  # This spares most rounds a message.
            return
        if sum(self._cluster.ask(Share.count_in_play, measures)) <= most:
            self._n_active = sum(self._cluster.ask(Share.shrink, measures))
            self._before_shrinking.append(self._beta.copy())

    def widen(self) -> None:
        """Take back the variables last set aside, and give them the moves that they missed."""
        self._flush()
        self._n_active, self._moves_since_shrinking = sum(self._cluster.ask(Share.widen)), 0
        self.catch_up(self._beta - self._before_shrinking.pop(), exactly=False)

    def _flush(self) -> None:
        step, self._step = self._step, None
        if step is not None:
            self._cluster.ask(Share.apply, step)

    def _movers(
        self, variables: Indices, changes: Floats, fetch: Callable[[Indices], Data]
    ) -> Movers:
        """They must be sent, and in this order, since the ledger takes it that they are."""
        lists = self._batch.rows.pick(variables)
        names, positions = np.unique(lists.items, return_inverse=True)
        X = fetch(names[self._sent.admit(names)])
        return Movers(names, X, lists._replace(items=positions), changes)
