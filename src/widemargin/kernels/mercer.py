"""Mercer's test: a kernel's Gram matrices are symmetric and positive semi-definite."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import check_array

from widemargin.arrays import Data, Floats, as_dense, count_rows, take_rows
from widemargin.rules import NOT_NEGATIVE

#: The Gram matrix and its eigenvalue then take 2 GB and about a minute.
MOST_ROWS = 10_000
#: The error that an entry may have, relative to the largest, when computed in float64 or float32.
ROUNDING_64, ROUNDING_32 = 1e-12, 1e-6


@dataclass(frozen=True, eq=False)
class MercerTest:
    """The verdict on one Gram matrix K. One sample can refute a kernel, but cannot prove it.

    Attributes
    ----------
    valid : bool
        Whether K is symmetric and positive semi-definite, to within rounding.
    asymmetry : float
        The largest |Kᵢⱼ − Kⱼᵢ|.
    lowest_eigenvalue : float
        That of the symmetric part of K.
    witness : array, pair of int or None
        A unit vector c with cᵀKc < 0 or, if asymmetry is the only fault, rows (i, j) with
        Kᵢⱼ ≠ Kⱼᵢ. None if K is valid.
    """

    valid: bool
    asymmetry: float
    lowest_eigenvalue: float
    witness: Floats | tuple[int, int] | None = field(repr=False)

    def __bool__(self) -> bool:
        return self.valid


def check_mercer(kernel: Any, X: Data = None, *, tol: float | None = None) -> MercerTest:
    """Test a kernel on the rows X, or a Gram matrix by itself.

    `kernel` is a `Kernel`, a function of two sets of rows, a function of two rows, or the matrix.
    `tol` is the rounding error allowed in an entry, relative to the largest: by default 1e-12, or
    1e-6 for float32.

    >>> test = check_mercer(lambda x, z: abs(x - z), [0.0, 1.0, 3.0])
    >>> test.valid, round(test.lowest_eigenvalue, 3)
    (False, -3.202)
    """
    given = X if callable(kernel) else kernel
    if given is None or isinstance(kernel, str):
        raise TypeError("check_mercer takes a callable kernel and rows X, or a Gram matrix.")
    if not 0 < (n := count_rows(given)) <= MOST_ROWS:
        raise ValueError(f"check_mercer takes 1 to {MOST_ROWS:,} rows, not {n:,}; pass a sample.")
    if not (tol is None or NOT_NEGATIVE.allows(tol)):
        raise ValueError(f"tol must be {NOT_NEGATIVE.wording}, not {tol!r}.")
    gram = _evaluate(kernel, X) if callable(kernel) else kernel
    gram = check_array(as_dense(gram), dtype=[np.float64, np.float32], input_name="Gram matrix")
    if gram.shape != (n, n):
        raise ValueError(f"A Gram matrix of {n} rows must be square, but this is {gram.shape}.")
    if tol is None:
        tol = ROUNDING_32 if gram.dtype == np.float32 else ROUNDING_64
    return _examine(gram.astype(np.float64, copy=False), tol)


def is_valid(gram: Floats, tol: float) -> bool:
    """The verdict alone, which a Cholesky factor gives ten times faster than an eigenvalue."""
    entry, eigenvalue = _allowances(gram, tol)
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += eigenvalue
    factor = partial(linalg.lapack.dpotrf, lower=True, clean=False, overwrite_a=True)
    return not factor(shifted.T)[1] and (gram - gram.T).max() <= entry


def _allowances(gram: Floats, tol: float) -> tuple[float, float]:
    """Independent errors in the entries move an eigenvalue by about 2√n times their size."""
    entry = tol * max(gram.max(), -gram.min()) + np.finfo(np.float64).tiny
    return entry, 2 * len(gram) ** 0.5 * entry


def _examine(gram: Floats, tol: float) -> MercerTest:
    entry, eigenvalue = _allowances(gram, tol)
    i, j = divmod(int((gram - gram.T).argmax()), len(gram))
    asymmetry = float(gram[i, j] - gram[j, i])
    values, vectors = linalg.eigh((gram + gram.T) / 2, subset_by_index=(0, 0), overwrite_a=True)
    witness = vectors[:, 0] if values[0] < -eigenvalue else (i, j) if asymmetry > entry else None
    return MercerTest(witness is None, asymmetry, float(values[0]), witness)


def _evaluate(function: Callable[[Any, Any], Any], X: Data) -> Any:
    if isinstance(X, list | tuple) and isinstance(X[0], list | tuple):
        with suppress(ValueError):  # Lists that are not rows of numbers stay as they are.
            X = np.asarray(X, dtype=np.float64)
    X = X.tocsr() if sparse.issparse(X) else X
    if _takes_sets(function, X):
        return function(X, X)
    rows = list(np.asarray(X) if hasattr(X, "iloc") else X)
    return [[np.asarray(as_dense(function(x, z))).item() for z in rows] for x in rows]


def _takes_sets(function: Callable[[Any, Any], Any], X: Data) -> bool:
    """Whether two rows against three give a 2 × 3 matrix, as a function of two rows would not."""
    two, three = (take_rows(X, np.arange(count) % count_rows(X)) for count in (2, 3))
    try:
        return np.shape(function(two, three)) == (2, 3)
    except (TypeError, ValueError, AttributeError, IndexError):
        return False
