"""The primal objective of a model, the dual objective of its multipliers, and how they disagree."""

import math
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats
from widemargin.compiling import compiled, compiled_lean, inlined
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
    primal = loss + design.ridge.dot(point.model**2).item() / 2
    return Bounds(
        primal, dual_loss(problem, beta) - design.ridge.dot(weights**2).item() / 2, violation
    )


def measure_rows(design: Design, problem: LinearProblem, point: Point) -> tuple[float, float]:
    """Return the summed loss, and the farthest that a row lies from where its β says it does."""
    return _measure(problem, design.products(problem.rows, point.model), point.beta)


def balance(design: Design, beta: Floats) -> Floats:
    """Under a free intercept the dual is a bound only if Σβ = 0, so the heavier sign shrinks."""
    return _balance(beta) if design.has_free_intercept else beta


@compiled
def _balance(beta: Floats) -> Floats:
    up, down, balanced = 0.0, 0.0, np.empty(len(beta))
    for i in range(len(beta)):
        up, down = up + max(beta[i], 0.0), down - min(beta[i], 0.0)
    above, below = down / up if up > down else 1.0, up / down if down > up else 1.0
    for i in range(len(beta)):
        balanced[i] = beta[i] * (above if beta[i] > 0 else below)
    return balanced


@compiled_lean
def dual_loss(problem: LinearProblem, beta: Floats) -> float:
    """The dual objective, but for the penalty's part."""
    total = 0.0
    for i in range(len(beta)):
        total += beta[i] * (problem.targets[i] - problem.softness[i] * beta[i] / 2)
    return total


@inlined
def violation_of(pull: float, beta: float, lower: float, upper: float) -> float:
    """`pull` is the dual objective's slope in β, which may only point out of the box."""
    return max(pull if beta < upper else 0.0, -pull if beta > lower else 0.0)


@compiled_lean
def _measure(problem: LinearProblem, decisions: Floats, beta: Floats) -> tuple[float, float]:
    _, targets, lower, upper, softness, unit = problem
    loss = worst = 0.0
    for i in range(len(beta)):
        residual = targets[i] - decisions[i]
        best = min(max(residual / softness[i] if residual else 0.0, lower[i]), upper[i])
        loss += best * (residual - softness[i] * best / 2)
        pull = residual - softness[i] * beta[i]
        worst = max(worst, violation_of(pull, beta[i], lower[i], upper[i]))
    return loss, worst / unit
