"""Bounds on the variables."""

from typing import Any

import numpy as np

from widemargin.optimize.vectors import ZERO, Mask, Vector, is_same


class Box:
    def __init__(self, lower: Vector, upper: Vector) -> None:
        self.lower, self.upper = lower, upper
        self._fixed = np.flatnonzero(lower == upper)

    def clip(self, x: Vector) -> Vector:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def holds(self, x: Vector, gradient: Vector) -> tuple[Mask, bool]:
        """The variables that descent presses against their bound, and if others sit on one too."""
        at_lower, at_upper = x <= self.lower, x >= self.upper
        held = (at_lower & (gradient > ZERO)) | (at_upper & (gradient < ZERO))
        if len(self._fixed):
            held[self._fixed] = True
        return held, not is_same(held, at_lower | at_upper)

    def blocks(self, x: Vector, direction: Vector) -> Mask:
        """Which variables cannot follow the direction at all."""
        return ((x <= self.lower) & (direction < ZERO)) | ((x >= self.upper) & (direction > ZERO))


def read_bounds(bounds: Any, size: int | None = None) -> Box:
    """Read SciPy's two forms: a `Bounds` object, or (low, high) pairs with None for no bound."""
    try:
        if hasattr(bounds, "lb"):
            sides = [bounds.lb, bounds.ub]
        else:
            pairs = list(bounds)
            sides = [
                [-np.inf if low is None else low for low, _ in pairs],
                [np.inf if high is None else high for _, high in pairs],
            ]
        lower, upper = (
            np.full(size or np.size(side), np.ravel(side), np.float64) for side in sides
        )
    except (TypeError, ValueError):
        count = f"each of the {size} variables" if size else "each variable"
        raise ValueError(f"bounds must give a (low, high) pair for {count}.") from None
    empty = np.flatnonzero(~(lower <= upper) | (lower == np.inf) | (upper == -np.inf))
    if empty.size:
        i = empty[0]
        raise ValueError(f"The bounds ({lower[i]}, {upper[i]}) of variable {i} admit no value.")
    return Box(lower, upper)
