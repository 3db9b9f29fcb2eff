"""Crammer and Singer's problem: ½ Σ‖wₖ‖² + Σ cost × max over k of (fₖ + [k ≠ y] − f_y).

In the dual each row shares its cost among the classes, and β = cost × (its own class − its shares).
A model has a column for each class, and a point's `beta` holds the shares.
"""

from typing import NamedTuple, Self

import numpy as np

from widemargin.arrays import Data, Floats, Indices
from widemargin.solvers.linear.certifying import Bounds
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.problem import Point


class JointProblem(NamedTuple):
    design: Design
    #: The rows that take part, by their numbers in the design and as a matrix.
    rows: Indices
    X: Data
    #: A 1 in each row, in the column of its class.
    own: Floats
    costs: Floats

    @classmethod
    def of(cls, design: Design, labels: Indices, costs: Floats) -> Self:
        own = np.eye(labels.max() + 1)[labels]
        return cls(design, np.arange(design.height), design.X, own, costs)

    def take(self, chosen: Indices) -> Self:
        if len(chosen) == len(self.rows):
            return self
        design, rows, X, own, costs = self
        return type(self)(design, rows[chosen], X[chosen], own[chosen], costs[chosen])

    def decide(self, model: Floats) -> Floats:
        return self.X @ model[:-1] + self.design.constant * model[-1]

    def scores(self, model: Floats) -> Floats:
        """The decisions, plus the margin that each rival class is owed."""
        return self.decide(model) + (1 - self.own)

    def combine(self, factors: Floats) -> Floats:
        """Σ cost × factor × row, for each class."""
        beta = self.costs[:, None] * factors
        return np.vstack([self.X.T @ beta, self.design.constant * beta.sum(axis=0)])

    def measure(self, point: Point) -> Bounds:
        model, shares = point
        scores, ridge = self.scores(model), self.design.ridge
        loss = self.costs @ (scores.max(axis=1) - (scores * self.own).sum(axis=1))
        given = self._balance(shares * (1 - self.own))
        totals = given.sum(axis=1)
        weights = self.combine(self.own * totals[:, None] - given)
        primal = (ridge @ model**2).sum() / 2 + loss
        dual = self.costs @ totals - (ridge @ weights**2).sum() / 2
        return Bounds(float(primal), float(dual), float(violations(scores, shares).max()))

    def _balance(self, given: Floats) -> Floats:
        """Under free intercepts each class must get what it gives, so its rows' shares shrink."""
        if not self.design.has_free_intercept:
            return given
        flows = self.own.T @ (self.costs[:, None] * given)
        net = (flows - np.diag(flows.sum(axis=1))).T
        factors = 1 - np.linalg.lstsq(net, net.sum(axis=1), rcond=1e-12)[0]
        is_valid = factors.min() >= 0 and factors.max() > 0
        return given * (self.own @ factors / factors.max())[:, None] if is_valid else 0 * given


def violations(scores: Floats, shares: Floats) -> Floats:
    """Only the classes with a row's highest score may have a share of it."""
    return scores.max(axis=1) - np.where(shares > 0, scores, np.inf).min(axis=1)
