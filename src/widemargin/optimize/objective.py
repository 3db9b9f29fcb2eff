"""The user's function behind one door: counted, checked, bounded, and always minimised."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.optimize.box import Box
from widemargin.optimize.differences import DifferenceGradient
from widemargin.optimize.vectors import EPSILON, ZERO, Mask, Vector, length

# A computed value is taken to be wrong by at least this share of itself.
ROUNDING = 4 * EPSILON
# Values below this count as zero, since the products of their gradients would underflow.
NEGLIGIBLE = 1e-140
# A value below minus this is −∞, seen before the gradient overflows too.
BOTTOMLESS = 1e290


@dataclass(slots=True)
class Point:
    """A point and what is known there. Nothing changes its arrays."""

    x: Vector
    value: float
    gradient: Vector  # Zero for the variables that a bound holds.
    steepness: float  # The length of `gradient`; NaN if the point is of no use.
    full_gradient: Vector
    held: Mask | None
    is_leaving: bool  # Whether a variable sits on a bound that does not hold it.
    rounding: float  # The least error to expect in `value`.

    @property
    def is_finite(self) -> bool:
        return self.steepness < math.inf


class Objective:
    """`fun`, `jac`, `hess` and `hessp` as SciPy takes them; `sign=-1` turns them upside down."""

    def __init__(
        self,
        fun: Callable[..., Any],
        start: Vector,
        jac: Any = None,
        hess: Any = None,
        hessp: Callable[..., Any] | None = None,
        args: Any = (),
        box: Box | None = None,
        sign: float = 1.0,
    ) -> None:
        if not callable(fun):
            raise TypeError(f"The function to optimise must be callable, not {fun!r}.")
        is_exact = callable(jac) or jac is True
        if not is_exact and str(jac) not in ("None", "False", "2-point", "3-point", "cs"):
            raise ValueError(f"jac must be a function, True or None, not {jac!r}.")
        self._fun, self._jac, self._hessp = fun, jac, hessp
        self._hess = hess if callable(hess) else None
        self._args = args if isinstance(args, tuple) else (args,)
        self.box, self.sign, self.size = box, sign, start.size
        self.start = self.clip(start)
        # A start of 1e-6 says that the variable is small; a start of 0 says nothing.
        self.typical = np.where(self.start == 0, 1.0, np.minimum(np.abs(self.start), 1.0))
        self.differences = None if is_exact else DifferenceGradient(self.typical, box)
        self.has_hessian, self.has_products = self._hess is not None, hessp is not None
        self.nfev = self.njev = self.nhev = 0
        self.reached_minus_infinity = False
        self.is_probed = False  # Whether the calls are the verdict's, and not the method's.

    def clip(self, x: Vector) -> Vector:
        return self.box.clip(x) if self.box else x

    def scale(self, x: Vector) -> Vector:
        """The size that each variable's accuracy is relative to."""
        return np.maximum(np.abs(x), self.typical)

    def at(self, x: Vector, ceiling: float = math.inf) -> Point:
        """Evaluate at x. Above `ceiling`, a gradient that would cost 2n values is left as NaN."""
        if self._jac is True:
            value, gradient = self._both(x)
        else:
            value = self.value(x)
            is_wanted = math.isfinite(value) and (value <= ceiling or not self.differences)
            gradient = self.gradient(x, value) if is_wanted else np.full(self.size, np.nan)
        held, is_leaving = self.box.holds(x, gradient) if self.box else (None, False)
        free_gradient = gradient if held is None else np.where(held, ZERO, gradient)
        steepness = length(free_gradient) if math.isfinite(value) else math.nan
        rounding = ROUNDING * abs(value) + NEGLIGIBLE
        return Point(x, value, free_gradient, steepness, gradient, held, is_leaving, rounding)

    def calibrated(self, point: Point) -> Point:
        """The same point; a gradient by differences is taken again, with steps fitted there."""
        if not self.differences:
            return point
        self.differences.calibrate(self.value, point.x, point.value)
        again = self.at(point.x)
        return again if again.is_finite else point

    def value(self, x: Vector) -> float:
        if self._jac is True:
            return self._both(x)[0]
        self.nfev += 1
        return self._number(self._fun(x.copy(), *self._args))

    def gradient(self, x: Vector, value: float | None = None) -> Vector:
        if self._jac is True:
            return self._both(x)[1]
        self.njev += 1
        if self.differences:
            return self.differences(self.value, x, self.value(x) if value is None else value)
        return self._vector(self._jac(x.copy(), *self._args), "The gradient")

    def hessian(self, x: Vector) -> Any:
        """What `hess` returns: an array, a sparse matrix or a linear operator."""
        assert self._hess is not None
        self.nhev += 1
        matrix = self._hess(x.copy(), *self._args)
        if not hasattr(matrix, "dot") or isinstance(matrix, np.ndarray):
            matrix = np.array(matrix, dtype=np.float64, ndmin=2)
        if matrix.shape != (self.size, self.size):
            raise ValueError(f"hess returned the shape {matrix.shape} for {self.size} variables.")
        return matrix if self.sign > 0 else -matrix

    def hessian_product(self, x: Vector, vector: Vector) -> Vector:
        assert self._hessp is not None
        self.nhev += 1
        return self._vector(self._hessp(x.copy(), vector.copy(), *self._args), "hessp's product")

    def _both(self, x: Vector) -> tuple[float, Vector]:
        self.nfev += 1
        self.njev += 1
        returned = self._fun(x.copy(), *self._args)
        try:
            value, gradient = returned
        except (TypeError, ValueError):
            raise ValueError("With jac=True the function must return (value, gradient).") from None
        return self._number(value), self._vector(gradient, "The gradient")

    def _number(self, returned: Any) -> float:
        if not isinstance(returned, float):
            is_pair = isinstance(returned, tuple) and len(returned) == 2
            if is_pair or np.size(returned) != 1 or np.asarray(returned).dtype.kind not in "fiub":
                hint = "; pass jac=True if that is (value, gradient)" if is_pair else ""
                raise ValueError(
                    f"The function must return one real number, not {returned!r:.60}{hint}."
                )
            returned = np.asarray(returned).item()
        value = self.sign * float(returned)
        if value < -BOTTOMLESS:
            self.reached_minus_infinity = True
            return math.nan
        return value

    def _vector(self, returned: Any, name: str) -> Vector:
        vector = np.array(returned, np.float64)  # A copy: it may be a reused buffer.
        if vector.size != self.size:
            raise ValueError(f"{name} has {vector.size} entries for {self.size} variables.")
        vector = vector if vector.ndim == 1 else vector.ravel()
        return vector if self.sign > 0 else -vector
