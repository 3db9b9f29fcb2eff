"""What the Hessian says about a point: how far Newton's step is, and which directions to test.

Both models offer
- `newton_step()`: downhill, as long as the way to the stationary point; it skips flat directions;
- `bending(step)`: step·H·step;
- `settle(gradient)`: Newton's step in the directions that curve up;
- `soft_directions()`: those that curve up least, where a hidden inflection would be;
- `doubtful_directions()`: those that are flat or curve down;
- `upward_direction()`: one that curves up, if any does;
- `curves_down`: whether a direction clearly does;
- `is_known`: false where the Hessian is NaN or infinite.
"""

import math
from functools import cached_property

import numpy as np

from widemargin.optimize.conjugate_gradients import Solution, conjugate_gradients
from widemargin.optimize.hessian import Hessian, balance
from widemargin.optimize.objective import Point
from widemargin.optimize.vectors import Vector, length, magnitude

# An eigenvalue below this share of the largest is within the least error of the Hessian's entries:
# from central differences of an exact gradient, and from cruder ones.
FLAT = 1e-11
ROUGH_FLAT = 5e-7
# How many directions of each kind are tested.
SOFT_DIRECTIONS = 4
DOUBTFUL_DIRECTIONS = 8
# The chance that a large problem's one downward direction hides from a random vector.
MISS = 1e-2


class DenseCurvature:
    """The eigenvectors of the whole Hessian, in units that make it independent of the user's."""

    is_known = True

    def __init__(self, hessian: Hessian, point: Point, is_rough: bool) -> None:
        self._free, self._gradient, self._matrix = hessian.free, point.gradient, hessian.matrix
        self._sizes = magnitude(point.x)[self._free]
        units = balance(self._matrix, hessian.steps[self._free])
        self._values, vectors = np.linalg.eigh(self._matrix * units * units[:, None])
        self._vectors = vectors * units[:, None]
        error = (ROUGH_FLAT if is_rough else FLAT) * np.abs(self._values).max()
        error = np.maximum(error, hessian.errors_along(self._vectors))
        self._up, self._down = self._values > error, self._values < -error
        self.curves_down = bool(self._down.any())

    def upward_direction(self) -> Vector | None:
        return self._embed(self._plain_vectors[-1]) if self._up.any() else None

    def bending(self, step: Vector) -> float:
        return float(step[self._free] @ self._matrix @ step[self._free])

    def newton_step(self) -> Vector:
        return self._solve(self._gradient, self._up | self._down)

    def settle(self, gradient: Vector) -> Vector:
        return self._solve(gradient, self._up)

    def soft_directions(self) -> list[Vector]:
        vectors, count = self._plain_vectors, np.count_nonzero(~self._up)
        chosen = [*vectors[:count][:SOFT_DIRECTIONS], *vectors[count:][:SOFT_DIRECTIONS]]
        return [self._embed(vector) for vector in chosen]

    def doubtful_directions(self) -> list[Vector]:
        vectors = self._vectors[:, ~self._up].T
        vectors = vectors / np.abs(vectors / self._sizes).max(axis=1, keepdims=True, initial=0)
        directions = list(vectors[:DOUBTFUL_DIRECTIONS])
        if len(vectors) > 1:  # xyz is level along every axis, and falls between them.
            mixes = np.random.default_rng(0).standard_normal((DOUBTFUL_DIRECTIONS, len(vectors)))
            directions += list(mixes @ vectors)
        return [self._embed(direction) for direction in directions]

    def inverse(self) -> Vector | None:
        if not (self._up.all() and self._free.all()):
            return None
        return (self._vectors / self._values) @ self._vectors.T

    @cached_property
    def _plain_vectors(self) -> Vector:
        """Eigenvectors, softest first, without the balancing that makes x³ look as firm as x²."""
        sizes = self._sizes / self._sizes.max()
        return np.linalg.eigh(self._matrix * sizes * sizes[:, None]).eigenvectors.T * sizes

    def _solve(self, gradient: Vector, chosen: np.ndarray) -> Vector:
        vectors = self._vectors[:, chosen]
        slopes = gradient[self._free] @ vectors
        return self._embed(vectors @ (-slopes / np.abs(self._values[chosen])))

    def _embed(self, free_part: Vector) -> Vector:
        vector = np.zeros(self._free.size)
        vector[self._free] = free_part
        return vector


class KrylovCurvature:
    """The same answers from Hessian-vector products, by conjugate gradients (Lanczos's method).

    Conjugate gradients cannot shrink the part of the right-hand side that lies along an
    eigenvalue ≤ 0 without meeting a direction of curvature ≤ 0. A random right-hand side has a
    part of about 1/√n along every eigenvector, so a residual far below that rules them all out.
    """

    def __init__(self, hessian: Hessian, point: Point, max_products: int) -> None:
        self._hessian, self._max_products = hessian, max_products
        self._newton = self._solve(point.gradient, 1e-3)
        self._gradient = point.gradient
        self.curves_down = self._is_downward(self._newton)
        self.is_known = self._newton.obstacle is None or math.isfinite(
            self._newton.obstacle_curvature
        )

    def upward_direction(self) -> Vector | None:
        upside_down = conjugate_gradients(
            lambda vector: -self._hessian(vector), self._random(), self._proof, self._max_products
        )
        return upside_down.obstacle if self._is_downward(upside_down) else None

    def bending(self, step: Vector) -> float:
        return float(step.dot(self._hessian(step)))

    def newton_step(self) -> Vector:
        step, obstacle = self._newton.step, self._newton.obstacle
        if obstacle is None or not self.curves_down:
            return step
        unit = obstacle / length(obstacle)
        return step + unit * (self._gradient.dot(unit) / self._newton.obstacle_curvature)

    def settle(self, gradient: Vector) -> Vector:
        if gradient is self._gradient:
            return self._newton.step
        # A probe is displaced mostly in the stiff directions, which the first products find.
        return conjugate_gradients(self._hessian, gradient, 1e-3, 5, ROUGH_FLAT).step

    def soft_directions(self) -> list[Vector]:
        # H⁻¹ times a random vector leans towards the lowest eigenvectors.
        return [self._lowest.step] if self._lowest.obstacle is None else []

    def doubtful_directions(self) -> list[Vector]:
        return [s.obstacle for s in (self._lowest, self._newton) if s.obstacle is not None]

    def inverse(self) -> None:
        return None

    @cached_property
    def _lowest(self) -> Solution:
        return self._solve(self._random(), self._proof)

    @property
    def _proof(self) -> float:
        return MISS / math.sqrt(self._hessian.free.sum())

    def _random(self) -> Vector:
        free = self._hessian.free
        return np.random.default_rng(0).standard_normal(free.size) * free

    def _solve(self, gradient: Vector, accuracy: float) -> Solution:
        return conjugate_gradients(self._hessian, gradient, accuracy, self._max_products, FLAT)

    @staticmethod
    def _is_downward(solution: Solution) -> bool:
        return bool(solution.obstacle_curvature < -ROUGH_FLAT * solution.largest_curvature)
