"""What a fitted kernel estimator does with new rows, whatever its targets were."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from widemargin import kernels
from widemargin.arrays import Data, Floats, Indices, as_dense, count_rows, split_range, take_rows
from widemargin.engines.choice import make_engine
from widemargin.engines.interface import Accuracy, Engine, Resources
from widemargin.engines.plain import decide_plainly, is_plain
from widemargin.estimators.hyperplanes import add_up_weights
from widemargin.estimators.inputs import read_matrix
from widemargin.estimators.kernel_choice import KernelChoice
from widemargin.estimators.pairs import pairs_by_class
from widemargin.estimators.tensors import on_host
from widemargin.kernels.strings import read_strings
from widemargin.problem import Expansion
from widemargin.threads import Workers

#: Decision values held at once, which bounds the memory of a prediction with many classes.
DECISIONS_AT_ONCE = 1 << 21


class KernelModel(KernelChoice):
    shrinking: bool
    cache_size: float
    n_jobs: int | None
    device: str
    kernel_: kernels.Kernel
    dual_coef_: Data
    intercept_: Floats
    n_support_: np.ndarray
    support_vectors_: Data
    #: The support vectors as the kernel's second argument.
    _vectors: Data
    #: `coef_`, where the solver gave it. Predictions then come from it.
    _weights: Data = None

    @property
    def coef_(self) -> Data:
        """w, with a row for each decision function. Only the linear kernel has it."""
        if self.kernel != "linear" and not isinstance(self.kernel, kernels.Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        self._check_fitted()
        vectors = self.support_vectors_
        coef = (
            add_up_weights(self._expansion(), vectors) if self._weights is None else self._weights
        )
        coef = type(vectors)(coef, copy=True) if sparse.issparse(coef) else coef.copy()
        # It is derived, so writing to it would change nothing.
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    def _check_fitted(self) -> None:
        if not hasattr(self, "intercept_"):  # The check is slow beside a prediction of one row.
            check_is_fitted(self, "intercept_")

    def _vectors_at(self, X: Data, rows: Indices) -> Data:
        """These training rows as the kernel's second argument."""
        return rows if self.kernel == "precomputed" else take_rows(X, rows)

    @property
    def _resources(self) -> Resources:
        return Resources(self.n_jobs, self.cache_size, self.shrinking, self.device)

    def _engine(self, X: Data, n_queries: int | None = None) -> Engine:
        return make_engine(self.kernel_, X, self._resources, n_queries)

    def _expansion(self) -> Expansion:
        offsets = np.concatenate([[0], self.n_support_.cumsum()])
        outputs = pairs_by_class(max(len(self.n_support_), 2))[: len(self.n_support_)]
        coefficients = as_dense(self.dual_coef_)
        shape = outputs.shape[1], count_rows(self._vectors)
        if coefficients.shape != shape or offsets[-1] != shape[1] or self.n_support_.min() < 0:
            raise ValueError(f"The internal representation of {type(self).__name__} was altered.")
        return Expansion(coefficients, offsets, outputs, self.intercept_)

    def _decisions(self, X: Any, accuracy: Accuracy) -> Iterator[Floats]:
        """Yield the decision values of successive rows, with a column for each problem."""
        self._check_fitted()
        if isinstance(self.kernel_, kernels.Function):
            X = X.tocsr() if sparse.issparse(X) else X
        elif self.kernel_.domain == kernels.Domain.STRINGS:
            X = read_strings(X)
        else:
            X = read_matrix(self, on_host(X), reset=False)
        return self._expand(self._vectors, self._expansion(), X, accuracy, self._weights)

    def _expand(
        self, vectors: Data, expansion: Expansion, X: Data, accuracy: Accuracy, weights: Data = None
    ) -> Iterator[Floats]:
        """A linear kernel's `weights` have digits that its expansion loses on unscaled columns."""
        parts, kernel = _parts(X, expansion), self.kernel_
        if weights is not None:
            return (_multiply(part, weights, expansion.intercepts) for part in parts)
        if not count_rows(vectors):
            return (np.tile(expansion.intercepts, (count_rows(part), 1)) for part in parts)
        if is_plain(kernel, vectors, X, self.device):
            workers = Workers(self.n_jobs)
            found = (decide_plainly(kernel, vectors, part, expansion, workers) for part in parts)
        else:
            engine = self._engine(vectors, count_rows(X))
            found = (engine.decide(part, expansion, accuracy) for part in parts)
        return map(_in_range, found)

    def _decision_values(self, X: Any, accuracy: Accuracy) -> Floats:
        return np.concatenate([decisions[:, 0] for decisions in self._decisions(X, accuracy)])


def _parts(X: Data, expansion: Expansion) -> Iterator[Data]:
    parts = split_range(count_rows(X), 1 + DECISIONS_AT_ONCE // len(expansion.intercepts))
    if len(parts) == 1:
        return iter([X])
    return (take_rows(X, np.arange(rows.start, rows.stop)) for rows in parts)


def _multiply(X: Data, weights: Data, intercepts: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return _in_range(as_dense(X @ weights.T) + intercepts)


def _in_range(decisions: Floats) -> Floats:
    if not np.isfinite(decisions).all():
        raise ValueError("X has values so large that the kernel overflows float64's range.")
    return decisions
