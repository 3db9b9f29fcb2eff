"""The Hessian at a point, from whatever the user gave, for the variables that no bound holds."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from widemargin.optimize.differences import STEP, Stencil, fitted_column
from widemargin.optimize.objective import ROUNDING, Objective, Point
from widemargin.optimize.vectors import EPSILON, Vector, length, magnitude

# The most variables for which the whole matrix is formed: from 4n² values, from a few
# gradients a variable, and when it is given.
VALUES_DENSE_LIMIT = 30
DENSE_LIMIT = 100
GIVEN_DENSE_LIMIT = 1000


class Hessian:
    """Offers `matrix` where `is_small`, and products with vectors at any size.

    `steps` is, for each variable, a distance over which the gradient's change can be measured.
    It is fitted to the function as `matrix` is formed, unless the caller knows it already.
    """

    def __init__(self, objective: Objective, point: Point, steps: Vector | None = None) -> None:
        self._objective, self._point = objective, point
        self._fits_steps = steps is None and not objective.differences
        self.free = np.ones(objective.size, bool) if point.held is None else ~point.held
        self._given: Any = objective.hessian(point.x) if objective.has_hessian else None
        is_array = isinstance(self._given, np.ndarray)
        limit = VALUES_DENSE_LIMIT if objective.differences else DENSE_LIMIT
        self.is_small = self.free.sum() <= (GIVEN_DENSE_LIMIT if is_array else limit)
        self.steps = STEP * magnitude(point.x) if steps is None else steps
        if objective.differences:
            self.steps = objective.differences.outer_steps(point.x)

    @cached_property
    def matrix(self) -> Vector:
        """The free variables' rows and columns."""
        return (self._columns + self._columns.T) / 2

    def errors_along(self, vectors: Vector) -> Vector:
        """How wrong v·H·v may be, for each column v. The entries' asymmetry shows their error."""
        columns, sizes = self._columns, np.abs(vectors)
        entries = np.abs(columns - columns.T) + ROUNDING * np.abs(columns)
        if differences := self._objective.differences:
            areas = np.outer(differences.steps[self.free], self.steps[self.free])
            entries += EPSILON * abs(self._point.value) / areas
        return (entries @ sizes * sizes).sum(axis=0)

    def __call__(self, vector: Vector) -> Vector:
        """The product with a vector that is zero for the held variables."""
        if self._given is not None:
            product = self._given @ vector
        elif self._objective.has_products:
            product = self._objective.hessian_product(self._point.x, vector)
        else:
            product = self._difference(vector)
        return product if self._point.held is None else np.where(self.free, product, 0.0)

    def largest_eigenvalue(self) -> float:
        """In absolute value and to a few per cent, by power iteration."""
        vector = np.random.default_rng(0).standard_normal(self.free.size) * self.free
        growth = length(vector)
        for _ in range(min(20, 5 * self.free.size - 4)):
            if not 0 < growth < math.inf:
                break
            vector = self(vector / growth)
            growth = length(vector)
        return growth

    @cached_property
    def _columns(self) -> Vector:
        if isinstance(self._given, np.ndarray):
            return self._given[np.ix_(self.free, self.free)]
        return np.array([self._column(i) for i in np.flatnonzero(self.free).tolist()], ndmin=2)

    def _column(self, i: int) -> Vector:
        objective, point = self._objective, self._point
        if objective.has_hessian or objective.has_products:
            return self(np.eye(1, objective.size, i)[0])[self.free]

        def free_gradient(x: Vector) -> Vector:
            return np.where(self.free, objective.gradient(x), 0.0)

        stencil = Stencil(free_gradient, point.x, point.gradient, objective.box)
        if self._fits_steps:
            column, self.steps[i] = fitted_column(stencil, i, self.steps[i])
        else:
            column, _, self.steps[i] = stencil.differences(i, self.steps[i])
        return column[self.free]

    def _difference(self, vector: Vector) -> Vector:
        objective, x = self._objective, self._point.x
        if not vector.any():
            return vector
        step = np.abs(vector).dot(self.steps) / vector.dot(vector)
        if not objective.differences:
            step *= math.sqrt(EPSILON) / STEP  # The best step for a one-sided difference.
        ahead = x + step * vector
        # Near a bound, the variables with no room ahead take their part of the step backwards.
        crossing = np.where(objective.clip(ahead) != ahead, step * vector, 0.0)
        if not crossing.any():
            return (objective.gradient(ahead) - self._point.full_gradient) / step
        behind = objective.clip(x - crossing)
        ahead = objective.clip(ahead - crossing)
        return (objective.gradient(ahead) - objective.gradient(behind)) / step


def balance(matrix: Vector, units: Vector) -> Vector:
    """Units for the variables in which every row's largest entry is about 1 (Ruiz's method)."""
    # Each pass halves the exponent of the imbalance, and float64's exponents have 11 bits.
    for _ in range(11):
        rows = np.abs(matrix * units * units[:, None]).max(axis=1)
        if ((rows == 0) | ((rows > 0.5) & (rows < 2))).all():
            break
        units = units / np.sqrt(np.where(rows > 0, rows, 1.0))
    return units
