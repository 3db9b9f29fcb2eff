"""The vectors that this package passes around, and their lengths."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]

EPSILON = float(np.finfo(np.float64).eps)


def as_vector(x: ArrayLike, name: str = "x0") -> Vector:
    """Copy a number or a sequence of numbers into a new float64 vector."""
    if np.iscomplexobj(x):
        raise ValueError(f"{name} is complex; pass its real and imaginary parts as two variables.")
    vector = np.array(x, dtype=np.float64, ndmin=1)
    if vector.ndim != 1 or not vector.size:
        raise ValueError(
            f"{name} must be a number or a non-empty 1-D array; its shape is {vector.shape}."
        )
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite; it holds NaN or infinity.")
    return vector


def length(vector: Vector) -> float:
    """The Euclidean norm, also where the squares overflow or underflow."""
    squares = vector.dot(vector)
    if 1e-290 < squares < 1e290:
        return math.sqrt(squares)
    largest = float(np.abs(vector).max(initial=0))
    return largest * float(np.linalg.norm(vector / largest)) if 0 < largest < math.inf else largest


def extent(step: Vector, unit: Any) -> np.float64:
    """How many units the step moves the variable that it moves furthest."""
    return np.abs(step / unit).max(initial=0)


def magnitude(x: Vector) -> Vector:
    """Each variable's size, for steps that must not shrink to nothing when x nears zero."""
    return np.maximum(np.abs(x), 1.0)
