"""Equal rows become one weighted row, which is faster and makes weights and repeats one problem."""

import numpy as np

from widemargin.arrays import Floats, Indices


class MergedRows:
    def __init__(self, rows: Indices, first_equal: Indices, weights: Floats) -> None:
        """`rows` are those of positive weight, and `first_equal` is as `Survey` gives it."""
        is_first = first_equal == np.arange(len(rows))
        self._rows, self._row_weights = rows, weights[rows]
        self._merged_into = (is_first.cumsum() - 1)[first_equal]
        #: The row of the data that stands for each merged row, and their total weight.
        self.rows = rows[is_first]
        self.weights = np.bincount(self._merged_into, self._row_weights).astype(np.float64)
        self.copies = np.bincount(self._merged_into)

    def join(self, rows: Indices, coefficients: Floats) -> Floats:
        """The inverse of `split`. Columns for rows that have no weight here are dropped."""
        is_here = np.isin(rows, self._rows)
        columns = self._merged_into[np.searchsorted(self._rows, rows[is_here])]
        joined = np.zeros((len(coefficients), len(self.rows)))
        np.add.at(joined.T, columns, coefficients.T[is_here])
        return joined

    def split(self, coefficients: Floats, cost: float) -> tuple[Indices, Floats]:
        """Return the support rows, and their share of the merged rows' columns of coefficients.

        Equal rows fill up in turn to cost × weight, so that as few as possible are support vectors.
        """
        members = np.asarray(coefficients.any(axis=0))[self._merged_into].nonzero()[0]
        if len(self.rows) == len(self._rows):
            return self._rows[members], coefficients.take(members, axis=1)
        members = members[np.argsort(self._merged_into[members], kind="stable")]
        merged, weights = self._merged_into[members], self._row_weights[members]
        before = weights.cumsum() - weights
        before -= before[np.searchsorted(merged, merged)]
        whole = coefficients[:, merged]
        cost = min(cost, 2 * np.abs(whole).max(initial=0) / weights.min(initial=1))  # If infinite.
        shares = np.clip(np.abs(whole) - cost * before, 0, cost * weights)
        shares = np.where(np.abs(whole) >= cost * self.weights[merged], cost * weights, shares)
        kept = np.flatnonzero(shares.any(axis=0))
        kept = kept[np.argsort(members[kept])]
        return self._rows[members[kept]], (np.sign(whole) * shares)[:, kept]
