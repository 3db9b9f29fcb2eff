"""The one problem that every linear model with a loss for each row comes down to.

Each variable β sits on a row, whose residual is r = target − f(x). The loss is

    max over lower ≤ β ≤ upper of  β r − ½ softness × β²,

which is a hinge where the softness is 0, and a squared hinge where the box is open at one end.
"""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices


class LinearProblem(NamedTuple):
    rows: Indices
    targets: Floats
    lower: Floats
    upper: Floats
    softness: Floats
    #: The size of a large residual, in which the violation is measured.
    unit: float = 1.0

    @property
    def is_smooth(self) -> bool:
        return bool(self.softness.all())

    @property
    def total_cost(self) -> float:
        return float((0.5 / self.softness if self.is_smooth else self.upper - self.lower).sum())

    def take(self, variables: Indices, share: float = 1.0) -> "LinearProblem":
        """These variables alone. As a sample, they stand for all if their `share` is given."""
        return self._replace(
            rows=self.rows[variables],
            targets=self.targets[variables],
            lower=self.lower[variables] / share,
            upper=self.upper[variables] / share,
            softness=self.softness[variables] * share,
        )


class Point(NamedTuple):
    """A model, and multipliers inside their bounds."""

    model: Floats
    beta: Floats


class Estimate(NamedTuple):
    """A point, and what its method takes its violation to be."""

    point: Point
    violation: float


def margin_problem(rows: Indices, signs: Floats, costs: Floats, squared: bool) -> LinearProblem:
    """Σ cost × max(0, 1 − sign × f), or its square."""
    return _one_sided(rows, signs, signs, costs, squared)


def tube_problem(
    rows: Indices, targets: Floats, costs: Floats, epsilon: float, squared: bool, spread: float
) -> LinearProblem:
    """Σ cost × max(0, |target − f| − ε), or its square: a variable for each side of the tube."""
    if not epsilon:
        problem = _one_sided(rows, targets, np.ones(len(rows)), costs, squared)
        return problem._replace(lower=-problem.upper, unit=spread)
    sides = np.tile([1.0, -1.0], len(rows))
    edges = targets.repeat(2) - epsilon * sides
    return _one_sided(rows.repeat(2), edges, sides, costs.repeat(2), squared)._replace(unit=spread)


def _one_sided(
    rows: Indices, targets: Floats, sides: Floats, costs: Floats, squared: bool
) -> LinearProblem:
    limits = sides * (np.inf if squared else costs)
    softness = 0.5 / costs if squared else np.zeros(len(rows))
    return LinearProblem(rows, targets, np.minimum(limits, 0), np.maximum(limits, 0), softness)
