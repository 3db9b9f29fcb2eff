"""Newton's equation from Hessian-vector products alone, in a few vectors of memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from widemargin.optimize.vectors import Vector, length


@dataclass(frozen=True)
class Solution:
    step: Vector
    obstacle: Vector | None  # The direction, flat or curving down or too long, that ended it.
    obstacle_curvature: float
    largest_curvature: float


def conjugate_gradients(
    product: Callable[[Vector], Vector],
    gradient: Vector,
    accuracy: float,
    max_products: int,
    flatness: float = 0.0,
    radius: float = math.inf,
) -> Solution:
    """Solve H·step = −gradient until the residual has shrunk by the factor `accuracy`.

    It stops early at a direction whose curvature is at most `flatness` times the largest seen,
    or along which the step would leave `radius`.
    """
    step, largest = np.zeros_like(gradient), 0.0
    size = length(gradient)
    if size == 0:
        return Solution(step, None, math.nan, largest)
    residual = gradient / -size  # Of unit length, so that no square overflows.
    direction, squares = residual.copy(), 1.0
    for _ in range(max_products):
        image = product(direction)
        bending = direction.dot(image)
        curvature = bending / direction.dot(direction)
        largest = max(largest, curvature)
        if not curvature > flatness * largest:
            return Solution(step, direction, curvature, largest)
        longer = step + (size * squares / bending) * direction
        if radius < math.inf and length(longer) >= radius:
            return Solution(step, direction, curvature, largest)
        step = longer
        residual -= (squares / bending) * image
        previous, squares = squares, residual.dot(residual)
        if squares <= accuracy**2:
            break
        direction *= squares / previous
        direction += residual
    return Solution(step, None, math.nan, largest)
