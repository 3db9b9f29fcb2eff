"""The data's rows on the card, from which dense float64 tiles are gathered."""

import torch
from scipy import sparse
from torch import Tensor

from widemargin.arrays import Data
from widemargin.engines.cuda.card import Card


class DenseRows:
    def __init__(self, X: Data, card: Card) -> None:
        card.require(X.nbytes)
        self.count, self.width = X.shape
        self._X = card.put(X)

    def take(self, rows: Tensor) -> Tensor:
        return self._X[rows]


class SparseRows:
    """CSR on the card. Only the rows of one tile are ever dense."""

    def __init__(self, X: Data, card: Card) -> None:
        card.require(16 * X.nnz)
        self.count, self.width = X.shape
        self._starts, self._columns = card.put(X.indptr).long(), card.put(X.indices).long()
        self._values = card.put(X.data)

    def take(self, rows: Tensor) -> Tensor:
        flat = rows.flatten()
        lengths = self._starts[flat + 1] - self._starts[flat]
        owner = torch.repeat_interleave(lengths)
        entry = torch.arange(len(owner), device=flat.device)
        entry += (self._starts[flat] + lengths - lengths.cumsum(0))[owner]
        tile = self._values.new_zeros((len(flat), self.width))
        tile[owner, self._columns[entry]] = self._values[entry]
        return tile.view(*rows.shape, self.width)


Rows = DenseRows | SparseRows


def load_rows(X: Data, card: Card) -> Rows:
    return SparseRows(X, card) if sparse.issparse(X) else DenseRows(X, card)
