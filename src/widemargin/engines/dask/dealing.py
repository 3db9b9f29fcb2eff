"""Deal rows out among the shards, and put the shards' answers back in the rows' order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Data, Indices, as_dense
from widemargin.engines.status import SCATTER


def shard_of(names: Indices, n_shards: int) -> Indices:
    """Rows are dealt round like cards, so that row i is number i // n_shards of its shard.

    Each deal starts at a shard of its own. Every shard is then a fair sample of equal size,
    however the rows are chunked, sorted or interleaved.
    """
    return (names + (names // n_shards * SCATTER >> 16)) % n_shards


def deal_out(chunk: Data, first: int, shard: int, n_shards: int) -> Data:
    """One shard's rows of a chunk that starts at row `first`."""
    return chunk[np.flatnonzero(shard_of(first + np.arange(chunk.shape[0]), n_shards) == shard)]


def stack(parts: Sequence[Data]) -> Data:
    parts = [part for part in parts if part.shape[0]] or parts
    if all(map(sparse.issparse, parts)):
        return sparse.vstack(parts, format="csr")
    return np.concatenate([as_dense(part) for part in parts])


def interleave(parts: Sequence[Data], places: Sequence[NDArray[Any]]) -> Data:
    """The rows of all the parts, in the order of their places."""
    order = np.argsort(np.concatenate(places), kind="stable")
    if any(map(sparse.issparse, parts)):
        return stack(parts)[order]
    filled = [part for part in parts if len(part)] or parts  # An empty one may be of any shape.
    out = np.empty_like(filled[0], shape=(len(order), *filled[0].shape[1:]), order="C")
    ends = np.cumsum([len(part) for part in filled])
    for part, own in zip(filled, np.split(np.argsort(order), ends), strict=False):
        out[own] = part
    return out
