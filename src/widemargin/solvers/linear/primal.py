"""The primal objective, handed to the general methods of `widemargin.optimize`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from widemargin import optimize
from widemargin.arrays import Floats, Indices
from widemargin.solvers.limits import Reason
from widemargin.solvers.linear.automatic import Automatic
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import Bounds, measure
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.problem import LinearProblem, Point
from widemargin.solvers.linear.pursuit import Outcome

SMOOTH_METHODS = "newton", "lbfgs"
METHODS = "gd", "sgd", "adam", *SMOOTH_METHODS
#: An epoch has this many minibatches, unless they would be smaller than this.
BATCHES, SMALLEST_BATCH = 32, 16
#: A falling rate has to know its last epoch. This is it, where `max_iter` sets no limit.
EPOCHS = 1000
#: The first rate, in units that move the decision value of a usual row by 1.
RATES = {"gd": 4.0, "sgd": 0.5, "adam": 0.1}
SLOW = "this solver stopped short of the optimum; scale the columns, or use solver='auto'"


class Primal:
    """Solves problems with the penalty ½‖w‖² on the rows of one design, by a method named."""

    def __init__(self, design: Design, method: str, random_state: Any) -> None:
        self._design, self._method, self._automatic = design, method, Automatic(design)
        self._seed = check_random_state(random_state).randint(1 << 31)

    def solve(self, problem: LinearProblem, budget: Budget) -> Outcome:
        objective = _Objective(self._design, problem)
        # At a hinge's corner a model does not tell its multipliers, so the bound needs its own.
        bound = None if problem.is_smooth else self._automatic.solve(problem, budget.aside()).point

        def assess(model: Floats) -> tuple[Point, Bounds]:
            point = Point(model, objective.multipliers(model) if bound is None else bound.beta)
            return point, measure(self._design, problem, point)

        def watch(model: Floats) -> None:
            budget.spend(1)
            budget.report(error := assess(model)[1].error)
            if error <= budget.tol or budget.ending:
                raise StopIteration

        with np.errstate(over="ignore", invalid="ignore"):
            result = self._minimise(objective, problem, budget, watch)
            point, bounds = assess(result.x)
        history, total = result.history, objective.total_cost
        history = replace(
            history, fun=total * history.fun, gradient_norm=total * history.gradient_norm
        )
        reason = Reason.MAX_TIME if budget.ending == Reason.MAX_TIME else SLOW
        if budget.ending == Reason.MAX_ITER:
            reason = "it reached max_iter; raise max_iter, or use solver='auto'"
        return Outcome(point, result.nit, bounds.certificate(budget.tol, reason), history)

    def _minimise(
        self, objective: "_Objective", problem: LinearProblem, budget: Budget, watch: Any
    ) -> optimize.Result:
        method, count = self._method, len(problem.rows)
        start = np.zeros(self._design.width + 1)
        if problem.is_smooth and method not in ("sgd", "adam"):
            return optimize.minimize(
                objective,
                start,
                method=method,
                jac=True,
                hessp=objective.hessian_product,
                tol=0,
                callback=watch,
                options={"maxiter": min(budget.left, 1e18)},
            )
        epochs = EPOCHS if budget.left == np.inf else int(budget.left)
        return optimize.minimize_sum(
            objective,
            start,
            count,
            jac=True,
            method="adam" if method == "adam" else "sgd",
            batch_size=count if method == "gd" else max(count // BATCHES, SMALLEST_BATCH),
            epochs=epochs,
            rate=optimize.cosine_decay(self._first_rate(objective, problem), max(epochs, 1)),
            seed=self._seed,
            callback=watch,
        )

    def _first_rate(self, objective: "_Objective", problem: LinearProblem) -> float:
        design = self._design
        square = float(design.square_norms.mean()) + design.constant**2 or 1.0
        if self._method == "adam":  # Its step has the size of the rate in every weight.
            return RATES["adam"] * problem.unit / np.sqrt(square * design.row_length)
        rate = RATES[self._method] / square * (0.5 if problem.is_smooth else problem.unit)
        return min(rate, objective.total_cost)  # Any more overshoots the penalty's own minimum.


class _Objective:
    """The primal over its total cost, which makes it a mean over the variables."""

    def __init__(self, design: Design, problem: LinearProblem) -> None:
        self._design, self._problem = design, problem
        self.total_cost = problem.total_cost

    def __call__(self, model: Floats, batch: Indices | None = None) -> tuple[float, Floats]:
        design, problem = self._design, self._problem
        if batch is not None and len(batch) < len(problem.rows):
            problem = problem.take(batch, len(batch) / len(problem.rows))
        residuals = problem.targets - design.products(problem.rows, model)
        beta = _multipliers(problem, residuals)
        value = design.ridge @ model**2 / 2 + beta @ (residuals - problem.softness * beta / 2)
        gradient = design.ridge * model - design.combine(problem.rows, beta)
        return float(value) / self.total_cost, gradient / self.total_cost

    def multipliers(self, model: Floats) -> Floats:
        problem = self._problem
        return _multipliers(problem, problem.targets - self._design.products(problem.rows, model))

    def hessian_product(self, model: Floats, vector: Floats) -> Floats:
        design, problem = self._design, self._problem
        curved = np.flatnonzero(self.multipliers(model))
        rows = problem.rows[curved]
        bending = design.combine(rows, design.products(rows, vector) / problem.softness[curved])
        return (design.ridge * vector + bending) / self.total_cost


def _multipliers(problem: LinearProblem, residuals: Floats) -> Floats:
    """The slope of each variable's loss in its residual."""
    if problem.is_smooth:
        return np.clip(residuals / problem.softness, problem.lower, problem.upper)
    return np.where(residuals > 0, problem.upper, problem.lower) * (residuals != 0)
