"""Wide rows travel once. The same few come up round after round, so their receiver keeps them.

The sender's `Ledger` and the receiver's `Store` are shown the same names in the same order, so
they agree on what is kept without a word about it.
"""

from collections import deque

import numpy as np

from widemargin.arrays import Data, Indices, Mask
from widemargin.engines.dask.dealing import interleave

#: Rows are kept as the parcels that they came in, and looking through more would take too long.
MOST_PARCELS = 64


class Ledger:
    def __init__(self, capacity: int) -> None:
        """`capacity` is in rows, and does not count the latest parcel."""
        self._capacity = capacity
        self._parcels: deque[Indices] = deque()

    def admit(self, names: Indices) -> Mask:
        """Return which of these distinct rows have to be sent. Afterwards all of them are kept."""
        parcels = self._parcels
        while len(parcels) >= MOST_PARCELS or sum(map(len, parcels)) > self._capacity:
            parcels.popleft()
        is_new = ~np.isin(names, np.concatenate([names[:0], *parcels]), assume_unique=True)
        parcels.append(names[is_new])
        return is_new


class Store(Ledger):
    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self._rows: deque[Data] = deque()

    def receive(self, names: Indices, X: Data) -> None:
        """X holds those of these rows that the sender's ledger said to send."""
        self.admit(names)
        self._rows.append(X)
        while len(self._rows) > len(self._parcels):
            self._rows.popleft()

    def find(self, names: Indices) -> list[tuple[Data, Indices]]:
        """Some of the rows last received, by ascending name, as pieces and their names."""
        pieces, ends = [], np.append(names, -1)
        for parcel, X in zip(self._parcels, self._rows, strict=True):
            is_wanted = ends[names.searchsorted(parcel)] == parcel
            pieces.append((X if is_wanted.all() else X[is_wanted], parcel[is_wanted]))
        return pieces

    def take(self, names: Indices) -> Data:
        return interleave(*zip(*self.find(names), strict=True))
