"""A Dask collection as chunks of whole rows, which must come out the same if recomputed."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from scipy import sparse

from widemargin.arrays import Data
from widemargin.engines.dask.client import WorkerLost
from widemargin.engines.dask.dealing import stack
from widemargin.engines.remote import is_dask


class RowsLostError(RuntimeError):
    """A worker died in mid-fit, and the cluster could not make the same rows again."""


@contextmanager
def explaining_lost_rows() -> Iterator[None]:
    """For waiting on rows that have been computed once already."""
    try:
        yield
    except WorkerLost:
        raise
    except Exception as error:
        raise RowsLostError(
            "A worker was lost in mid-fit, and its rows cannot be recomputed: "
            f"{str(error).rstrip('.') or type(error).__name__}. A fit outlives a worker if X is "
            "read from files or computed with a fixed seed, and some worker is left."
        ) from error


class Seal(NamedTuple):
    """What a chunk must be like again, if it has to be recomputed."""

    n_rows: int
    n_bytes: int
    checksum: int

    @classmethod
    def of(cls, chunk: Data) -> "Seal":
        parts = (chunk.indptr, chunk.indices, chunk.data) if sparse.issparse(chunk) else [chunk]
        checksum = 0
        for part in parts:
            checksum = zlib.crc32(part.ravel(), checksum)
        return cls(chunk.shape[0], sum(part.nbytes for part in parts), checksum)

    def check(self, chunk: Data) -> Data:
        if Seal.of(chunk) != self:
            raise ValueError("they came out different the second time")
        return chunk


def check_collection(X: Any) -> None:
    if isinstance(X, Delayed) or not hasattr(X, "ndim"):
        raise TypeError(f"Dask input must be an array or a DataFrame, not a {type(X).__name__}.")
    if np.isnan(X.shape[1:]).any():
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes().")


def with_whole_rows(X: da.Array) -> da.Array:
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def split_into_chunks(collection: Any) -> list[Delayed]:
    """The graph is not optimised: X and y must share a shuffle, or their rows would not match."""
    check_collection(collection)
    if isinstance(collection, da.Array):
        return list(with_whole_rows(collection).to_delayed(optimize_graph=False).ravel())
    return collection.to_delayed(optimize_graph=False)


def join(parts: Sequence[Any]) -> Any:
    """A collection's computed chunks as one array or table."""
    filled = [part for part in parts if part.shape[0]] or parts  # An empty one may be of any type.
    return pd.concat(filled) if hasattr(filled[0], "iloc") else stack(filled)


def compute_together(inputs: Sequence[Any]) -> tuple[Any, ...]:
    """The inputs, with those that are Dask's computed from one graph."""
    lists = [split_into_chunks(one) if is_dask(one) else [] for one in inputs]
    computed = dask.compute(*lists, optimize_graph=False)
    return tuple(join(parts) if parts else one for one, parts in zip(inputs, computed, strict=True))
