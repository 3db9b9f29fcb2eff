"""From Dask collections to rows on a cluster, and their few numbers a row on the client."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
from dask import delayed
from dask.delayed import Delayed
from distributed import Client, futures_of

from widemargin.arrays import Data
from widemargin.engines.dask.chunks import Seal, join, split_into_chunks
from widemargin.engines.dask.client import released, result_of, settle
from widemargin.engines.dask.cluster import Cluster
from widemargin.engines.remote import RemoteRows, is_dask


@contextmanager
def loaded(
    client: Client, X: Any, read: Callable[[Any], Data], columns: Sequence[Any]
) -> Iterator[tuple[RemoteRows, list[Any]]]:
    """Yield the rows of X, each chunk as `read` returns it, and the columns in memory."""
    chunks = [delayed(read)(chunk) for chunk in split_into_chunks(X)]
    parts = [split_into_chunks(column) if is_dask(column) else [] for column in columns]
    with ExitStack() as exits:
        with _persisted(client, [chunks, *parts]) as (held, *held_parts):
            seals = _compute(client, [delayed(Seal.of)(chunk) for chunk in held])
            if not any(seal.n_rows for seal in seals):
                raise ValueError("X has no rows.")
            columns = [
                join(_compute(client, some)) if some else column
                for column, some in zip(columns, held_parts, strict=True)
            ]
            cluster = exits.enter_context(closing(Cluster(client, chunks, seals, X.shape[1])))
            cluster.deal(held)
        yield RemoteRows(cluster, np.arange(cluster.n_rows)), columns


@contextmanager
def _persisted(client: Client, lists: list[list[Delayed]]) -> Iterator[list[list[Delayed]]]:
    held = client.persist([one for some in lists for one in some], optimize_graph=False)
    with released(futures_of(held)):
        each = iter(held)
        yield [[next(each) for _ in some] for some in lists]


def _compute(client: Client, tasks: list[Delayed]) -> list[Any]:
    with released(client.compute(tasks, optimize_graph=False)) as futures:
        settle(client, futures)
        return [result_of(client, future) for future in futures]
