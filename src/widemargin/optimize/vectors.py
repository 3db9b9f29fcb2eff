"""The vectors that this package passes around, and their lengths."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(np.float64).eps)
# NumPy takes longer to convert Python's 0 than to compare a hundred numbers with it.
ZERO = np.zeros(())


def length(vector: Vector) -> float:
    """The Euclidean norm, also where the squares overflow or underflow."""
    squares = vector.dot(vector)
    if 1e-290 < squares < 1e290:
        return math.sqrt(squares)
    largest = float(np.abs(vector).max(initial=0))
    return largest * float(np.linalg.norm(vector / largest)) if 0 < largest < math.inf else largest


def is_same(first: Mask, second: Mask) -> bool:
    return first.tobytes() == second.tobytes()  # A tenth of `np.array_equal`'s time on short ones.


def extent(step: Vector, unit: Any) -> np.float64:
    """How many units the step moves the variable that it moves furthest."""
    return np.abs(step / unit).max(initial=0)


def magnitude(x: Vector) -> Vector:
    """Each variable's size, for steps that must not shrink to nothing when x nears zero."""
    return np.maximum(np.abs(x), 1.0)
