"""The kernels on rows of numbers. Calling one gives its plain float64 definition."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import scipy  # Its `spatial` is slow to load, and this way loads on first use.
from scipy import sparse
from scipy.special import gammaln, xlogy
from sklearn.utils.extmath import row_norms

from widemargin.arrays import Data, Floats, as_dense
from widemargin.kernels.base import Domain, Kernel
from widemargin.kernels.forms import Link, ProductForm
from widemargin.rules import COUNT, FINITE, NOT_NEGATIVE

#: An explicit feature map is for looking at: it may take up to 2 GB.
MOST_MAPPED_ENTRIES = 1 << 28
#: Up to this gamma × ‖x‖², inner products give kernel values to twelve digits. They are worth
#: that for sparse rows, and for those with more than this many columns.
NEAR_ORIGIN, LONG = 1e4, 1024
#: So few sparse rows are made dense, which spares the other operand a transposition.
FEW_ROWS = 4


class PointKernel(Kernel):
    _rules: ClassVar = {"gamma": NOT_NEGATIVE, "degree": COUNT, "coef0": FINITE}

    @abstractmethod
    def _matrix(self, X: Data, Z: Data) -> Floats: ...

    def __call__(self, X: Data, Z: Data = None) -> Any:
        """Return the matrix of K(x, z), or one number for two vectors. Z is X by default."""
        Z = X if Z is None else Z
        rows, others = _as_points(X), _as_points(Z)
        if rows.shape[1] != others.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns, but Z has {others.shape[1]}.")
        matrix = self.check()._matrix(rows, others)
        return matrix.item() if np.ndim(X) == np.ndim(Z) == 1 else matrix

    @property
    def domain(self) -> Domain:
        return Domain.POINTS

    @property
    def is_mercer(self) -> bool:
        return True


class Linear(PointKernel):
    """K(x, z) = x·z."""

    def _matrix(self, X: Data, Z: Data) -> Floats:
        return products(X, Z)

    def product_form(self) -> ProductForm:
        return ProductForm(Link.POWER, 1.0)


class Polynomial(PointKernel):
    """K(x, z) = (gamma × x·z + coef0) ** degree."""

    def __init__(self, degree: int = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _matrix(self, X: Data, Z: Data) -> Floats:
        return (self.gamma * products(X, Z) + self.coef0) ** self.degree

    @property
    def is_mercer(self) -> bool:
        return self.coef0 >= 0

    def product_form(self) -> ProductForm:
        return ProductForm(Link.POWER, float(self.gamma), float(self.coef0), int(self.degree))

    def feature_map(self, X: Data) -> Floats:
        """Return φ(x) for each row, or for one vector, such that φ(x)·φ(z) = K(x, z).

        There is a feature for each monomial of the degree, and with `coef0` of each lower one.

        >>> (Polynomial(2).feature_map([1, 3]) ** 2).round(9).tolist()  # (x², √2 xy, y²)²
        [1.0, 18.0, 81.0]
        """
        from sklearn.preprocessing import PolynomialFeatures  # It is slow to load.

        if not self.check().is_mercer:
            raise ValueError(f"With coef0={self.coef0} below 0, the kernel has no feature map.")
        points, degree = as_dense(_as_points(X)), int(self.degree)
        n, d = points.shape
        count = math.comb(d + degree - (self.coef0 == 0), degree)
        if count * (n + d) > MOST_MAPPED_ENTRIES:
            raise ValueError(
                f"Degree {degree} on {d:,} columns makes {count:,} features, too many to write out "
                f"for {n:,} rows. The kernel itself never needs them."
            )
        has_constant = self.coef0 > 0 or degree == 0
        monomials = PolynomialFeatures(
            (degree * (not has_constant), degree), include_bias=has_constant
        )
        features = monomials.fit_transform(self.gamma**0.5 * points)
        # The multinomial theorem, with the constant as one more column.
        rest = degree - monomials.powers_.sum(axis=1)
        ways = gammaln(degree + 1) - gammaln(monomials.powers_ + 1).sum(axis=1) - gammaln(rest + 1)
        features *= np.exp((ways + xlogy(rest, self.coef0)) / 2)
        return features[0] if np.ndim(X) == 1 else features


class Sigmoid(PointKernel):
    """K(x, z) = tanh(gamma × x·z + coef0), which is not positive semi-definite in general."""

    def __init__(self, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def _matrix(self, X: Data, Z: Data) -> Floats:
        return np.tanh(self.gamma * products(X, Z) + self.coef0)

    @property
    def is_mercer(self) -> bool:
        return False

    def product_form(self) -> ProductForm:
        return ProductForm(Link.TANH, float(self.gamma), float(self.coef0))


class RBF(PointKernel):
    """K(x, z) = exp(−gamma × ‖x − z‖²)."""

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def _matrix(self, X: Data, Z: Data) -> Floats:
        if sparse.issparse(X) or sparse.issparse(Z) or (len(X) > FEW_ROWS and X.shape[1] > LONG):
            squares = self.gamma * (
                row_norms(X, squared=True)[:, None] + row_norms(Z, squared=True)
            )
            if squares.max(initial=0) < NEAR_ORIGIN:
                return np.exp(np.minimum(2 * self.gamma * products(X, Z) - squares, 0))
        squares = scipy.spatial.distance.cdist(*_on_used_columns(X, Z), "sqeuclidean")
        squares *= -self.gamma
        return np.exp(squares, out=squares)

    def product_form(self) -> ProductForm:
        return ProductForm(Link.EXP2, 2 * float(self.gamma) * np.log2(np.e))


class Laplacian(PointKernel):
    """K(x, z) = exp(−gamma × ‖x − z‖₁), with the sum of absolute differences."""

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def _matrix(self, X: Data, Z: Data) -> Floats:
        if sparse.issparse(X) or sparse.issparse(Z):
            from sklearn.metrics.pairwise import manhattan_distances  # It is slow to load.

            distances = manhattan_distances(_with_short_indices(X), _with_short_indices(Z))
        else:
            distances = scipy.spatial.distance.cdist(X, Z, "cityblock")
        distances *= -self.gamma
        return np.exp(distances, out=distances)


def products(X: Data, Z: Data) -> Floats:
    return (Z @ as_dense(X).T).T if X.shape[0] <= FEW_ROWS else as_dense(X @ Z.T)


def _as_points(X: Data) -> Data:
    if sparse.issparse(X):
        return (X.reshape(1, -1) if X.ndim == 1 else X).tocsr().astype(np.float64, copy=False)
    return np.array(X, np.float64, copy=None, ndmin=2)


def _with_short_indices(X: Data) -> sparse.csr_array:
    """A copy with the 32-bit indices that scikit-learn needs, which it is free to sort."""
    X = sparse.csr_array(X, copy=True)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


def _on_used_columns(X: Data, Z: Data) -> tuple[Floats, Floats]:
    """Make both dense, less the columns that are empty in both."""
    if sparse.issparse(X) and sparse.issparse(Z):
        used = np.union1d(X.indices, Z.indices)
        X, Z = X[:, used], Z[:, used]
    return as_dense(X), as_dense(Z)
