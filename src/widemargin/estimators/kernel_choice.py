"""What the `kernel` parameter means: which rows a fit takes, and which kernel it uses on them."""

from typing import Any

from scipy import sparse
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import validate_data

from widemargin import kernels
from widemargin.arrays import Data, Floats, count_rows
from widemargin.engines.remote import RemoteRows, at_hand
from widemargin.estimators.inputs import check_lengths, read_matrix
from widemargin.estimators.survey import Survey
from widemargin.kernels.strings import read_strings
from widemargin.problem import SMALL


class KernelChoice(BaseEstimator):
    kernel: Any
    degree: int
    gamma: float | str
    coef0: float

    @property
    def _has_vectors(self) -> bool:
        """Whether the rows are points that the kernel is computed from, here."""
        return self._domain == kernels.Domain.POINTS and self.kernel != "precomputed"

    @property
    def _domain(self) -> kernels.Domain:
        if isinstance(self.kernel, kernels.Kernel):
            return self.kernel.check().domain
        return kernels.Domain.ANYTHING if callable(self.kernel) else kernels.Domain.POINTS

    def _read_training_rows(self, X: Any, y: Any) -> Data:
        if y is not None:
            check_lengths(X, y)
        elif not isinstance(self, OutlierMixin):
            validate_data(self, X, y, skip_check_array=True)  # Refuses it, in the usual words.
        if isinstance(X, RemoteRows):  # Small data is less than one block.
            return at_hand(X) if count_rows(X) <= SMALL else X
        if self._domain == kernels.Domain.STRINGS:
            return read_strings(X)
        if self._domain == kernels.Domain.ANYTHING:
            return X.tocsr() if sparse.issparse(X) else X
        if sparse.issparse(X) and not self._has_vectors:
            raise TypeError("Sparse precomputed kernels are not supported; pass X.toarray().")
        # The survey looks for NaN and infinity, as does `examine_gram`.
        X = read_matrix(self, X, reset=True, checks_finite=False)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            assert_all_finite(X, input_name="X")  # scikit-learn names this fault first.
            raise ValueError(
                f"Precomputed matrix must be a square matrix. Input is a {X.shape[0]}x{X.shape[1]} "
                "matrix."
            )
        return X

    def _choose_kernel(self, X: Data, survey: Survey | None, weights: Floats) -> kernels.Kernel:
        if callable(self.kernel) and self._domain != kernels.Domain.ANYTHING:
            return clone(self.kernel)
        if survey is None:
            return kernels.Function(self.kernel) if callable(self.kernel) else kernels.Precomputed()
        if self.kernel == "linear":
            survey.refuse_tiny_values()
            return kernels.Linear()
        if self.gamma == "scale":
            variance = survey.variance(weights)
            gamma = 1 / (X.shape[1] * variance) if variance else 1.0
        else:
            gamma = 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        if self.kernel == "poly":
            return kernels.Polynomial(self.degree, gamma, self.coef0)
        return kernels.RBF(gamma) if self.kernel == "rbf" else kernels.Sigmoid(gamma, self.coef0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
