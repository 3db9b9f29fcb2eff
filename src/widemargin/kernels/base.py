"""The contract between a kernel and the engines, and the ways to make new kernels from old."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import StrEnum
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from widemargin.arrays import Data, Floats, Indices, as_dense, count_rows
from widemargin.kernels.forms import ProductForm
from widemargin.rules import POSITIVE, ParameterError, Rule, check_rules

#: Turns rows into sparse vectors whose inner products are the kernel's values.
Vectoriser = Callable[[Data], sparse.csr_array]


class Domain(StrEnum):
    """What a kernel's rows are."""

    POINTS = "rows of numbers"
    STRINGS = "strings"
    #: The kernel holds a user's code, which gets the rows as they were given.
    ANYTHING = "anything"


class Kernel(BaseEstimator, ABC):
    """A function of two sets of rows that returns the matrix of their similarities.

    Its constructor's parameters define it wholly. `+`, `*` and positive factors make new kernels.
    """

    _rules: ClassVar[dict[str, Rule]] = {}
    #: Makes NumPy's scalars leave `factor * kernel` to `__rmul__`.
    __array_ufunc__ = None

    @abstractmethod
    def __call__(self, X: Data, Z: Data) -> Floats:
        """Return K(x, z), with a row for each row of X and a column for each row of Z."""

    @property
    def domain(self) -> Domain:
        return Domain.ANYTHING

    @property
    def is_mercer(self) -> bool:
        """Whether a theorem makes every Gram matrix positive semi-definite."""
        return False

    def check(self) -> Self:
        """Refuse impossible parameters."""
        check_rules(self, self._rules)
        return self

    def product_form(self) -> ProductForm | None:
        """The form that the engines compute fastest, if this kernel has it."""
        return None

    def vectoriser(self, X: Data) -> Vectoriser | None:
        """A sparse feature map that is exact against the rows X, if this kernel has one."""
        return None

    def __add__(self, other: Any) -> "Kernel":
        return Sum(self, _as_kernel(other)).check() if callable(other) else NotImplemented

    def __mul__(self, other: Any) -> "Kernel":
        if isinstance(other, Real):
            return Scaled(self, float(other)).check()
        return Product(self, _as_kernel(other)).check() if callable(other) else NotImplemented

    __radd__, __rmul__ = __add__, __mul__


KERNEL = Rule(lambda value: isinstance(value, Kernel), "a Kernel")


class Composite(Kernel):
    """A function of other kernels' values, entry by entry."""

    @property
    @abstractmethod
    def parts(self) -> tuple[Kernel, ...]: ...

    @abstractmethod
    def combine(self, *values: Any) -> Any:
        """This kernel's values from those of its parts, as arrays or tensors."""

    def __call__(self, X: Data, Z: Data = None) -> Floats:
        return self.check().combine(*(part(X, X if Z is None else Z) for part in self.parts))

    @property
    def domain(self) -> Domain:
        domains = {part.domain for part in self.parts}
        return domains.pop() if len(domains) == 1 else Domain.ANYTHING

    @property
    def is_mercer(self) -> bool:
        return all(part.is_mercer for part in self.parts)

    def check(self) -> Self:
        super().check()
        if {part.check().domain for part in self.parts} == {Domain.POINTS, Domain.STRINGS}:
            raise ParameterError(f"{self} joins a kernel on strings to one on rows of numbers.")
        return self


class _Pair(Composite):
    _rules: ClassVar = {"k1": KERNEL, "k2": KERNEL}

    def __init__(self, k1: Kernel, k2: Kernel) -> None:
        self.k1 = k1
        self.k2 = k2

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return self.k1, self.k2


class Sum(_Pair):
    """`k1 + k2`: the two feature spaces side by side."""

    def combine(self, *values: Any) -> Any:
        return values[0] + values[1]

    def vectoriser(self, X: Data) -> Vectoriser | None:
        first, second = self.k1.vectoriser(X), self.k2.vectoriser(X)
        if first is None or second is None:
            return None
        return lambda rows: sparse.hstack([first(rows), second(rows)], format="csr")


class Product(_Pair):
    """`k1 * k2`: every product of a feature of one with a feature of the other."""

    def combine(self, *values: Any) -> Any:
        return values[0] * values[1]


class Scaled(Composite):
    """`factor * kernel`, for a factor above 0."""

    _rules: ClassVar = {"kernel": KERNEL, "factor": POSITIVE}

    def __init__(self, kernel: Kernel, factor: float = 1.0) -> None:
        self.kernel = kernel
        self.factor = factor

    @property
    def parts(self) -> tuple[Kernel, ...]:
        return (self.kernel,)

    def combine(self, *values: Any) -> Any:
        return float(self.factor) * values[0]

    def vectoriser(self, X: Data) -> Vectoriser | None:
        inner = self.kernel.vectoriser(X)
        return None if inner is None else lambda rows: self.factor**0.5 * inner(rows)


class Precomputed(Kernel):
    """A row holds its kernel values against the training rows, which go by their index."""

    def __call__(self, X: Floats, Z: Indices) -> Floats:
        return X.take(Z, axis=1)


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


def _as_kernel(function: Callable[[Data, Data], Data]) -> Kernel:
    return function if isinstance(function, Kernel) else Function(function)
