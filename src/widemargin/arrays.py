"""Names for the kinds of array that pass between the rooms."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
#: A dense or CSR matrix of float64 or, for a kernel that takes them, any sequence of objects.
Data: TypeAlias = Any


class Ragged(NamedTuple):
    """Lists of indices, end to end: list k is `items[offsets[k] : offsets[k + 1]]`."""

    items: Indices
    offsets: Indices

    @classmethod
    def single(cls, items: Indices) -> "Ragged":
        return cls(items, np.array([0, len(items)]))

    def span(self, k: int) -> slice:
        return slice(self.offsets[k], self.offsets[k + 1])

    def pick(self, positions: Indices) -> "Ragged":
        """Keep the items at these ascending positions, each in its own list."""
        return Ragged(self.items[positions], positions.searchsorted(self.offsets))


def count_rows(X: Data) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Data, rows: Indices) -> Data:
    if isinstance(X, Sequence):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def as_dense(X: Data) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def split_range(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def deal_folds(strata: NDArray[Any], count: int, seed: int) -> Indices:
    """Each row's fold. The rows of each stratum are shuffled, and dealt out like cards."""
    order = np.random.default_rng(seed).permutation(len(strata))
    return np.argsort(order[np.argsort(strata[order], kind="stable")]) % count


@lru_cache(maxsize=1)
def random_direction(size: int, seed: int = 0) -> Floats:
    """The last one is kept, because a new generator takes a twentieth of a small fit's time."""
    return read_only(np.random.default_rng(seed).standard_normal(size))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written, so that Numba compiles once for both kinds of array."""
    view = array.view()
    view.flags.writeable = False
    return view
