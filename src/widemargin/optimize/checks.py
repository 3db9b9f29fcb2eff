"""Questions about a single point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widemargin.optimize.arguments import as_vector, like, tolerance
from widemargin.optimize.box import read_bounds
from widemargin.optimize.differences import Stencil
from widemargin.optimize.examination import Examination
from widemargin.optimize.objective import Objective
from widemargin.optimize.probes import measure_noise
from widemargin.optimize.result import Verdict
from widemargin.optimize.vectors import Vector, magnitude


def classify_point(
    fun: Callable[..., Any],
    x: ArrayLike,
    jac: Any = None,
    *,
    args: Any = (),
    hess: Any = None,
    hessp: Callable[..., Any] | None = None,
    bounds: Any = None,
    tol: float = 1e-5,
) -> Verdict | None:
    """Say whether x is a "minimum", "saddle", "maximum", "flat" or "not finite".

    None means that no stationary point lies within `tol` × max(|x|, 1): the function slopes.

    >>> [classify_point(f, 0) for f in (lambda x: x**4, lambda x: x**3, lambda x: x)]
    ['minimum', 'saddle', None]
    """
    start = as_vector(x, "x")
    box = None if bounds is None else read_bounds(bounds, start.size)
    if box and (box.clip(start) != start).any():
        raise ValueError("x lies outside the bounds.")
    objective = Objective(like(x, fun), start, like(x, jac), like(x, hess), hessp, args, box)
    reach = max(tolerance("tol", tol), 1e-16) * magnitude(start)
    with np.errstate(all="ignore"):
        point = objective.at(start)
        if not point.is_finite:
            return Verdict.NOT_FINITE
        examination = Examination(objective, point)
        return examination.classify(reach).verdict if examination.is_stationary(reach) else None


@dataclass(frozen=True, eq=False)
class GradientCheck:
    """True if the `given` gradient agrees with the one `estimated` by differences.

    `wrong` holds the indices of the entries that do not, and `message` names the first.
    """

    given: Vector
    estimated: Vector
    wrong: list[int]
    message: str

    def __bool__(self) -> bool:
        return not self.wrong


def check_gradient(
    fun: Callable[..., Any], jac: Any, x: ArrayLike, *, args: Any = (), tol: float = 1e-5
) -> GradientCheck:
    """Compare a gradient at x with finite differences.

    An entry is wrong if it is off by more than `tol` of its size plus the differences' own error.

    >>> check_gradient(lambda x: x[0] * x[1] ** 2, lambda x: [x[1] ** 2, x[1]], [1, 3]).message
    'Wrong in 1 of 2 entries. Entry 1 is 3, and differences give 6.'
    """
    if not (callable(jac) or jac is True):
        raise ValueError(f"jac must be the gradient's function, or True, not {jac!r}.")
    start = as_vector(x, "x")
    exact = Objective(like(x, fun), start, like(x, jac), args=args)
    rough = Objective(exact.value, start)
    assert rough.differences
    with np.errstate(all="ignore"):
        value, given = exact.value(start), exact.gradient(start)
        point = rough.calibrated(rough.at(start))
        if not point.is_finite:
            raise ValueError("The function is NaN or infinite at or beside x; check elsewhere.")
        stencil, steps = Stencil(exact.value, start, value, None), rough.differences.steps
        coarser = np.array([stencil.differences(i, 2 * step)[0] for i, step in enumerate(steps)])
        error = np.abs(coarser - point.gradient) + measure_noise(exact, point) / steps
        allowed = tolerance("tol", tol) * np.abs(point.gradient) + 2 * error
        wrong = np.flatnonzero(~(np.abs(given - point.gradient) <= allowed)).tolist()
    message = "The gradient agrees with finite differences."
    if wrong:
        message = (
            f"Wrong in {len(wrong)} of {start.size} entries. Entry {wrong[0]} is "
            f"{given[wrong[0]]:.7g}, and differences give {point.gradient[wrong[0]]:.7g}."
        )
    return GradientCheck(given, point.gradient, wrong, message)
