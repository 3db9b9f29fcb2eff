"""The kernels on rows of numbers. Calling one gives its plain float64 definition."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from widemargin.arrays import Data, Floats, as_dense
from widemargin.kernels.base import Kernel, Link, ProductForm


class Linear(Kernel):
    """K(x, z) = x·z."""

    def __call__(self, X: Data, Z: Data) -> Floats:
        return as_dense(X @ Z.T)

    def product_form(self) -> ProductForm:
        return ProductForm(Link.POWER, 1.0)


class Polynomial(Kernel):
    """K(x, z) = (gamma × x·z + coef0) ** degree."""

    def __init__(self, degree: int = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def __call__(self, X: Data, Z: Data) -> Floats:
        return (self.gamma * as_dense(X @ Z.T) + self.coef0) ** self.degree

    def product_form(self) -> ProductForm:
        return ProductForm(Link.POWER, float(self.gamma), float(self.coef0), int(self.degree))


class Sigmoid(Kernel):
    """K(x, z) = tanh(gamma × x·z + coef0), which is not positive semi-definite in general."""

    def __init__(self, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def __call__(self, X: Data, Z: Data) -> Floats:
        return np.tanh(self.gamma * as_dense(X @ Z.T) + self.coef0)

    def product_form(self) -> ProductForm:
        return ProductForm(Link.TANH, float(self.gamma), float(self.coef0))


class RBF(Kernel):
    """K(x, z) = exp(−gamma × ‖x − z‖²)."""

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def __call__(self, X: Data, Z: Data) -> Floats:
        return np.exp(-self.gamma * cdist(*_on_used_columns(X, Z), "sqeuclidean"))

    def product_form(self) -> ProductForm:
        return ProductForm(Link.EXP2, 2 * float(self.gamma) * np.log2(np.e))


def _on_used_columns(X: Data, Z: Data) -> tuple[Floats, Floats]:
    """Make both dense, less the columns that are empty in both."""
    if sparse.issparse(X) and sparse.issparse(Z):
        used = np.union1d(X.indices, Z.indices)
        X, Z = X[:, used], Z[:, used]
    return as_dense(X), as_dense(Z)
