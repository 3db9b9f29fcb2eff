"""When a run must end, and the cheap signs that it is worth asking whether it may."""

import math
from dataclasses import dataclass

import numpy as np

from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.vectors import extent

# Iterations without a new lowest value after which the point is examined.
PATIENCE = 30
# How near a minimum must be for a plain-spoken "minimum" when the user's own test ends the run.
ROUGH_TOL = 1e-3


@dataclass(frozen=True)
class Stopping:
    """`tol` is the distance to the minimum, relative to x, that counts as being there.

    A run that `persists` goes on until it is there, and leaves saddles and maxima. Any other
    ends at its first step shorter than `min_step`, and is only then examined.
    """

    tol: float
    max_iter: int
    max_evaluations: float = math.inf
    gtol: float | None = None
    min_step: float = 0.0
    persists: bool = True


class Watch:
    """An examination costs many evaluations, so this decides when one is due."""

    def __init__(self, objective: Objective, stopping: Stopping, start: Point) -> None:
        self._objective, self._stopping, self._first_value = objective, stopping, start.value
        self._lowest, self._idle, self._patience = start.value, 0, PATIENCE
        self._strictness = 1.0
        self._gtol = stopping.gtol
        self.is_frozen = False

    @property
    def is_idle(self) -> bool:
        return self.is_frozen or self._idle >= self._patience

    def has_settled(self, old: Point, new: Point) -> bool:
        self.is_frozen = new.value == old.value and np.array_equal(new.x, old.x)
        self._idle += 1
        if new.value < self._lowest - new.rounding:
            self._lowest, self._idle = new.value, 0
        if self.is_idle:
            return True
        if self._gtol is not None:
            return bool(np.abs(new.gradient).max() <= self._gtol * self._strictness)
        tol = self._stopping.tol * self._strictness
        # Near a minimum, f's excess goes as the square of the distance.
        if abs(old.value - new.value) > tol * tol * (self._first_value - new.value) + new.rounding:
            return False
        return bool(extent(new.x - old.x, self._objective.scale(new.x)) <= tol)

    def tolerance(self, point: Point) -> float:
        """`tol`, or a rough one where the user's own test of the gradient is met."""
        is_met = self._gtol is not None and np.abs(point.gradient).max() <= self._gtol
        return max(self._stopping.tol, ROUGH_TOL) if is_met else self._stopping.tol

    def expect_more(self) -> None:
        """The examination came too early, so wait longer for the next."""
        if self.is_idle:
            self._patience *= 2
        else:
            self._strictness /= 10

    def restart(self) -> None:
        self._idle = 0
