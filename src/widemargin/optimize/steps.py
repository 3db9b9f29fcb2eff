"""Step rules: how far to follow a method's direction."""

import numpy as np

from widemargin.optimize.directions import Direction
from widemargin.optimize.line_search import line_search
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.quasi_newton import Secant
from widemargin.optimize.schedules import Rate, rate_at
from widemargin.optimize.vectors import ZERO, Vector, extent, length, magnitude

# Halvings that take a step from the size of x to below its last bit.
MAX_HALVINGS = 60
# The share by which an automatic rate grows in a step: at first, and once it has found its limit.
FIRST_GROWTH, LEAST_GROWTH = 0.03, 1e-3


class StepRule:
    """Takes a run from one point to the next."""

    rate: float | None = None  # The last rate used, where the user sets it.
    highest_rate = 0.0
    is_stochastic = False
    knows_curvature = False  # Whether a Newton step from outside is in the method's spirit.
    direction = Direction()

    def step(self, point: Point) -> Point | None:
        """The next point, or None if there is no way on."""
        raise NotImplementedError

    def restart(self, inverse_hessian: Vector | None = None) -> None:
        """The run was moved from outside."""
        self.direction.forget(inverse_hessian)


class GivenRate(StepRule):
    """x ← x + rate × direction, whatever f does. With `backs_away` a NaN halves that one step."""

    def __init__(
        self, objective: Objective, direction: Direction, rate: Rate, backs_away: bool = True
    ) -> None:
        self._objective, self.direction, self._schedule = objective, direction, rate
        self._attempts = MAX_HALVINGS if backs_away else 1
        self._count = 0
        self.rate = rate_at(rate, 0)

    def next_rate(self) -> float:
        self.rate = rate = rate_at(self._schedule, self._count)
        self.highest_rate = max(self.highest_rate, rate)
        self._count += 1
        return rate

    def step(self, point: Point) -> Point | None:
        step = self.next_rate() * self.direction.propose(point.gradient)
        return first_finite(self._objective, point, step, self._attempts)


class AutomaticRate(StepRule):
    """A rate that creeps up until curvature stops it. When f rises, the momentum is dropped."""

    def __init__(self, objective: Objective, direction: Direction) -> None:
        self._objective, self.direction = objective, direction
        self._rate, self._growth, self._has_momentum = 0.0, FIRST_GROWTH, False

    def step(self, point: Point) -> Point | None:
        objective = self._objective
        direction = self.direction.propose(point.gradient)
        for _ in range(MAX_HALVINGS):
            if not direction.any():
                break
            self._rate = self._rate or 0.1 / extent(direction, magnitude(point.x))
            ceiling = point.value + point.rounding
            new = objective.at(objective.clip(point.x + self._rate * direction), ceiling)
            if new.is_finite and fall(point, new) > 0:
                self._grow(point, new)
                return new
            self._rate *= 0.8 if self._has_momentum else 0.25
            if self._has_momentum:
                self.direction.forget()
                self._has_momentum = False
                direction = self.direction.propose(point.gradient)
        return None

    def restart(self, inverse_hessian: Vector | None = None) -> None:
        super().restart()
        self._rate, self._growth, self._has_momentum = 0.0, FIRST_GROWTH, False

    def _grow(self, old: Point, new: Point) -> None:
        self._rate *= 1 + self._growth
        self._has_momentum = True
        change = length(new.gradient - old.gradient)
        if self.direction.scales_with_gradient and change:
            limit = length(new.x - old.x) / change / 2
            if limit < self._rate:
                self._rate, self._growth = limit, max(self._growth * 0.8, LEAST_GROWTH)


class Searching(StepRule):
    """A line search from the step that the method proposes."""

    direction: Secant

    def __init__(self, objective: Objective, direction: Secant) -> None:
        self._objective, self.direction = objective, direction
        self.knows_curvature = type(direction) is not Secant

    def step(self, point: Point) -> Point | None:
        if point.steepness == 0:
            return None
        if self.direction.rate:
            step = self.direction.propose(point.gradient)
            if point.held is not None:
                np.putmask(step, point.held, ZERO)
        else:  # A first guess: a step as long as x itself, or 1.
            step = point.gradient / -point.steepness
            step /= length(step / magnitude(point.x))
        new = line_search(self._objective, point, step)
        if new is not None:
            self.direction.learn(point, new)
        return new


def fall(old: Point, new: Point) -> float:
    """How far f fell. Where its values cannot tell, the mean of the two slopes can."""
    if abs(old.value - new.value) > old.rounding:
        return old.value - new.value
    return float((old.gradient + new.gradient).dot(old.x - new.x)) / 2


def first_finite(
    objective: Objective, point: Point, step: Vector, attempts: int = MAX_HALVINGS
) -> Point | None:
    """Take the step, halving it while it leads out of the function's domain."""
    for _ in range(attempts):
        x = objective.clip(point.x + step)
        if np.isfinite(x).all() and (new := objective.at(x)).is_finite:
            return new
        step = step / 2
    return None
