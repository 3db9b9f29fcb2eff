"""Bounds on the variables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.optimize.vectors import Vector


@dataclass(frozen=True)
class Box:
    lower: Vector
    upper: Vector

    def clip(self, x: Vector) -> Vector:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def holds(self, x: Vector, gradient: Vector) -> NDArray[np.bool_]:
        """Which variables sit on a bound that descent presses them against."""
        at_lower, at_upper = x <= self.lower, x >= self.upper
        return (at_lower & (at_upper | (gradient > 0))) | (at_upper & (gradient < 0))

    def blocks(self, x: Vector, direction: Vector) -> NDArray[np.bool_]:
        """Which variables cannot follow the direction at all."""
        return ((x <= self.lower) & (direction < 0)) | ((x >= self.upper) & (direction > 0))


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
            np.broadcast_to(np.asarray(side, np.float64).ravel(), size or np.size(side))
            for side in sides
        )
    except (TypeError, ValueError):
        count = f"each of the {size} variables" if size else "each variable"
        raise ValueError(f"bounds must give a (low, high) pair for {count}.") from None
    empty = np.flatnonzero(~(lower <= upper) | (lower == np.inf) | (upper == -np.inf))
    if empty.size:
        i = empty[0]
        raise ValueError(f"The bounds ({lower[i]}, {upper[i]}) of variable {i} admit no value.")
    return Box(lower, upper)
