"""What `LinearSVC` and `LinearSVR` share. Each adds its targets, its problems and its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin.arrays import Data, Floats
from widemargin.estimators.fitting import progress_bar, undone_on_error, warn_if_short
from widemargin.estimators.inputs import check_lengths, read_matrix, read_weights
from widemargin.estimators.lazy import in_memory
from widemargin.estimators.parameters import RULES
from widemargin.estimators.survey import LARGEST, SMALLEST
from widemargin.estimators.tensors import on_host
from widemargin.problem import SMALL, Certificate
from widemargin.rules import FLAG, NONE, POSITIVE, Rule, check_rules, one_of
from widemargin.solvers.limits import Limits
from widemargin.solvers.linear import primal
from widemargin.solvers.linear.automatic import Automatic
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.preparation import drop_empty_columns, prepare
from widemargin.solvers.linear.problem import LinearProblem
from widemargin.solvers.linear.pursuit import Outcome
from widemargin.threads import Workers, single_threaded_blas

#: The solution of one problem, within a budget.
Task = Callable[[Budget], Outcome]

LINEAR_RULES = RULES | {
    "dual": FLAG | one_of("auto"),
    "fit_intercept": FLAG,
    "intercept_scaling": POSITIVE | NONE,
    "solver": one_of("auto", *primal.METHODS),
}
#: Data with few rows or few columns is solved to the last digits, up to this many entries.
EXACT_ENTRIES = 20_000
#: Problems on fewer entries than this are mostly Python, for which threads would only queue.
THREADED_ENTRIES = 5000
#: Fewer entries than this are converted for a prediction sooner than scikit-learn checks them.
CONVERTED_ENTRIES = 20_000
#: The sparse formats that are multiplied as they are.
FORMATS = "csr", "csc", "coo"


class Plan(NamedTuple):
    tasks: Sequence[Task]
    #: Turns the tasks' weights and intercepts, a row for each, into `coef_` and `intercept_`.
    assemble: Callable[[Floats, Floats], tuple[Floats, Floats]]
    #: What was taken from the targets, and so from the intercepts.
    shift: float = 0.0


class LinearMachine(BaseEstimator, ABC):
    loss: str
    dual: bool | str
    tol: float
    C: float
    fit_intercept: bool
    intercept_scaling: float | None
    verbose: bool | int
    random_state: Any
    max_iter: int
    solver: str
    max_time: float | None
    n_jobs: int | None

    coef_: Data
    intercept_: Any

    _rules: ClassVar[dict[str, Rule]]

    @abstractmethod
    def _read_targets(self, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats]:
        """Check y, and return a number and a weight for each row."""

    @abstractmethod
    def _plan(self, design: Design, targets: NDArray[Any], costs: Floats) -> Plan:
        """The problems to solve, for rows that all have a cost above 0."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two rows, and one of weight 0 as none.
        """
        with undone_on_error(self), single_threaded_blas:
            check_rules(self, self._rules)
            if conflict := self._find_conflict():
                raise ValueError(
                    f"Unsupported set of arguments: {conflict}. Parameters: "
                    f"penalty={getattr(self, 'penalty', 'l2')!r}, loss={self.loss!r}, "
                    f"dual={self.dual!r}, solver={self.solver!r}."
                )
            self._fit(*in_memory(X, y, sample_weight))
        warn_if_short(self, self.certificate_)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        limits, workers = Limits(self.tol, self.max_iter, self.max_time), Workers(self.n_jobs)
        if y is None:
            validate_data(self, X, y, skip_check_array=True)  # Refuses it, in the usual words.
        X = read_matrix(self, X, reset=True, checks_finite=False)
        check_lengths(X, y)
        targets, weights = self._read_targets(y, read_weights(sample_weight, X.shape[0]))
        if not weights.all():
            assert_all_finite(X, input_name="X")
            kept = np.flatnonzero(weights)
            X, targets, weights = X[kept], targets[kept], weights[kept]
        X, used = drop_empty_columns(X)
        with np.errstate(over="ignore", invalid="ignore"):
            prepared = prepare(X, self.intercept_scaling if self.fit_intercept else 0.0, workers)
        design = prepared.design
        if not SMALLEST**2 < design.square_norms.max() < LARGEST**2:
            _check_range(X)
        tasks = (plan := self._plan(design, targets, self.C * weights)).tasks
        entries = design.height * design.row_length
        is_small = min(X.shape) <= SMALL and entries <= EXACT_ENTRIES
        with progress_bar(type(self).__name__, len(tasks), bool(self.verbose)) as advance:
            limits = replace(limits, advance=advance)
            outcomes = workers.distribute(
                lambda run: run(Budget(limits, workers, is_small)),
                tasks,
                at_once=1 if entries < THREADED_ENTRIES else None,
            )

        def restore(models: Floats) -> tuple[Floats, Floats]:
            weights = np.zeros((len(models), self.n_features_in_))
            weights[:, used], intercepts = prepared.restore(models)
            return weights, intercepts + plan.shift

        self._store(outcomes, plan, restore)

    def _store(
        self,
        outcomes: list[Outcome],
        plan: Plan,
        restore: Callable[[Floats], tuple[Floats, Floats]],
    ) -> None:
        """`restore` turns models into weights and intercepts for the data as it was given."""
        models = np.vstack([outcome.point.model for outcome in outcomes])
        self.coef_, self.intercept_ = plan.assemble(*restore(models))
        if not self.fit_intercept:
            self.intercept_ = 0.0
        self.n_iter_ = max(outcome.n_iter for outcome in outcomes)
        self.certificate_ = Certificate.worst_of([outcome.certificate for outcome in outcomes])
        histories = [
            one if one.x is None else replace(one, x=np.column_stack(restore(one.x)))
            for outcome in outcomes
            if (one := outcome.history)
        ]
        self.history_ = histories[0] if len(histories) == 1 else histories or None

    def _find_conflict(self) -> str | None:
        """What is wrong with this combination of parameters, if anything."""
        if self.loss.startswith("squared"):
            return None
        if self.solver in primal.SMOOTH_METHODS:
            return f"this solver needs a smooth loss, such as 'squared_{self.loss}'"
        if self.dual != "auto" and not self.dual:
            return "as in scikit-learn, this loss does not go with dual=False"
        return None

    def _method(self, design: Design) -> Callable[[LinearProblem, Budget], Outcome]:
        if self.solver == "auto":
            return Automatic(design).solve
        return primal.Primal(design, self.solver, self.random_state).solve

    def _decisions(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = on_host(X)
        if getattr(X, "size", 0) < CONVERTED_ENTRIES:
            X = read_matrix(self, X, reset=False, checks_finite=False)
        else:
            X = validate_data(self, X, reset=False, accept_sparse=FORMATS, ensure_all_finite=False)
        with np.errstate(invalid="ignore"):
            decisions = safe_sparse_dot(X, self.coef_.T, dense_output=True) + self.intercept_
        # A NaN or an infinity in X shows in the product, unless that skips a weight of zero.
        if sparse.issparse(self.coef_) or not (self.coef_.all() and np.isfinite(decisions).all()):
            assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
        return decisions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _check_range(X: Data) -> None:
    assert_all_finite(X, input_name="X")
    if (size := abs(X).max()) and not SMALLEST <= size <= LARGEST:
        raise ValueError(
            f"The largest value in X is {size:.1e}; the range that a fit can work in is "
            f"{SMALLEST:.0e} to {LARGEST:.0e}. Scale the columns, for example with MaxAbsScaler."
        )
