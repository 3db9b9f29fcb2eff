"""A fitted classifier as a list of two-sided decision functions, whatever wraps it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import column_or_1d
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Data, Floats, Indices, as_dense
from widemargin.engines.interface import Accuracy
from widemargin.estimators.kernel_classifier import KernelClassifier
from widemargin.estimators.pairs import list_pairs, pairs_by_class

#: In place of a class's number: all the other classes.
REST = -1


class Sides(NamedTuple):
    """The numbers of the classes on the positive and on the negative side of a boundary."""

    positive: int
    negative: int

    def signs(self, codes: Indices) -> Indices:
        """+1 and −1 for the rows of the two sides, and 0 for any other."""
        is_negative = codes != self.positive if self.negative == REST else codes == self.negative
        return (codes == self.positive).astype(np.int64) - is_negative


def unwrap(model: Any, X: Data = None) -> tuple[Any, Data]:
    """Return the estimator inside any pipelines and searches, and X as it would receive it."""
    while True:
        if hasattr(model, "steps"):  # A Pipeline, whose module is slow to load.
            X = model[:-1].transform(X) if len(model) > 1 and X is not None else X
            model = model[-1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        else:
            check_is_fitted(model)
            return model, X.tocsr() if sparse.issparse(X) else X


def boundaries_of(model: Any) -> "Boundaries":
    if isinstance(model, KernelClassifier):
        return KernelBoundaries(model)
    if hasattr(model, "multi_class") and hasattr(model, "certificate_"):  # Our LinearSVC.
        return Boundaries(model)
    raise TypeError(
        "Margins belong to widemargin's classifiers (SVC, NuSVC and LinearSVC), alone or in a "
        f"Pipeline or a search; got {type(model).__module__}.{type(model).__name__}."
    )


class Boundaries:
    """Those of a `LinearSVC`: each class against the rest, or every pair if fitted jointly."""

    def __init__(self, model: Any) -> None:
        self.model, self.classes = model, model.classes_
        self._is_pairwise = getattr(model, "multi_class", None) != "ovr"
        if len(self.classes) == 2:
            self.sides = [Sides(1, 0)]
        elif self._is_pairwise:
            self.sides = [Sides(*pair) for pair in list_pairs(len(self.classes))]
        else:
            self.sides = [Sides(code, REST) for code in range(len(self.classes))]

    def decisions(self, X: Data) -> Iterator[Floats]:
        """Yield the decision values of successive rows, with a column for each boundary."""
        scores = self.model.decision_function(X)
        yield self._per_boundary(scores.reshape(len(scores), -1).T).T

    def norms(self) -> Floats:
        return row_norms(self._per_boundary(as_dense(self.model.coef_)))

    def encode(self, y: Any) -> Indices:
        numbers = {label: code for code, label in enumerate(self.classes.tolist())}
        try:
            return np.array([numbers[label] for label in column_or_1d(y).tolist()], np.int64)
        except KeyError as error:
            raise ValueError(
                f"y has the label {error.args[0]!r}, but the model's classes are {list(numbers)}."
            ) from None

    def _per_boundary(self, per_class: Floats) -> Floats:
        if len(self.classes) == 2 or not self._is_pairwise:
            return per_class
        positive, negative = np.transpose(self.sides)
        return per_class[positive] - per_class[negative]


class KernelBoundaries(Boundaries):
    def decisions(self, X: Data) -> Iterator[Floats]:
        return self.model._decisions(X, Accuracy())

    def norms(self) -> Floats:
        """‖w‖ in the kernel's feature space, or NaN where an invalid kernel has ‖w‖² < 0."""
        if hasattr(self.model, "coef_"):
            coef = self.model.coef_
            return row_norms(coef.copy() if sparse.issparse(coef) else coef)
        squares = self._squares()
        return np.sqrt(np.where(squares >= 0, squares, np.nan))

    def _squares(self) -> Floats:
        model, expansion = self.model, self.model._expansion()
        pairs = pairs_by_class(len(self.classes)).repeat(model.n_support_, axis=0)
        terms, done = expansion.coefficients.T.copy(), 0
        if model.kernel == "precomputed":  # The Gram matrix is gone, but D = Σα − ½‖w‖².
            duals = [problem.dual for problem in model.certificate_.problems]
            return 2 * (np.bincount(pairs.ravel(), np.abs(terms).ravel(), len(duals)) - duals)
        # ‖w‖² = Σ βᵢ (f(xᵢ) − b) over the support vectors.
        for decisions in model._expand(model._vectors, expansion, model._vectors, Accuracy()):
            rows = slice(done, done := done + len(decisions))
            terms[rows] *= np.take_along_axis(decisions - expansion.intercepts, pairs[rows], axis=1)
        return np.bincount(pairs.ravel(), terms.ravel(), len(self.sides)).astype(np.float64)
