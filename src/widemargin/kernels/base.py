"""The contract between a kernel and the engines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.arrays import Data, Floats, Indices, as_dense, count_rows


class Link(IntEnum):
    EXP2 = 0
    POWER = 1
    TANH = 2


class ProductForm(NamedTuple):
    """K(x, z) = link(scale × x·z + constant): a matrix product, then a function of each entry.

    With `Link.EXP2` the kernel is radial: −‖x − z‖²/2 stands in place of x·z.
    """

    link: Link
    scale: float
    constant: float = 0.0
    degree: int = 1


class Kernel(BaseEstimator, ABC):
    """A function of two sets of rows that returns the matrix of their similarities."""

    @abstractmethod
    def __call__(self, X: Data, Z: Data) -> Floats:
        """Return K(x, z), with a row for each row of X and a column for each row of Z."""

    def product_form(self) -> ProductForm | None:
        """The form that the engines compute fastest, if this kernel has it."""
        return None


class Precomputed(Kernel):
    """A row holds its kernel values against the training rows, which go by their index."""

    def __call__(self, X: Floats, Z: Indices) -> Floats:
        return X[:, Z]


class Function(Kernel):
    """A user's callable, whose results are checked."""

    def __init__(self, function: Callable[[Data, Data], Data]) -> None:
        self.function = function

    def __call__(self, X: Data, Z: Data) -> Floats:
        matrix = np.asarray(as_dense(self.function(X, Z)), dtype=np.float64)
        expected = count_rows(X), count_rows(Z)
        if matrix.shape != expected:
            raise ValueError(
                f"The kernel function returned shape {matrix.shape} for {expected[0]} and "
                f"{expected[1]} rows; it must return their kernel matrix, of shape {expected}."
            )
        if not np.isfinite(matrix).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return matrix
