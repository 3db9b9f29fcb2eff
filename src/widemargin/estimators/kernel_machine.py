"""What the five kernel estimators share. Each adds its targets, its problems and its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin import kernels
from widemargin.arrays import Data, Floats, Indices, as_dense, count_rows, split_range, take_rows
from widemargin.engines.choice import make_engine
from widemargin.engines.interface import Accuracy, Engine, Resources
from widemargin.engines.remote import RemoteRows, at_hand
from widemargin.estimators.fitting import progress_bar, undone_on_error, warn_if_short
from widemargin.estimators.hyperplanes import add_up_weights, stack_weights
from widemargin.estimators.inputs import MATRIX, as_sparse, canonical, read_weights
from widemargin.estimators.merging import MergedRows
from widemargin.estimators.pairs import lay_out, pairs_by_class
from widemargin.estimators.parameters import RULES, check_parameters
from widemargin.estimators.remote_input import RemoteSurvey, on_the_cluster
from widemargin.estimators.survey import Survey
from widemargin.estimators.tensors import on_host
from widemargin.estimators.unbounded import naming_overlaps, refuse_equal_rows
from widemargin.estimators.validity import qualify
from widemargin.estimators.warm_start import resumption
from widemargin.kernels.strings import read_strings
from widemargin.problem import SMALL, Certificate, DualProblem, Expansion, Rounds, Solution
from widemargin.solvers.limits import Limits
from widemargin.solvers.routing import Router
from widemargin.threads import Workers

Solver = Callable[[Sequence[DualProblem]], list[Solution]]

#: Decision values held at once, which bounds the memory of a prediction with many classes.
DECISIONS_AT_ONCE = 1 << 21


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


class KernelMachine(BaseEstimator, ABC):
    kernel: Any
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    verbose: bool | int
    max_iter: int
    max_time: float | None
    n_jobs: int | None
    device: str
    warm_start: bool
    #: Set on a copy whose `rounds_` are to hold every round's gap.
    _traces_gap = False
    _rules = RULES
    #: `coef_`, where the solver gave it. Predictions then come from it.
    _weights: Data = None

    @abstractmethod
    def _read_targets(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats]:
        """Check y, and return a number and the full weight for each row."""

    @abstractmethod
    def _solve(self, sample: Sample, solver: Solver) -> list[Solution]:
        """Return a solution for each decision function."""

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
            check_parameters(self, self._rules)
            with on_the_cluster(self, X, y, sample_weight) as inputs:
                self._fit(*map(on_host, inputs))
        warn_if_short(self, self.certificate_)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        limits = Limits(self.tol, self.max_iter, self.max_time, traces_gap=self._traces_gap)
        X = self._read_training_rows(X, y)
        n = count_rows(X)
        row_weights = read_weights(sample_weight, n)
        targets, weights = self._read_targets(y, row_weights)
        weighted = np.flatnonzero(weights)
        surveyor = RemoteSurvey if isinstance(X, RemoteRows) else Survey
        survey = surveyor(X, Workers(self.n_jobs)) if self._has_vectors else None
        self.kernel_ = self._choose_kernel(X, survey, row_weights)
        first_equal = survey.first_equal(weighted, targets) if survey else np.arange(len(weighted))
        merged = MergedRows(weighted, first_equal, weights)

        rows, data = merged.rows, X
        if self._has_vectors and len(rows) <= min(max(SMALL, n // 2), n - 1):
            rows, data = np.arange(len(rows)), X[rows]

        is_linear = isinstance(self.kernel_, kernels.Linear) and not isinstance(X, RemoteRows)
        router = Router(data, is_linear, self._engine, Workers(self.n_jobs))

        def solver(problems: Sequence[DualProblem]) -> list[Solution]:
            with progress_bar(type(self).__name__, len(problems), bool(self.verbose)) as advance:
                asked = replace(limits, advance=advance)
                return router.solve(problems, asked, exactly=len(rows) <= SMALL)

        sample = Sample(rows, targets[merged.rows], merged.weights)
        resume = resumption(self, merged, sample.rows, *self._runs(sample.targets))
        given = np.arange(n) if data is X else merged.rows
        if survey and is_classifier(self) and np.isinf(self._cost):
            refuse_equal_rows(survey, weighted, targets, self.classes_)
        with naming_overlaps(self, given, targets):
            solutions = self._solve(sample, lambda problems: solver(list(map(resume, problems))))
        self._store(X, targets, merged, sample, solutions)
        self._finish(Training(data, sample, merged.copies, solutions, solver))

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
        order = np.argsort(runs[support], kind="stable")
        support = support[order]
        margins = np.array([solution.margin for solution in solutions])
        divisors = margins[pairs_by_class(max(n_runs, 2))[runs[support]]].T
        coefficients = np.ascontiguousarray(coefficients[:, order] / divisors)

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
        certificate = Certificate.worst_of([solution.certificate for solution in solutions])
        self.certificate_ = qualify(certificate, self.kernel_, X, merged.rows, support)
        self.fit_status_ = int(not certificate.converged)
        self.rounds_ = Rounds.worst_of(solutions)
        self._fitted_cost = self._cost
        self.shape_fit_ = getattr(X, "shape", (count_rows(X),))

    def _vectors_at(self, X: Data, rows: Indices) -> Data:
        """These training rows as the kernel's second argument."""
        return rows if self.kernel == "precomputed" else take_rows(X, rows)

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
        if y is None:
            validate_data(self, X, y, skip_check_array=True)  # Refuses it, if a target is needed.
        check_consistent_length(X, y)
        if isinstance(X, RemoteRows):  # Small data is less than one block.
            return at_hand(X) if count_rows(X) <= SMALL else X
        if self._domain == kernels.Domain.STRINGS:
            return read_strings(X)
        if self._domain == kernels.Domain.ANYTHING:
            return X.tocsr() if sparse.issparse(X) else X
        if self._has_vectors:  # The survey looks for NaN and infinity.
            return canonical(validate_data(self, X, ensure_all_finite=False, **MATRIX))
        if sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported; pass X.toarray().")
        X = validate_data(self, X, **MATRIX)
        if X.shape[0] != X.shape[1]:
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

    def _engine(self, X: Data, n_queries: int | None = None) -> Engine:
        resources = Resources(self.n_jobs, self.cache_size, self.shrinking, self.device)
        return make_engine(self.kernel_, X, resources, n_queries)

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
        check_is_fitted(self)
        if isinstance(self.kernel_, kernels.Function):
            X = X.tocsr() if sparse.issparse(X) else X
        elif self.kernel_.domain == kernels.Domain.STRINGS:
            X = read_strings(X)
        else:
            X = canonical(validate_data(self, on_host(X), reset=False, **MATRIX))
        expansion = self._expansion()
        if self._weights is None:
            return self._expand(self._vectors, expansion, X, accuracy)
        parts = split_range(count_rows(X), 1 + DECISIONS_AT_ONCE // len(self.intercept_))
        return (_multiply(X[rows], self._weights, self.intercept_) for rows in parts)

    def _expand(
        self, vectors: Data, expansion: Expansion, X: Data, accuracy: Accuracy
    ) -> Iterator[Floats]:
        n, engine = count_rows(X), self._engine(vectors, count_rows(X))
        for rows in split_range(n, 1 + DECISIONS_AT_ONCE // len(expansion.intercepts)):
            if not count_rows(vectors):
                yield np.tile(expansion.intercepts, (rows.stop - rows.start, 1))
                continue
            part = X if rows == slice(0, n) else take_rows(X, np.arange(rows.start, rows.stop))
            yield _in_range(engine.decide(part, expansion, accuracy))

    def _decision_values(self, X: Any, accuracy: Accuracy) -> Floats:
        return np.concatenate([decisions[:, 0] for decisions in self._decisions(X, accuracy)])

    @property
    def coef_(self) -> Data:
        """w, with a row for each decision function. Only the linear kernel has it."""
        if self.kernel != "linear" and not isinstance(self.kernel, kernels.Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        vectors: Data = self.support_vectors_
        coef = (
            add_up_weights(self._expansion(), vectors) if self._weights is None else self._weights
        )
        coef = type(vectors)(coef, copy=True) if sparse.issparse(coef) else coef.copy()
        # It is derived, so writing to it would change nothing.
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def _multiply(X: Data, weights: Data, intercepts: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return _in_range(as_dense(X @ weights.T) + intercepts)


def _in_range(decisions: Floats) -> Floats:
    if not np.isfinite(decisions).all():
        raise ValueError("X has values so large that the kernel overflows float64's range.")
    return decisions
