"""The spectrum kernel, for DNA, proteins and any other strings."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import row_norms

from widemargin.arrays import Data
from widemargin.kernels.base import Domain, Kernel, Vectoriser
from widemargin.kernels.numeric import FEW_ROWS, products
from widemargin.rules import FLAG, number

Whole = NDArray[Any]


class Spectrum(Kernel):
    """K(s, t) = the number of ways to match a substring of s with an equal one of t, of length k.

    Case matters, and a string shorter than k matches nothing. With `normalize`, K(s, t) is divided
    by √(K(s, s) K(t, t)), so that a long string weighs no more than a short one.

    >>> Spectrum(2)("GATA", "ATAT")  # AT matches twice and TA once.
    3.0
    """

    _rules: ClassVar = {
        "k": number(lambda k: k >= 1, "a whole number of 1 or more", Integral),
        "normalize": FLAG,
    }

    def __init__(self, k: int = 3, normalize: bool = False) -> None:
        self.k = k
        self.normalize = normalize

    def __call__(self, X: Data, Z: Data = None) -> Any:
        """Return the matrix of K(s, t), or one number for two strings. Z is X by default."""
        Z = X if Z is None else Z
        rows, others = (read_strings([one] if isinstance(one, str) else one) for one in (X, Z))
        counts = self.check()._counts(others + rows)
        if len(rows) <= FEW_ROWS:  # Their products with each other cost less than a second copy.
            matrix = products(counts[len(others) :], counts)[:, : len(others)]
        else:
            matrix = products(counts[len(others) :], counts[: len(others)])
        return matrix.item() if isinstance(X, str) and isinstance(Z, str) else matrix

    @property
    def domain(self) -> Domain:
        return Domain.STRINGS

    @property
    def is_mercer(self) -> bool:
        return True

    def vectoriser(self, X: Data) -> Vectoriser:
        """Counts of the substrings that occur in X: no other can add to a product with its rows."""

        def vectorise(rows: Data) -> sparse.csr_array:
            counts = self._counts(list(X) if rows is X else [*X, *rows])
            is_known = np.bincount(counts[: len(X)].indices, minlength=counts.shape[1]) > 0
            is_known[0] |= not is_known.any()  # A matrix needs a column.
            counts = counts[counts.shape[0] - len(rows) :][:, is_known.nonzero()[0]]
            counts.sum_duplicates()
            return counts

        return vectorise

    def _counts(self, rows: list[str]) -> sparse.csr_array:
        """A column for each substring, in alphabetical order. Repeats may be listed one by one."""
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        letters = np.frombuffer("".join(rows).encode("utf-32-le", "surrogatepass"), np.uint32)
        sizes = np.maximum(lengths - self.k + 1, 0)
        if not sizes.any():
            return sparse.csr_array((len(rows), 1))
        numbers, width = _number_substrings(letters, self.k)
        # A string's substrings are followed by those that run on into the next string.
        runs = np.column_stack([sizes, lengths - sizes]).ravel()
        columns = numbers[np.tile([True, False], len(rows)).repeat(runs)[: len(numbers)]]
        starts = np.concatenate([[0], sizes.cumsum()])
        counts = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), width))
        if self.normalize:
            counts.sum_duplicates()
            counts.data /= row_norms(counts).repeat(np.diff(counts.indptr))
        return counts


def _number_substrings(letters: Whole, k: int) -> tuple[Whole, int]:
    """Number the k letters from each position, read as digits, and return a bound too."""
    digits, base = _ranks(letters.astype(np.intp))
    numbers: Whole = digits.astype(np.int32 if base ** min(k, 31) < 2**31 else np.int64)
    width = base
    for offset in range(1, k):
        if width * base >= 2**63:
            numbers[:], width = _ranks(numbers)
        numbers, width = numbers[:-1], width * base
        numbers *= base
        numbers += digits[offset:]
    return (numbers, width) if width <= len(numbers) else _ranks(numbers)


def _ranks(values: Whole) -> tuple[Whole, int]:
    """Each value's place among the distinct ones, and their count."""
    if (largest := values.max()) > len(values):
        distinct, places = np.unique(values, return_inverse=True)
        return places, len(distinct)
    is_present = np.zeros(largest + 1, bool)
    is_present[values] = True
    places = is_present.cumsum(dtype=np.int32) - 1
    return places.take(values), int(places[-1]) + 1


def read_strings(X: Data) -> list[str]:
    """Take a list, array or Series of strings, or a table whose one column holds them."""
    if isinstance(X, str) or sparse.issparse(X):
        raise TypeError(f"A string kernel needs a list of strings, not a {type(X).__name__}.")
    if isinstance(X, list) and set(map(type, X)) == {str}:
        return X
    strings = np.asarray(X, dtype=object)
    if not strings.size or strings.shape[1:] not in ((), (1,)) or not strings.ndim:
        raise ValueError(
            f"A string kernel needs one string for each row, but X has shape {strings.shape}."
        )
    for row, text in enumerate(strings.flat):
        if not isinstance(text, str):
            raise ValueError(f"A string kernel needs strings, but row {row} of X is {text!r:.60}.")
    return [str(text) for text in strings.flat]
