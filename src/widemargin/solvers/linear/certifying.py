"""The primal objective of a model, the dual objective of its multipliers, and how they disagree."""

import math
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats
from widemargin.compiling import compiled, inlined
from widemargin.problem import Certificate
from widemargin.solvers.limits import Reason
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.problem import LinearProblem, Point


class Bounds(NamedTuple):
    """The optimum lies between `dual` and `primal`."""

    primal: float
    dual: float
    violation: float

    @property
    def gap(self) -> float:
        size = max(abs(self.primal), abs(self.dual))
        return max(self.primal - self.dual, 0.0) / size if size else 0.0

    @property
    def error(self) -> float:
        """The worse of the gap and the violation."""
        return max(self.gap, self.violation) if math.isfinite(sum(self)) else math.inf

    def certificate(self, tol: float, ending: str) -> Certificate:
        converged = self.error <= tol
        reason = str(Reason.CONVERGED if converged else ending)
        return Certificate(converged, self.primal, self.dual, self.gap, self.violation, reason)


def measure(design: Design, problem: LinearProblem, point: Point) -> Bounds:
    """For the penalty ½‖w‖². Everything is computed afresh from the rows."""
    loss, violation = measure_rows(design, problem, point)
    beta = balance(design, point.beta)
    weights = design.combine(problem.rows, beta)
    dual = beta @ (problem.targets - problem.softness * beta / 2) - design.ridge @ weights**2 / 2
    return Bounds(float(design.ridge @ point.model**2 / 2 + loss), float(dual), violation)


def measure_rows(design: Design, problem: LinearProblem, point: Point) -> tuple[float, float]:
    """Return the summed loss, and the farthest that a row lies from where its β says it does."""
    residuals = problem.targets - design.products(problem.rows, point.model)
    loss, violation = measure_residuals(problem, residuals, point.beta)
    return loss, violation / problem.unit


def measure_residuals(
    problem: LinearProblem, residuals: Floats, beta: Floats
) -> tuple[float, float]:
    return _measure(residuals, beta, problem.lower, problem.upper, problem.softness)


def balance(design: Design, beta: Floats) -> Floats:
    """Under a free intercept the dual is a bound only if Σβ = 0, so the heavier sign shrinks."""
    if not design.has_free_intercept:
        return beta
    positive, negative = np.maximum(beta, 0), np.minimum(beta, 0)
    up, down = positive.sum(), -negative.sum()
    if up > down:
        return negative + positive * (down / up)
    return positive + negative * (up / down) if down else beta


@inlined
def violation_of(pull: float, beta: float, lower: float, upper: float) -> float:
    """`pull` is the dual objective's slope in β, which may only point out of the box."""
    return max(pull if beta < upper else 0.0, -pull if beta > lower else 0.0)


@compiled
def _measure(
    residuals: Floats, beta: Floats, lower: Floats, upper: Floats, softness: Floats
) -> tuple[float, float]:
    loss = worst = 0.0
    for i in range(len(beta)):
        residual = residuals[i]
        best = min(max(residual / softness[i] if residual else 0.0, lower[i]), upper[i])
        loss += best * (residual - softness[i] * best / 2)
        pull = residual - softness[i] * beta[i]
        worst = max(worst, violation_of(pull, beta[i], lower[i], upper[i]))
    return loss, worst
