"""Hand each kernel SVM's problems to the method that suits them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, count_rows
from widemargin.engines.choice import make_engine
from widemargin.engines.cpu.compressed import NARROW
from widemargin.engines.interface import Engine, Resources
from widemargin.engines.remote import RemoteRows
from widemargin.kernels import Kernel, Linear
from widemargin.problem import SMALL, DualProblem, Form, Solution
from widemargin.solvers.direct import DirectSolver, Solved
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

Result = TypeVar("Result")


def make_router(kernel: Kernel, X: Data, resources: Resources) -> "Router":
    is_linear = isinstance(kernel, Linear) and not isinstance(X, RemoteRows)
    return (LinearRouter if is_linear else Router)(kernel, X, resources)


class Router:
    def __init__(self, kernel: Kernel, X: Data, resources: Resources) -> None:
        self._kernel, self._X, self._resources = kernel, X, resources
        self._workers = Workers(resources.n_jobs)
        self._direct = DirectSolver(kernel, X, resources, self._workers)

    def solve(
        self, problems: Sequence[DualProblem], limits: Limits, exactly: bool
    ) -> list[Solution]:
        """The problems are all of one kind."""
        if isinstance(problems[0], HardMargin):
            return solve_hard_margins(problems, self._engine, limits, exactly)
        solved = self._direct.solve(problems, limits, exactly)
        return complete(solved, problems, lambda left: solve(left, self._engine, limits, exactly))

    @cached_property
    def _engine(self) -> Engine:
        return make_engine(self._kernel, self._X, self._resources)


class LinearRouter(Router):
    def solve(
        self, problems: Sequence[DualProblem], limits: Limits, exactly: bool
    ) -> list[Solution]:
        if problems[0].form == Form.ONE_CLASS:
            return super().solve(problems, limits, exactly)
        with single_threaded_blas:
            solutions = self._solve_centred(problems, limits, exactly)
            self._restore(solutions)
        return solutions

    @cached_property
    def _prepared(self) -> Prepared:
        """Where Σβ = 0, a shift of the rows changes only the intercept."""
        return prepare(self._X, None, self._workers)

    @cached_property
    def _centred(self) -> Router:
        (design, centre), X = self._prepared, self._X
        if centre.any():  # The design may have been made sparse, which pays only on large data.
            X = X - centre if isinstance(X, np.ndarray) and len(X) <= SMALL else design.X
        return Router(self._kernel, X, self._resources)

    def _solve_centred(
        self, problems: Sequence[DualProblem], limits: Limits, exactly: bool
    ) -> list[Solution]:
        if not is_in_kernel_form(problems[0], self._prepared.design):
            return self._centred.solve(problems, limits, exactly)

        def by_linear_methods(left: list[DualProblem]) -> list[Solution]:
            method, workers = KernelForm(self._prepared.design), self._workers
            return workers.distribute(
                lambda one: method.solve(one, Budget(limits, workers, exactly)), left
            )

        def by_smo_first(left: list[DualProblem]) -> list[Solution]:
            return complete(self._try_smo(left, limits, exactly), left, by_linear_methods)

        if isinstance(problems[0], HardMargin) or self._is_lone_text(problems):
            return by_linear_methods(list(problems))
        solved = self._centred._direct.solve(problems, limits, exactly, turns=1)
        return complete(solved, problems, by_smo_first)

    def _is_lone_text(self, problems: Sequence[DualProblem]) -> bool:
        """On wide sparse rows, kernel values pay only where several problems share them."""
        X = self._X
        is_text = sparse.issparse(X) and X.shape[0] > SMALL and X.shape[1] > NARROW
        return is_text and len(problems) == 1

    def _try_smo(self, problems: Sequence[DualProblem], limits: Limits, exactly: bool) -> Solved:
        """Return the solutions of those problems that SMO finishes before it shows itself slow."""
        small = [k for k, problem in enumerate(problems) if len(problem.rows) <= SMO_VARIABLES]
        if not small:
            return {}
        allowance = SMO_STEPS + SMO_STEPS_A_VARIABLE * max(len(problems[k].rows) for k in small)
        is_all_there_is = 0 <= limits.max_iter <= allowance
        is_plain = not (is_all_there_is or limits.traces_gap) and self._resources.device == "cpu"
        if is_plain and count_rows(self._X) <= SMALL:
            return {}  # It has had its turn without an engine.
        trial = replace(
            limits, max_iter=limits.max_iter if is_all_there_is else allowance, advance=None
        )
        solutions = solve([problems[k] for k in small], self._centred._engine, trial, exactly)
        solved = {
            k: one
            for k, one in zip(small, solutions, strict=True)
            if is_all_there_is or (one.certificate.converged and one.n_iter < allowance)
        }
        if limits.advance:
            limits.advance(len(solved))
        return solved

    def _restore(self, solutions: list[Solution]) -> None:
        """Give each solution its w, and the intercept for the rows as they were given."""
        (design, centre), is_sparse = self._prepared, sparse.issparse(self._X)
        for one in solutions:
            w = (
                design.combine(one.rows, one.coefficients)[:-1]
                if one.weights is None
                else one.weights
            )
            one.intercept -= float(centre.dot(w))
            one.weights = sparse.csr_array(w[None]) if is_sparse else w[None]


def complete(
    solved: dict[int, Result],
    problems: Sequence[DualProblem],
    method: Callable[[list[DualProblem]], list[Result]],
) -> list[Result]:
    """Give `method` the problems that are not yet solved."""
    if left := [k for k in range(len(problems)) if k not in solved]:
        solved |= zip(left, method([problems[k] for k in left]), strict=True)
    return [solved[k] for k in range(len(problems))]
