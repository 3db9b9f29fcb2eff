"""Novelty detection."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from widemargin.arrays import Data, Floats, take_rows
from widemargin.engines.interface import Accuracy
from widemargin.engines.remote import at_hand
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.kernel_machine import KernelMachine, Sample, Solver
from widemargin.estimators.lazy import lazy_on_dask
from widemargin.estimators.parameters import keep_parameters
from widemargin.estimators.resolution import resolvable_gamma, share_for_gram
from widemargin.estimators.survey import Survey
from widemargin.kernels import RBF, Kernel
from widemargin.problem import SMALL, Certificate, Solution
from widemargin.solvers import formulations

#: Enough rows to give the size of a typical distance.
PROBED_ROWS = 24
NO_REGION = (
    "the optimum is w = 0 as far as float64 can tell, so every decision is rounding noise; the "
    "rows surround the origin of this kernel's features, so use kernel='rbf', or do not centre them"
)


@with_shared_docs
class OneClassSVM(OutlierMixin, KernelMachine):
    """The one-class support vector machine, in place of `sklearn.svm.OneClassSVM`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training weight is flagged, and at least this share belongs to
        support vectors.
    {shared}

    Examples
    --------
    >>> from widemargin import OneClassSVM
    >>> OneClassSVM(nu=0.1).fit([[0.0], [0.4], [0.5], [1.0]]).predict([[1.0], [9.0]]).tolist()
    [1, -1]
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        warm_start: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the region that holds most of X. `y` is ignored."""
        return super().fit(X, None, sample_weight)

    @property
    def offset_(self) -> Floats:
        """What `decision_function` takes from `score_samples`."""
        return -self.intercept_

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """Return each row's decision value: negative outside the region."""
        return self._decision_values(X, Accuracy())

    @lazy_on_dask
    def score_samples(self, X: Any) -> Floats:
        """Return each row's weighted similarity to the support vectors."""
        return self.decision_function(X) + self.offset_

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[np.intp]:
        """Return 1 for a row inside the region or on its boundary, and -1 for one outside."""
        return np.where(self._decision_values(X, Accuracy(signs_only=True)) >= 0, 1, -1)

    def _read_targets(self, y: None, weights: Floats) -> tuple[Floats, Floats]:
        return np.zeros(len(weights)), weights

    def _choose_kernel(self, X: Data, survey: Survey | None, weights: Floats) -> Kernel:
        kernel = super()._choose_kernel(X, survey, weights)
        if self.kernel == "rbf" and self.gamma == "scale":
            return RBF(resolvable_gamma(kernel.gamma, X, weights.nonzero()[0]))
        return kernel

    def _share_of_unit(self, data: Data, sample: Sample) -> float:
        if len(sample.rows) <= SMALL:  # It is solved to the last digits anyway.
            return 1.0
        rows = sample.rows[:: len(sample.rows) // PROBED_ROWS]
        some = at_hand(take_rows(data, rows))
        vectors = rows if self.kernel == "precomputed" else some
        return share_for_gram(self.kernel_(some, vectors), self.tol)

    def _solve(self, sample: Sample, solver: Solver) -> list[Solution]:
        [found] = solver([formulations.one_class(sample.rows, sample.weights, self.nu)])
        if found.certificate.gap:
            return [found]
        return [replace(found, certificate=_with_true_gap(found.certificate, self.tol))]


def _with_true_gap(certificate: Certificate, tol: float) -> Certificate:
    """The solver takes objectives within rounding of zero for equal, since it can do no more."""
    primal, dual = certificate.primal, certificate.dual
    gap = (primal - dual) / max(abs(primal), abs(dual)) if primal > dual else 0.0
    if gap > tol and certificate.converged:
        return replace(certificate, gap=gap, converged=False, reason=NO_REGION)
    return replace(certificate, gap=gap)
