"""Changes to the training matrix that make a fit cheaper or steadier, and no different."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, as_dense, read_only, split_range
from widemargin.solvers.linear import loops
from widemargin.solvers.linear.design import Design
from widemargin.threads import Workers

#: Rows from which the columns' medians and the share of zeros are judged.
SAMPLED_ROWS = 127
#: Sorting long rows is dear, so a first look takes only this many entries, or this many rows.
GLANCED_ENTRIES, GLANCED_ROWS = 1 << 15, 7
#: Dense rows are compressed if at most this share of their entries is not zero.
SPARSE_SHARE = 0.25
#: A column whose median is this many times its spread would cost the Hessian too many digits.
LARGE_OFFSET = 8
#: With more entries a column than this, a sparse matrix is not searched for empty ones.
ENTRIES_A_COLUMN = 4
#: Dense entries that one task compresses.
TASK_ENTRIES = 1 << 17


class Prepared(NamedTuple):
    design: Design
    #: What was taken from every row. Only a free intercept can make up for it.
    centre: Floats

    def restore(self, models: Floats) -> tuple[Floats, Floats]:
        """Turn each row of `models` into w and b for the rows as they were given."""
        weights = models[:, :-1]
        return weights, self.design.constant * models[:, -1] - weights @ self.centre


def prepare(X: Data, scaling: float | None, workers: Workers) -> Prepared:
    """Centre on medians, which keeps zeros and makes more, and store no zeros if most are."""
    centre = np.zeros(X.shape[1])
    if sparse.issparse(X):
        if scaling is None:
            X = _centre_full_columns(X, centre)
        return Prepared(Design(X, scaling, workers), centre)
    sample = _sample(X, min(max(GLANCED_ENTRIES // X.shape[1], GLANCED_ROWS), SAMPLED_ROWS))
    medians = _medians(sample) if scaling is None else centre
    if np.count_nonzero(sample != medians) <= SPARSE_SHARE * sample.size:
        if scaling is None:  # Here a wrong median would fill its column.
            centre = medians if len(sample) >= SAMPLED_ROWS else _medians(_sample(X))
        X = _compress(X, centre, workers)
    elif _is_offset(sample, medians).any():
        X, centre = X - medians, medians
    return Prepared(Design(X, scaling, workers), centre)


def drop_empty_columns(X: Data) -> tuple[Data, Indices | slice]:
    """Return the rest, and which they are. Hashed text has far more columns than entries."""
    if not sparse.issparse(X) or not 0 < X.nnz < ENTRIES_A_COLUMN * X.shape[1]:
        return X, slice(None)
    is_used = np.zeros(X.shape[1], bool)
    is_used[X.indices] = True
    used, numbers = np.flatnonzero(is_used), np.empty(X.shape[1], np.int32)
    numbers[used] = np.arange(len(used))
    return type(X)((X.data, numbers[X.indices], X.indptr), (X.shape[0], len(used))), used


def _sample(X: Data, count: int = SAMPLED_ROWS) -> Data:
    return X[:: max(X.shape[0] // count, 1)]


def _medians(sample: Floats) -> Floats:
    """The upper median, which is always one of the column's values."""
    return np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]


def _is_offset(sample: Floats, medians: Floats) -> Floats:
    return np.abs(medians) > LARGE_OFFSET / len(sample) * np.abs(sample - medians).sum(axis=0)


def _centre_full_columns(X: Data, centre: Floats) -> Data:
    """Only a column that is mostly filled has a median, so this at most doubles the entries."""
    height, sample = X.shape[0], _sample(X)
    full = np.flatnonzero(np.bincount(sample.indices) > sample.shape[0] / 2)
    if not len(full):
        return X
    medians = _medians(sample := as_dense(sample[:, full]))
    centre[full] = medians * _is_offset(sample, medians)
    if centre.any():
        centre *= np.bincount(X.indices, minlength=len(centre)) > height / 2
    if not centre.any():
        return X
    shifted = X - sparse.csr_array(np.ones((height, 1))) @ sparse.csr_array(centre[None])
    shifted.sort_indices()
    return shifted


def _compress(X: Floats, centre: Floats, workers: Workers) -> Data:
    X, counts = read_only(X), np.zeros(len(X) + 1, np.int64)

    def compress(part: slice) -> tuple[Floats, Floats]:
        block = X[part]
        columns, values = np.empty(block.size, np.uint32), np.empty(block.size)
        filled = loops.compress(block, centre, counts[1:][part], columns, values)
        return values[:filled].copy(), columns[:filled].astype(np.int32)

    parts = workers.share(compress, split_range(len(X), 1 + TASK_ENTRIES // X.shape[1]))
    values, columns = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_matrix((values, columns, counts.cumsum()), X.shape)
