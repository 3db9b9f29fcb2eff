"""Methods that learn the inverse Hessian from the steps s and the gradient's changes y.

Each proposes a whole step, which a line search usually accepts as it is.
"""

import math
from dataclasses import dataclass

import numpy as np

from widemargin.optimize.directions import Direction
from widemargin.optimize.objective import Point
from widemargin.optimize.vectors import Vector, is_same


@dataclass(slots=True)
class Pair:
    step: Vector  # s
    change: Vector  # y
    bending: float  # s·y
    gradients: tuple[Vector, Vector] | None  # Before and after, if y is their whole difference.


class Secant(Direction):
    """Gradient descent whose rate is the last step's s·y / y·y (Barzilai and Borwein)."""

    def __init__(self) -> None:
        self.rate = 0.0  # Zero until a step has shown some curvature.

    def propose(self, gradient: Vector) -> Vector:
        return -(self.rate or 1.0) * gradient

    def learn(self, old: Point, new: Point) -> None:
        step = new.x - old.x
        # What the gradient does where a bound stops x says nothing about the free variables.
        if old.held is None or new.held is None or is_same(old.held, new.held):
            change, gradients = new.gradient - old.gradient, (old.gradient, new.gradient)
        else:
            change, gradients = new.full_gradient - old.full_gradient, None
            change[(old.held | new.held) & (step == 0)] = 0
        bending, squares = float(step.dot(change)), float(change.dot(change))
        if 1e-300 < bending < math.inf and 1e-300 < squares < math.inf:
            self.rate = bending / squares
            self._update(Pair(step, change, bending, gradients))

    def forget(self, inverse_hessian: Vector | None = None) -> None:
        self.rate = 0.0

    def _update(self, pair: Pair) -> None:
        """Take in a pair whose `bending` is positive."""


class BFGS(Secant):
    """Keeps the whole matrix: O(n²) memory and work."""

    def __init__(self) -> None:
        super().__init__()
        self._inverse: Vector | None = None

    def propose(self, gradient: Vector) -> Vector:
        return -gradient if self._inverse is None else -self._inverse.dot(gradient)

    def forget(self, inverse_hessian: Vector | None = None) -> None:
        self._inverse, self.rate = inverse_hessian, float(inverse_hessian is not None)

    def _update(self, pair: Pair) -> None:
        step, change, bending = pair.step, pair.change, pair.bending
        if self._inverse is None:
            self._inverse = self.rate * np.eye(step.size)
        image = self._inverse.dot(change) / bending
        half = np.outer(step, (1 + change.dot(image)) / (2 * bending) * step - image)
        self._inverse = self._inverse + half + half.T


class LBFGS(Secant):
    """Keeps the last `memory` pairs, in the compact form of Byrd, Nocedal and Schnabel.

    With R the upper triangle of SᵀY, D its diagonal, γ the rate and p = R⁻¹Sᵀg,

        Hg = γg + S R⁻ᵀ((D + γYᵀY)p − γYᵀg) − γYp.

    That is two BLAS products over the pairs, where the two-loop recursion makes 4 × memory
    calls. The pairs lie in a ring and never move. R⁻¹ is kept in the ring's order: dropping the
    oldest pair zeroes its row and column, and a new pair fills that column.
    """

    def __init__(self, size: int, memory: int) -> None:
        super().__init__()
        self._memory, self._count = memory, 0
        self._pairs = np.zeros((2 * memory, size))  # The rows of Sᵀ, then those of Yᵀ.
        self._inverse_r = np.zeros((memory, memory))
        self._gram = np.zeros((memory, memory))  # YᵀY
        self._bendings = np.zeros(memory)
        self._weights = np.zeros(2 * memory)
        self._step_weights, self._change_weights = self._weights.reshape(2, memory)
        self._gradient: Vector | None = None
        self._products = np.zeros(2 * memory)  # The pairs times that gradient.

    def propose(self, gradient: Vector) -> Vector:
        if gradient is not self._gradient:
            self._gradient, self._products = gradient, self._pairs.dot(gradient)
        memory, rate = self._memory, self.rate or 1.0
        p = self._inverse_r.dot(self._products[:memory], self._change_weights)
        inner = self._products[memory:] - self._gram.dot(p) - self._bendings * p / rate
        inner.dot(self._inverse_r, self._step_weights)
        direction = self._weights.dot(self._pairs)
        direction -= gradient
        direction *= rate
        return direction

    def forget(self, inverse_hessian: Vector | None = None) -> None:
        self.rate, self._count = 0.0, 0
        self._inverse_r[:] = 0

    def _update(self, pair: Pair) -> None:
        memory, inverse_r, bending = self._memory, self._inverse_r, pair.bending
        slot = self._count % memory
        self._count += 1
        self._pairs[slot], self._pairs[memory + slot] = pair.step, pair.change
        if pair.gradients and pair.gradients[0] is self._gradient:
            # The products of both gradients are needed anyway.
            before, self._gradient = self._products, pair.gradients[1]
            self._products = self._pairs.dot(self._gradient)
            products = self._products - before
            products[memory + slot] = bending / self.rate
        else:
            self._gradient, products = None, self._pairs.dot(pair.change)
        self._gram[slot] = self._gram[:, slot] = products[memory:]
        self._bendings[slot] = bending
        inverse_r[slot] = 0
        inverse_r[:, slot] = inverse_r.dot(products[:memory]) / -bending
        inverse_r[slot, slot] = 1 / bending
