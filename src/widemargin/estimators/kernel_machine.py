"""What the five kernel estimators share. Each adds its targets, its problems and its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from widemargin.arrays import Data, Floats, Indices, count_rows
from widemargin.engines.remote import RemoteRows, at_hand
from widemargin.estimators.deciding import KernelModel
from widemargin.estimators.fitting import progress_bar, undone_on_error, warn_if_short
from widemargin.estimators.hyperplanes import stack_weights
from widemargin.estimators.inputs import as_sparse, read_weights
from widemargin.estimators.merging import MergedRows
from widemargin.estimators.pairs import lay_out, pairs_by_class
from widemargin.estimators.parameters import RULES
from widemargin.estimators.remote_input import RemoteSurvey, on_the_cluster
from widemargin.estimators.resolution import solve_finely
from widemargin.estimators.survey import Survey
from widemargin.estimators.tensors import on_host
from widemargin.estimators.unbounded import naming_overlaps, refuse_equal_rows
from widemargin.estimators.validity import examine_gram, qualify
from widemargin.estimators.warm_start import resumption
from widemargin.problem import SMALL, Certificate, DualProblem, Rounds, Solution
from widemargin.rules import check_rules
from widemargin.solvers.limits import Limits
from widemargin.solvers.routing import Router, make_router
from widemargin.threads import Workers, single_threaded_blas

Solver = Callable[[Sequence[DualProblem]], list[Solution]]

#: Folds end at this many times `tol`: what is fitted to them averages over many rows' decisions.
ROUGH = 10


class Sample(NamedTuple):
    """The distinct training rows of positive weight, by their numbers in the engine's data."""

    rows: Indices
    targets: NDArray[Any]
    weights: Floats


class Training(NamedTuple):
    """A finished fit, with the means to solve more problems on the same rows."""

    data: Data
    sample: Sample
    #: How many of the given rows each row of the sample stands for.
    copies: Indices
    solutions: list[Solution]
    solver: Solver

    @property
    def is_small(self) -> bool:
        return len(self.sample.rows) <= SMALL


class KernelMachine(KernelModel, ABC):
    tol: float
    verbose: bool | int
    max_iter: int
    max_time: float | None
    warm_start: bool
    #: Set on a copy whose `rounds_` are to hold every round's gap.
    _traces_gap = False
    _rules = RULES

    @abstractmethod
    def _read_targets(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats]:
        """Check y, and return a number and the full weight for each row."""

    @abstractmethod
    def _solve(self, sample: Sample, solver: Solver) -> list[Solution]:
        """Return a solution for each decision function."""

    def _share_of_unit(self, data: Data, sample: Sample) -> float:
        """How much of the usual unit of `tol` is fine enough for this sample."""
        return 1.0

    def _finish(self, training: Training) -> None:
        """Fit whatever stands on the decision functions."""

    @property
    def _cost(self) -> float:
        """The bound on a multiplier for each unit of its row's weight."""
        return 1.0

    def _runs(self, targets: NDArray[Any]) -> tuple[Indices, int]:
        """The run of support vectors that each row would be in, and the number of runs."""
        return np.zeros(len(targets), np.int64), 1

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            For `kernel="precomputed"`, the Gram matrix; for a callable, whatever it takes.
            A Dask array or DataFrame stays on the workers of the current `Client`.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two rows, and one of weight 0 as none.
        """
        with undone_on_error(self):
            check_rules(self, self._rules)
            with on_the_cluster(self, X, y, sample_weight) as inputs, single_threaded_blas:
                self._fit(*map(on_host, inputs))
        warn_if_short(self, self.certificate_)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        limits = Limits(self.tol, self.max_iter, self.max_time, traces_gap=self._traces_gap)
        X = self._read_training_rows(X, y)
        is_symmetric = self.kernel != "precomputed" or examine_gram(X, Workers(self.n_jobs))
        n = count_rows(X)
        row_weights = read_weights(sample_weight, n)
        targets, weights = self._read_targets(y, row_weights)
        weighted = weights.nonzero()[0]
        surveyor = RemoteSurvey if isinstance(X, RemoteRows) else Survey
        survey = surveyor(X, Workers(self.n_jobs)) if self._has_vectors else None
        self.kernel_ = self._choose_kernel(X, survey, row_weights)
        first_equal = survey.first_equal(weighted, targets) if survey else np.arange(len(weighted))
        merged = MergedRows(weighted, first_equal, weights)

        rows, data = merged.rows, X
        if self._has_vectors and len(rows) <= min(max(SMALL, n // 2), n - 1):
            rows, data = np.arange(len(rows)), X[rows]
        router = make_router(self.kernel_, data, self._resources)
        solver = partial(self._run, router, exactly=len(rows) <= SMALL)
        sample = Sample(rows, targets[merged.rows], merged.weights)
        resume = resumption(self, merged, sample.rows, *self._runs(sample.targets))
        given = np.arange(n) if data is X else merged.rows
        if np.inf == self._cost and survey and is_classifier(self):
            refuse_equal_rows(survey, weighted, targets, self.classes_)
        share = self._share_of_unit(data, sample)
        with naming_overlaps(self, given, targets):
            solve = partial(solve_finely, share=share, solver=partial(solver, limits))
            solutions = self._solve(sample, lambda posed: solve(list(map(resume, posed))))
        self._store(X, targets, merged, sample, solutions)
        self._certify(X, merged.rows, solutions, is_symmetric)

        def roughly(problems: Sequence[DualProblem]) -> list[Solution]:
            return solver(replace(limits, tol=ROUGH * self.tol), problems)

        self._finish(Training(data, sample, merged.copies, solutions, roughly))

    def _run(
        self, router: Router, limits: Limits, problems: Sequence[DualProblem], exactly: bool
    ) -> list[Solution]:
        with progress_bar(type(self).__name__, len(problems), bool(self.verbose)) as advance:
            shown = replace(limits, advance=advance) if advance else limits
            return router.solve(problems, shown, exactly)

    def _store(
        self,
        X: Data,
        targets: NDArray[Any],
        merged: MergedRows,
        sample: Sample,
        solutions: list[Solution],
    ) -> None:
        """Lay the solutions out as LIBSVM does: support vectors by class, a row for each rival."""
        runs, n_runs = self._runs(targets)
        coefficients = lay_out(solutions, sample.rows, runs[merged.rows], max(n_runs, 2))
        support, coefficients = merged.split(coefficients, self._cost)
        order = runs[support].argsort(kind="stable")
        support = support[order]
        margins = np.array([solution.margin for solution in solutions])
        coefficients = coefficients.take(order, axis=1)
        coefficients /= margins[pairs_by_class(max(n_runs, 2))].T.take(runs[support], axis=1)

        self.support_ = support.astype(np.int32)
        self.n_support_ = np.bincount(runs[support], minlength=n_runs).astype(np.int32)
        self._vectors = at_hand(self._vectors_at(X, support))
        self.support_vectors_ = self._vectors if self._has_vectors else np.empty((0, 0))
        self.dual_coef_ = coefficients
        if sparse.issparse(self._vectors) and self._has_vectors:
            self.support_vectors_, self.dual_coef_ = (
                as_sparse(self._vectors),
                as_sparse(coefficients),
            )
        self.intercept_ = np.array([solution.intercept for solution in solutions]) / margins
        self._weights = stack_weights(solutions, X)
        n_iter = np.array([solution.n_iter for solution in solutions], np.int64)
        self.n_iter_ = n_iter if n_runs > 1 else n_iter.item()
        self._fitted_cost = self._cost
        self.shape_fit_ = getattr(X, "shape", (count_rows(X),))

    def _certify(
        self, X: Data, rows: Indices, solutions: list[Solution], is_symmetric: bool
    ) -> None:
        certificate = Certificate.worst_of([solution.certificate for solution in solutions])
        self.certificate_ = qualify(certificate, self.kernel_, X, rows, self.support_, is_symmetric)
        self.fit_status_ = int(not certificate.converged)
        self.rounds_ = Rounds.worst_of(solutions, certificate)
