"""The shards of one fit: deal them to the workers, talk to them, and deal again after a loss."""

import itertools
import time
from collections.abc import Callable, Sequence

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from distributed import Client, Future

from widemargin.arrays import Data, Indices, split_range
from widemargin.engines.dask.actors import Actors
from widemargin.engines.dask.chunks import Seal, explaining_lost_rows
from widemargin.engines.dask.client import POLL_SECONDS, list_workers, released, settle
from widemargin.engines.dask.dealing import deal_out, interleave, shard_of, stack
from widemargin.engines.dask.shard import Shard
from widemargin.engines.interface import Resources
from widemargin.kernels import Kernel


class Cluster(Actors):
    def __init__(
        self, client: Client, chunks: Sequence[Delayed], seals: Sequence[Seal], n_columns: int
    ) -> None:
        """`chunks` say how to compute the rows again; only the shards hold them."""
        super().__init__(client)
        self._chunks, self._seals = chunks, seals
        self.n_rows, self.n_columns = sum(seal.n_rows for seal in seals), n_columns
        #: What a row takes in a message, on average.
        self.row_bytes = sum(seal.n_bytes for seal in seals) / self.n_rows
        #: Each shard's matrix.
        self.rows: list[Future] = []
        #: How often the rows have been dealt. What the shards learnt before the last time is gone.
        self.deals = 0

    @property
    def n_shards(self) -> int:
        return len(self.rows)

    def deal(self, chunks: Sequence[Delayed]) -> None:
        """Give each worker an equal shard."""
        self.close()
        client, workers = self.client, list(list_workers(self.client).items())[: self.n_rows]
        firsts = itertools.accumulate((seal.n_rows for seal in self._seals), initial=0)
        checked = [
            (delayed(seal.check)(chunk), first)
            for chunk, seal, first in zip(chunks, self._seals, firsts, strict=False)
            if seal.n_rows
        ]
        hands = (
            delayed(deal_out)(chunk, first, shard, len(workers))
            for shard in range(len(workers))
            for chunk, first in checked
        )
        shards = []
        with released(client.compute(list(hands), optimize_graph=False)) as pieces:
            for (address, threads), hand in zip(
                workers, split_range(len(pieces), len(checked)), strict=True
            ):
                place = {"workers": [address], "allow_other_workers": True, "pure": False}
                self.rows.append(client.submit(stack, pieces[hand], **place))
                shards.append(client.submit(Shard, self.rows[-1], threads, actor=True, **place))
        self._adopt(shards)
        self.deals += 1

    def close(self) -> None:
        self._futures, self.rows = self._futures + self.rows, []
        super().close()

    def locate_rows(self) -> list[str]:
        """The worker that has each shard's matrix, once Dask has recomputed any that were lost."""
        while True:
            settle(self.client, self.rows)
            holders = self.client.who_has(self.rows)
            if all(holders.get(future.key) for future in self.rows):
                return [holders[future.key][0] for future in self.rows]
            time.sleep(POLL_SECONDS)  # The news of a loss is still on its way to the futures.

    def prepare(self, kernel: Kernel, resources: Resources) -> float:
        """Have the shards make their tiles, and return the precision that suits them all."""
        return min(self.ask(Shard.prepare, kernel, resources))

    def split(self, names: Indices) -> list[Indices]:
        """For each shard, the positions in `names` of the rows that it holds."""
        shards = shard_of(names, self.n_shards)
        return [np.flatnonzero(shards == shard) for shard in range(self.n_shards)]

    def gather(self, names: Indices, method: Callable[..., Data] = Shard.take) -> Data:
        """These rows, or what a method makes of each, in their order."""
        places = self.split(names)
        parts = self.ask_each(method, [names[own] // self.n_shards for own in places])
        return interleave(parts, places)

    def map_rows(self, function: Callable[[Data], Data], names: Indices) -> Data:
        """function(these rows), computed where they are."""
        return self.persevere(
            lambda: self.gather(names, lambda shard, rows: shard.map_rows(function, rows))
        )

    def _recover(self) -> None:
        with explaining_lost_rows():
            self.deal(self._chunks)
