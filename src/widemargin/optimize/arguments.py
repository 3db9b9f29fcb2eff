"""Reads what a user passes, and names what is wrong with it."""

import math
import warnings
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widemargin.optimize.vectors import Vector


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


def like(x0: ArrayLike, function: Any) -> Any:
    """Make a function of vectors from one that takes what `x0` is, a number or a vector."""
    if np.ndim(x0) or not callable(function):
        return function
    return lambda x, *args: function(x[0], *args)


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if not (isinstance(value, Real) and least <= float(value) < math.inf and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(float(value))


def tolerance(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}.")
    return float(value)


def share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < 1):
        raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}.")
    return float(value)


def check_positive(**numbers: object) -> None:
    for name, number in numbers.items():
        if not (isinstance(number, Real) and 0 < float(number) < math.inf):
            raise ValueError(f"{name} must be a positive number, not {number!r}.")


def warn_of_unread(method: str, options: Collection[str], stacklevel: int) -> None:
    if options:
        message = f"Method {method!r} ignores these options: {', '.join(map(str, options))}."
        warnings.warn(message, stacklevel=stacklevel + 1)
