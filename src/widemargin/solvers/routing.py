"""Hand each kernel SVM's problems to the method that suits them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin.arrays import Data
from widemargin.engines.interface import Engine
from widemargin.problem import DualProblem, Form, Solution
from widemargin.solvers.dual import solve
from widemargin.solvers.formulations import HardMargin
from widemargin.solvers.hard_margin import solve_hard_margins
from widemargin.solvers.limits import Limits
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.kernel_form import KernelForm, is_in_kernel_form
from widemargin.solvers.linear.preparation import Prepared, prepare
from widemargin.threads import Workers, single_threaded_blas

#: Under a linear kernel, SMO can be the faster on up to this many variables. It gets this many
#: pair updates, and this many more for each variable, which take about as long as Newton's method.
SMO_VARIABLES, SMO_STEPS, SMO_STEPS_A_VARIABLE = 3000, 3000, 4


class Router:
    def __init__(
        self, X: Data, is_linear: bool, make_engine: Callable[[Data], Engine], workers: Workers
    ) -> None:
        self._X, self._is_linear, self._workers = X, is_linear, workers
        self._make_engine = make_engine

    def solve(
        self, problems: Sequence[DualProblem], limits: Limits, exactly: bool
    ) -> list[Solution]:
        """The problems are all of one kind."""
        if self._is_linear and problems[0].form != Form.ONE_CLASS:
            with single_threaded_blas:
                return list(map(self._restore, self._solve_linear(problems, limits, exactly)))
        method = solve_hard_margins if isinstance(problems[0], HardMargin) else solve
        return method(problems, self._engine, limits, exactly)

    @cached_property
    def _engine(self) -> Engine:
        return self._make_engine(self._X)

    @cached_property
    def _prepared(self) -> Prepared:
        """Where Σβ = 0, a shift of the rows changes only the intercept."""
        return prepare(self._X, None, self._workers)

    def _solve_linear(
        self, problems: Sequence[DualProblem], limits: Limits, exactly: bool
    ) -> list[Solution]:
        design, centre = self._prepared
        engine = self._make_engine(design.X) if centre.any() else self._engine
        if not is_in_kernel_form(problems[0], design):
            return solve(problems, engine, limits, exactly)
        solved, method = _try_smo(problems, engine, limits, exactly), KernelForm(design)
        if limits.advance:
            limits.advance(len(solved))

        def solve_one(k: int) -> Solution:
            return method.solve(problems[k], Budget(limits, self._workers, exactly))

        if left := [k for k in range(len(problems)) if k not in solved]:
            solved |= dict(zip(left, self._workers.distribute(solve_one, left), strict=True))
        return [solved[k] for k in range(len(problems))]

    def _restore(self, solution: Solution) -> Solution:
        """Give a solution its w, and the intercept for the rows as they were given."""
        (design, centre), weights = self._prepared, solution.weights
        if weights is None:
            weights = design.combine(solution.rows, solution.coefficients)[:-1]
        intercept = solution.intercept - float(centre @ weights)
        row = sparse.csr_array(weights[None]) if sparse.issparse(self._X) else weights[None]
        return replace(solution, intercept=intercept, weights=row)


def _try_smo(
    problems: Sequence[DualProblem], engine: Engine, limits: Limits, exactly: bool
) -> dict[int, Solution]:
    """Return the solutions of those problems that SMO finishes before it shows itself slow."""
    sizes = np.array([len(problem.rows) for problem in problems])
    small = np.flatnonzero(sizes <= SMO_VARIABLES).tolist()
    if not small or isinstance(problems[0], HardMargin):
        return {}
    allowance = SMO_STEPS + SMO_STEPS_A_VARIABLE * int(sizes[small].max())
    is_all_there_is = 0 <= limits.max_iter <= allowance
    trial = replace(
        limits, max_iter=limits.max_iter if is_all_there_is else allowance, advance=None
    )
    solutions = solve([problems[k] for k in small], engine, trial, exactly)
    return {
        k: one
        for k, one in zip(small, solutions, strict=True)
        if is_all_there_is or (one.certificate.converged and one.n_iter < allowance)
    }
