"""Newton's method, kept within a radius where its quadratic model has proved true."""

import math

import numpy as np

from widemargin.optimize.conjugate_gradients import conjugate_gradients
from widemargin.optimize.curvature import ROUGH_FLAT
from widemargin.optimize.differences import STEP
from widemargin.optimize.hessian import Hessian
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.steps import MAX_HALVINGS, StepRule, fall
from widemargin.optimize.vectors import Vector, length

# The share of the promised fall below which the radius shrinks, and above which it grows.
POOR, GOOD = 0.25, 0.75
# Fitting the steps of a Hessian by differences doubles its cost, so most iterations reuse them.
REFIT_EVERY = 8


class TrustRegion(StepRule):
    knows_curvature = True

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._radius = 0.0
        self._first_steepness = 0.0
        self._count = 0
        self._shares: Vector | float = STEP

    def step(self, point: Point) -> Point | None:
        if point.steepness == 0:
            return None
        objective = self._objective
        scale = objective.scale(point.x)
        is_known = self._count % REFIT_EVERY
        hessian = Hessian(objective, point, self._shares * scale if is_known else None)
        self._count += 1
        self._first_steepness = self._first_steepness or point.steepness
        model: _ExactModel | _TruncatedModel
        if hessian.is_small and (objective.has_hessian or not objective.has_products):
            if not np.isfinite(hessian.matrix).all():
                return None
            model = _ExactModel(hessian, point, scale)
            self._shares = hessian.steps / scale
        else:
            # Solving more exactly as the gradient shrinks keeps the convergence superlinear.
            accuracy = min(0.1, math.sqrt(point.steepness / self._first_steepness))
            model = _TruncatedModel(hessian, point.gradient, max(accuracy, 1e-4))
        self._radius = self._radius or length(scale / model.units)
        for _ in range(MAX_HALVINGS):
            step = model.minimum_within(self._radius)
            x = objective.clip(point.x + step)
            if np.array_equal(x, point.x) or not np.isfinite(x).all():
                break
            new = objective.at(x, point.value + point.rounding)
            quality = _quality(point, new, model.curvature_along(x - point.x))
            taken = length(step / model.units)
            if not quality >= POOR:
                self._radius = taken / 4
            elif quality > GOOD:
                self._radius = max(self._radius, 2 * taken)
            if quality > 1e-4:
                return new
        return None

    def restart(self, inverse_hessian: Vector | None = None) -> None:
        self._radius, self._count = 0.0, 0


def _quality(old: Point, new: Point, bending: float) -> float:
    """The actual fall over the model's."""
    step = new.x - old.x
    promised = -old.gradient.dot(step) - bending / 2
    if not (new.is_finite and promised > 0):
        return -math.inf
    return fall(old, new) / promised


class _ExactModel:
    """The model's true minimum in an ellipsoid, from the Hessian's eigenvectors."""

    def __init__(self, hessian: Hessian, point: Point, units: Vector) -> None:
        self._free, self._matrix, self.units = hessian.free, hessian.matrix, units
        units = units[self._free]
        values, vectors = np.linalg.eigh(self._matrix * units * units[:, None])
        self._vectors = vectors * units[:, None]
        slopes, errors = (
            point.gradient[self._free] @ self._vectors,
            hessian.errors_along(self._vectors),
        )
        # Along a valley of equal minima, the errors alone would draw the step out to the radius.
        is_level = np.abs(values) <= errors
        self._values = np.where(is_level, errors, values)
        self._slopes = np.where(is_level & (slopes**2 <= errors * point.rounding), 0.0, slopes)

    def minimum_within(self, radius: float) -> Vector:
        # The step is −slopes / (values + shift), for the least shift that makes it fit. From
        # below, Newton's method on 1/length rises to that shift without passing it.
        lowest = self._values.argmin()
        shifted = self._values - min(self._values[lowest], 0.0)
        shifted = shifted + max((np.abs(self._slopes) / radius - shifted).max(), 0.0)
        shifted = np.maximum(shifted, math.ulp(0))  # No 0/0 for a level direction.
        for _ in range(30):
            parts = -self._slopes / shifted
            size = length(parts)
            if not size > 1.01 * radius:
                break
            shifted = shifted + (size / radius - 1) / ((parts / size) ** 2 / shifted).sum()
        if size < 0.99 * radius and self._values[lowest] < -ROUGH_FLAT * self._values.max():
            # A direction curves down and has no slope to draw the step, as on a saddle's ridge.
            parts[lowest] = radius * np.sqrt(1 - (size / radius) ** 2)
        step = np.zeros(self._free.size)
        step[self._free] = self._vectors @ parts
        return step

    def curvature_along(self, step: Vector) -> float:
        return float(step[self._free] @ self._matrix @ step[self._free])


class _TruncatedModel:
    """Steihaug's approximate minimum in a ball, from Hessian-vector products."""

    units = 1.0

    def __init__(self, hessian: Hessian, gradient: Vector, accuracy: float) -> None:
        self._hessian, self._gradient, self._accuracy = hessian, gradient, accuracy

    def minimum_within(self, radius: float) -> Vector:
        # n products would do in exact arithmetic.
        found = conjugate_gradients(
            self._hessian, self._gradient, self._accuracy, 3 * self._gradient.size, radius=radius
        )
        if found.obstacle is None:
            return found.step
        unit, inside = found.obstacle / length(found.obstacle), found.step / radius
        along = inside.dot(unit)
        return found.step + unit * radius * (np.sqrt(along**2 + 1 - inside.dot(inside)) - along)

    def curvature_along(self, step: Vector) -> float:
        return float(step.dot(self._hessian(step)))
