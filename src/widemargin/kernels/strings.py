"""The spectrum kernel, for DNA, proteins and any other strings."""

from collections import Counter
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from widemargin.arrays import Data
from widemargin.kernels.base import Domain, Kernel, Vectoriser
from widemargin.rules import FLAG, number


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
        vectorise = self.check().vectoriser(others)
        matrix = (vectorise(rows) @ vectorise(others).T).toarray()
        return matrix.item() if isinstance(X, str) and isinstance(Z, str) else matrix

    @property
    def domain(self) -> Domain:
        return Domain.STRINGS

    @property
    def is_mercer(self) -> bool:
        return True

    def vectoriser(self, X: Data) -> Vectoriser:
        """Counts of the substrings that occur in X: no other can add to a product with its rows."""
        found = {substring for text in X for substring in self._substrings(text)}
        columns = {substring: column for column, substring in enumerate(sorted(found))}
        return lambda rows: self._count(rows, columns)

    def _substrings(self, text: str) -> list[str]:
        return [text[start : start + self.k] for start in range(len(text) - self.k + 1)]

    def _count(self, rows: Data, columns: dict[str, int]) -> sparse.csr_array:
        indices, values = [np.arange(0)], [np.zeros(0)]
        for text in rows:
            counts = Counter(self._substrings(text))
            where = np.array([columns.get(substring, -1) for substring in counts], np.int64)
            amounts = np.array(list(counts.values()), np.float64)
            if self.normalize:
                amounts /= np.linalg.norm(amounts)
            indices.append(where[where >= 0])
            values.append(amounts[where >= 0])
        starts = np.cumsum([len(some) for some in indices])
        arrays = np.concatenate(values), np.concatenate(indices), starts
        return sparse.csr_array(arrays, (len(rows), max(len(columns), 1))).sorted_indices()


def read_strings(X: Data) -> list[str]:
    """Take a list, array or Series of strings, or a table whose one column holds them."""
    if isinstance(X, str) or sparse.issparse(X):
        raise TypeError(f"A string kernel needs a list of strings, not a {type(X).__name__}.")
    strings = np.asarray(X, dtype=object)
    if not strings.size or strings.shape[1:] not in ((), (1,)) or not strings.ndim:
        raise ValueError(
            f"A string kernel needs one string for each row, but X has shape {strings.shape}."
        )
    for row, text in enumerate(strings.flat):
        if not isinstance(text, str):
            raise ValueError(f"A string kernel needs strings, but row {row} of X is {text!r:.60}.")
    return [str(text) for text in strings.flat]
