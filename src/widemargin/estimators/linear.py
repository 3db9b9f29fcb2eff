"""`LinearSVC` and `LinearSVR`."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Floats, Indices, as_dense
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.inputs import (
    as_sparse,
    locate_targets,
    read_labels,
    read_targets,
    weigh_classes,
)
from widemargin.estimators.lazy import Scored, lazy_on_dask
from widemargin.estimators.linear_machine import LINEAR_RULES, LinearMachine, Plan
from widemargin.estimators.parameters import keep_parameters
from widemargin.estimators.resolution import in_whole_units, share_for_targets
from widemargin.rules import Rule, one_of
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.joint_methods import solve_jointly
from widemargin.solvers.linear.problem import margin_problem, tube_problem
from widemargin.solvers.linear.pursuit import Outcome
from widemargin.solvers.linear.sparsity import Sparsity


@with_shared_docs
class LinearSVC(Scored, ClassifierMixin, LinearMachine):
    """Linear support vector classification, in place of `sklearn.svm.LinearSVC`.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ½‖w‖², or ‖w‖₁, which sets weights to exactly 0 and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        A problem for each class against the rest, or one for all. The second has its own loss
        and the L2 penalty, whatever `loss`, `penalty` and `dual` say.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's rows. With more than two classes and "ovr" it does
        so in that class's own problem only, as in scikit-learn. A weight of 0 leaves a class out.
    {linear}

    Examples
    --------
    >>> from widemargin import LinearSVC
    >>> model = LinearSVC(loss="hinge").fit([[0, 0], [-1, 0], [2, 2], [3, 3]], [0, 0, 1, 1])
    >>> model.coef_.round(9).tolist(), model.intercept_.round(9).tolist()
    ([[0.5, 0.5]], [-1.0])
    """

    _rules: ClassVar[dict[str, Rule]] = LINEAR_RULES | {
        "penalty": one_of("l1", "l2"),
        "loss": one_of("hinge", "squared_hinge"),
        "multi_class": one_of("ovr", "crammer_singer"),
    }
    penalty: str
    multi_class: str
    class_weight: dict[Any, float] | str | None

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        solver: str = "auto",
        max_time: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """Return a value for each row, positive for `classes_[1]`, or a column for each class."""
        decisions = self._decisions(X)
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the highest decision value."""
        decisions = self.decision_function(X)
        codes = (decisions > 0).astype(np.intp) if decisions.ndim == 1 else decisions.argmax(axis=1)
        return self.classes_[codes]

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix, which saves memory after a fit with `penalty="l1"`."""
        check_is_fitted(self, msg="Estimator, %(name)s, must be fitted before sparsifying.")
        self.coef_ = as_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again."""
        check_is_fitted(self, msg="Estimator, %(name)s, must be fitted before densifying.")
        self.coef_ = as_dense(self.coef_)
        return self

    def _find_conflict(self) -> str | None:
        is_joint = self.multi_class == "crammer_singer"
        if self.solver != "auto" and (is_joint or self.penalty == "l1"):
            return "penalty='l1' and multi_class='crammer_singer' need solver='auto'"
        if is_joint:
            return None
        if self.penalty == "l1" and self.loss == "hinge":
            return "penalty='l1' needs loss='squared_hinge'"
        if self.penalty == "l1" and self.dual != "auto" and self.dual:
            return "as in scikit-learn, this penalty does not go with dual=True"
        return super()._find_conflict()

    def _read_targets(self, y: Any, weights: Floats) -> tuple[Indices, Floats]:
        self.classes_, codes = read_labels(y)
        self.class_weight_ = weigh_classes(self.class_weight, self.classes_, codes, weights)
        return codes, weights * (self.class_weight_ > 0)[codes]

    def _plan(self, design: Design, targets: Indices, costs: Floats) -> Plan:
        present = np.flatnonzero(np.bincount(targets))
        weighted = costs * self.class_weight_[targets]
        if self.multi_class == "crammer_singer":
            task = partial(solve_jointly, design, np.searchsorted(present, targets), weighted)
            return Plan([task], partial(self._lay_out, present))
        solve = Sparsity(design).solve if self.penalty == "l1" else self._method(design)

        def against_the_rest(code: int, budget: Budget) -> Outcome:
            is_own = targets == code
            row_costs = weighted if len(present) == 2 else np.where(is_own, weighted, costs)
            rows, signs = np.arange(design.height), 2.0 * is_own - 1
            return solve(margin_problem(rows, signs, row_costs, self.loss != "hinge"), budget)

        codes = present[1:] if len(self.classes_) == 2 else present
        return Plan([partial(against_the_rest, c) for c in codes], partial(self._lay_out, codes))

    def _lay_out(self, codes: Indices, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        """Give each class its row, or two classes one between them."""
        n_classes = len(self.classes_)
        if n_classes == 2 and len(codes) == 2:
            return coef[1:] - coef[:1], intercept[1:] - intercept[:1]
        if n_classes in (2, len(codes)):
            return coef, intercept
        # A class with no weight stays 1 below the mean of the others, so it never wins.
        all_coef = np.tile(coef.mean(axis=0), (n_classes, 1))
        all_intercept = np.full(n_classes, intercept.mean() - 1)
        all_coef[codes], all_intercept[codes] = coef, intercept
        return all_coef, all_intercept


@with_shared_docs
class LinearSVR(Scored, RegressorMixin, LinearMachine):
    """Linear support vector regression, in place of `sklearn.svm.LinearSVR`.

    Parameters
    ----------
    epsilon : float, default=0.0
        The tube's half-width, in the target's units. Smaller errors cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
    {linear}

    Examples
    --------
    >>> from widemargin import LinearSVR
    >>> model = LinearSVR(C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[0], [2]]).round(9).tolist()
    [0.5, 3.5]
    """

    _rules: ClassVar[dict[str, Rule]] = LINEAR_RULES | {
        "loss": one_of("epsilon_insensitive", "squared_epsilon_insensitive")
    }
    epsilon: float

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        solver: str = "auto",
        max_time: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """Return the predicted target of each row."""
        return self._decisions(X)

    def _read_targets(self, y: Any, weights: Floats) -> tuple[Floats, Floats]:
        return read_targets(y), weights

    def _plan(self, design: Design, targets: Floats, costs: Floats) -> Plan:
        centre, spread = locate_targets(targets, costs, self.epsilon)
        if not design.has_free_intercept:
            centre = 0.0
        rows, is_squared = np.arange(design.height), self.loss.startswith("squared")
        # Under a squared loss, a wild target does move the whole model that far.
        share = 1.0 if is_squared else share_for_targets(targets, costs, self.C, self.tol)
        unit, solve = share * spread, self._method(design)
        problem = tube_problem(rows, targets - centre, costs, self.epsilon, is_squared, unit)

        def task(budget: Budget) -> Outcome:
            outcome = solve(problem, budget)
            return outcome._replace(certificate=in_whole_units(outcome.certificate, share))

        return Plan([task], lambda coef, intercept: (coef[0], intercept), centre)
