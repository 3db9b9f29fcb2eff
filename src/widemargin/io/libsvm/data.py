"""Data files: a label, and then `index:value` for each feature that is not zero."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Floats, Indices, Mask
from widemargin.io.atomic import StrPath, replacing
from widemargin.io.faults import blaming
from widemargin.io.libsvm.lines import read_lines
from widemargin.io.libsvm.parsing import parse_rows
from widemargin.io.libsvm.writing import format_rows


class DataFile(NamedTuple):
    path: StrPath
    #: Index i is column i.
    X: sparse.csr_array
    y: Floats
    line_numbers: Indices

    @classmethod
    def read(cls, path: StrPath) -> "DataFile":
        return cls.parse(path, read_lines(path))

    @classmethod
    def parse(cls, path: StrPath, lines: list[bytes]) -> "DataFile":
        labels, X, line_numbers = parse_rows(path, lines)
        if not len(labels):
            raise ValueError(f"{path} has no rows of data.")
        return cls(path, X, labels.ravel(), line_numbers)

    def take(self, rows: Indices) -> "DataFile":
        return DataFile(self.path, self.X[rows], self.y[rows], self.line_numbers[rows])

    def refuse(self, is_faulty: Mask, cause: str, values: Floats) -> None:
        """Raise for the first faulty row, whose value takes the place of {} in `cause`."""
        if is_faulty.any():
            row = is_faulty.argmax()
            with blaming(self.path, self.line_numbers[row]):
                raise ValueError(cause.format(f"{values[row]:.15g}"))


def read_libsvm(
    path: StrPath, *, n_features: int | None = None, zero_based: bool | None = None
) -> tuple[sparse.csr_array, Floats]:
    """Return the rows and the labels of a LIBSVM data file. A faulty line is named, with its fault.

    Parameters
    ----------
    n_features : int, optional
        The least number of columns, for a file that leaves the last ones out.
    zero_based : bool, optional
        Whether column 0 is index 0, and not index 1. By default, whether the file uses index 0.
    """
    data = DataFile.read(path)
    with blaming(path):
        return to_columns(data.X, n_features, zero_based), data.y


def write_libsvm(X: Any, y: Any, path: StrPath, *, zero_based: bool = False) -> None:
    """Write a LIBSVM data file, whole or not at all. Every number reads back exactly."""
    from sklearn.utils import check_X_y  # It is slow to load, and reading does without.

    X, y = check_X_y(X, y, accept_sparse="csr", dtype=np.float64)
    if y.dtype.kind not in "biuf":
        raise ValueError(f"LIBSVM's labels are numbers; got {y.tolist()[0]!r}.")
    with replacing(path) as file:
        file.writelines(format_rows(y[:, None].astype(np.float64), to_indices(X, zero_based)))


def to_columns(
    X: sparse.csr_array, n_features: int | None, zero_based: bool | None
) -> sparse.csr_array:
    """From a column for each index to a matrix whose first column is the first feature."""
    uses_zero = bool((X.indices == 0).any())
    if uses_zero and zero_based is not None and not zero_based:
        raise ValueError("it uses index 0, so zero_based cannot be False.")
    first = 0 if uses_zero or zero_based else 1
    width = max(X.shape[1] - first, n_features or 1)
    return sparse.csr_array((X.data, X.indices - first, X.indptr), (X.shape[0], width))


def to_indices(X: Any, zero_based: bool) -> sparse.csr_array:
    """The inverse of `to_columns`, with no stored zero."""
    (n_rows, width), first = X.shape, 0 if zero_based else 1
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        values, columns, offsets = X.data, X.indices, X.indptr
    else:  # SciPy takes five times as long.
        places = np.flatnonzero(X != 0)
        values, columns = X.ravel()[places], places % width
        offsets = np.searchsorted(places, width * np.arange(n_rows + 1))
    return sparse.csr_array((values, columns + first, offsets), (n_rows, width + first))


def pick_columns(X: sparse.csr_array, indices: Indices) -> sparse.csr_array:
    """These ascending columns, at a cost that does not grow with the width. X may lack some."""
    if indices.max(initial=0) < X.shape[1] <= X.nnz:
        return X[:, indices]
    places = np.searchsorted(indices, X.indices)
    kept = np.flatnonzero(np.append(indices, -1)[places] == X.indices)
    arrays = X.data[kept], places[kept], np.searchsorted(kept, X.indptr)
    return sparse.csr_array(arrays, (X.shape[0], len(indices)))
