"""One pass over the training matrix: its range, its variance, and which rows are equal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite

from widemargin.arrays import Data, Floats, Indices, read_only, split_range
from widemargin.compiling import compiled_lean
from widemargin.threads import Workers

#: The sizes of value whose squares float64 can hold and add.
SMALLEST, LARGEST = 1e-140, 1e140
#: Odd multipliers whose bits look random.
SCATTER, SCATTER_COLUMNS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
#: Entries that one task reads.
CHUNK_ENTRIES = 1 << 20


class Survey:
    def __init__(self, X: Data, workers: Workers) -> None:
        n, self._width = X.shape
        if sparse.issparse(X):
            starts, columns, values = X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data
        else:  # Dense rows are CSR rows whose columns go without saying.
            starts, columns, values = np.arange(n + 1) * self._width, np.arange(0), X.ravel()
        self._rows = starts, columns, read_only(np.ascontiguousarray(values))
        self._hashes, self._moments = np.empty(n, np.uint64), np.empty((3, n))

        def describe(rows: slice) -> None:
            _describe(*self._rows, self._width, rows.start, rows.stop, self._hashes, self._moments)

        workers.share(describe, split_range(n, 1 + CHUNK_ENTRIES * n // (len(values) + 1)))
        self._size = self._moments[0].max()
        if not self._size < LARGEST:
            assert_all_finite(X, input_name="X")
            raise ValueError(
                f"X has large values, up to {abs(X).max():.1e}; the range that a fit can work in "
                f"ends at {LARGEST:.0e}. Scale the columns, for example with MaxAbsScaler."
            )

    def refuse_tiny_values(self) -> None:
        """For a kernel that takes its scale from the data, where the squares would underflow."""
        if 0 < self._size < SMALLEST:
            raise ValueError(
                f"X has only tiny values, below {self._size:.1e}; the range that this kernel can "
                f"work in starts at {SMALLEST:.0e}. Multiply the columns by a constant."
            )

    def variance(self, weights: Floats) -> float:
        """The variance of all the entries, with each row counted by its weight."""
        self.refuse_tiny_values()
        _, means, variances = self._moments
        shares, means = weights / weights.sum(), means - means[weights.argmax()]
        return float((shares * (variances + (means - (shares * means).sum()) ** 2)).sum())

    def first_equal(self, rows: Indices, targets: Floats) -> Indices:
        """For each of `rows`, the position among them of the first with its values and target."""
        table = np.full(1 << (2 * len(rows)).bit_length(), -1)
        first = np.empty(len(rows), np.int64)
        _find_first(*self._rows, self._hashes, rows, targets.astype(np.float64), table, first)
        return first


@compiled_lean
def _describe(
    starts: Indices,
    columns: Indices,
    values: Floats,
    width: int,
    first: int,
    last: int,
    hashes: NDArray[np.uint64],
    moments: Floats,
) -> None:
    """Write each row's hash, and its sum of sizes, mean and variance."""
    for row in range(first, last):
        begin, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        zeros = width - (starts[row + 1] - starts[row])
        # Sums are taken from the row's first value, so that an offset costs them no digits.
        origin = 0.0 if zeros else values[begin]
        size = total = squares = 0.0
        tag = np.uint64(0)
        for entry in range(begin, end):
            value = values[entry]
            size += abs(value)
            total += value - origin
            squares += (value - origin) * (value - origin)
            column = np.uint64(columns[entry]) if len(columns) else entry - begin
            bits, mixer = np.float64(value).view(np.uint64), (column + SCATTER) * SCATTER_COLUMNS
            tag += (bits ^ bits >> np.uint64(32)) * (mixer ^ mixer >> np.uint64(32))
        hashes[row], moments[0, row] = tag, size
        moments[1, row] = origin + total / width
        moments[2, row] = max(squares / width - (total / width) * (total / width), 0.0)


@compiled_lean
def _find_first(
    starts: Indices,
    columns: Indices,
    values: Floats,
    hashes: NDArray[np.uint64],
    rows: Indices,
    targets: Floats,
    table: NDArray[Any],
    first: Indices,
) -> None:
    """A hash table with linear probing. A match of hashes is confirmed entry by entry."""
    for position in range(len(rows)):
        row = rows[position]
        bits = np.float64(targets[row]).view(np.uint64)
        key = (hashes[row] + (bits ^ bits >> np.uint64(32)) * SCATTER_COLUMNS) * SCATTER
        slot, length = np.int64(key >> np.uint64(32)), starts[row + 1] - starts[row]
        while True:
            slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot] = position
                break
            other = rows[table[slot]]
            if hashes[other] != hashes[row] or targets[other] != targets[row]:
                continue
            differences = abs(starts[other + 1] - starts[other] - length)
            for step in range(0 if differences else length):
                mine, theirs = np.uint64(starts[row] + step), np.uint64(starts[other] + step)
                differences += values[mine] != values[theirs]
                differences += len(columns) > 0 and columns[mine] != columns[theirs]
            if not differences:
                break
        first[position] = table[slot]
