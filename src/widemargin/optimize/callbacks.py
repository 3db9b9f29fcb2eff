"""SciPy's three kinds of callback, which differ in their parameters."""

import inspect
from collections.abc import Callable
from typing import Any

from widemargin.optimize.objective import Point
from widemargin.optimize.result import Progress


def reporter(callback: Callable[..., Any], sign: float) -> Callable[[Point, int], bool]:
    """Return the function that reports an iteration, and says whether the run is to stop."""
    try:
        parameters = list(inspect.signature(callback).parameters.values())
    except ValueError:  # Some built-in functions have no signature.
        parameters = []
    wants_result = [one.name for one in parameters] == ["intermediate_result"]
    wants_both = len(parameters) == 2 and all(
        one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD for one in parameters
    )

    def report(point: Point, nit: int) -> bool:
        x = point.x.copy()
        try:
            if wants_both:
                return bool(callback(x, Progress(x, sign * point.value, nit)))
            if wants_result:
                callback(intermediate_result=Progress(x, sign * point.value, nit))
            else:
                callback(x)
        except StopIteration:
            return True
        return False

    return report
