"""Methods that make a direction from gradients alone. A step rule says how far to follow it."""

from typing import Any

import numpy as np

from widemargin.optimize.objective import Point
from widemargin.optimize.vectors import Vector


class Direction:
    """Straight downhill, which is gradient descent, and the base of the other methods."""

    amplification = 1.0  # How many times the gradient the direction grows to on a steady slope.
    scales_with_gradient = True

    def propose(self, gradient: Vector) -> Vector:
        return -gradient

    def learn(self, old: Point, new: Point) -> None:
        """Take note of a step that a line search accepted."""

    def forget(self, inverse_hessian: Vector | None = None) -> None:
        """Start afresh, from the true inverse Hessian if it is known and of use."""


class Momentum(Direction):
    """Polyak's heavy ball: v ← βv − g. With no `momentum`, β is k / (k + 3) at the k-th step."""

    def __init__(self, momentum: float | None) -> None:
        self._momentum, self._beta = momentum, 0.0
        self.amplification = 1 / (1 - (momentum or 0))
        self._velocity: Any = 0.0
        self._age = 0

    def propose(self, gradient: Vector) -> Vector:
        self._beta = self._age / (self._age + 3) if self._momentum is None else self._momentum
        self._age += 1
        self._velocity = self._beta * self._velocity - gradient
        return self._velocity

    def forget(self, inverse_hessian: Vector | None = None) -> None:
        self._velocity, self._age = 0.0, 0


class Nesterov(Momentum):
    """Nesterov's method, with x as its look-ahead point, so that a step costs one gradient."""

    def propose(self, gradient: Vector) -> Vector:
        return super().propose(gradient) * self._beta - gradient


class Adam(Direction):
    """Kingma and Ba's method. Its ε is relative to the first gradient, so f's scale is moot."""

    scales_with_gradient = False

    def __init__(self, beta1: float, beta2: float) -> None:
        self._beta1, self._beta2 = beta1, beta2
        self._unit = 0.0
        self._mean: Any = 0.0
        self._square: Any = 0.0
        self._mean_steps = self._square_steps = 0

    def propose(self, gradient: Vector) -> Vector:
        self._unit = self._unit or float(np.abs(gradient).max())
        gradient = gradient / (self._unit or 1.0)
        self._mean_steps += 1
        self._square_steps += 1
        self._mean = self._beta1 * self._mean + (1 - self._beta1) * gradient
        self._square = self._beta2 * self._square + (1 - self._beta2) * gradient**2
        mean = self._mean / (1 - self._beta1**self._mean_steps)
        square = self._square / (1 - self._beta2**self._square_steps)
        return -mean / (np.sqrt(square) + 1e-8)

    def forget(self, inverse_hessian: Vector | None = None) -> None:
        self._mean, self._mean_steps = 0.0, 0
