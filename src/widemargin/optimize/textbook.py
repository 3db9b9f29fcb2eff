"""Gradient descent exactly as it is taught."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widemargin.optimize.arguments import as_vector, like, tolerance, whole_number
from widemargin.optimize.directions import Direction
from widemargin.optimize.driver import run
from widemargin.optimize.objective import Objective
from widemargin.optimize.result import Result
from widemargin.optimize.schedules import Rate, check_rate
from widemargin.optimize.steps import GivenRate
from widemargin.optimize.stopping import ROUGH_TOL, Stopping


def gradient_descent(
    f: Callable[[Any], Any],
    grad_fn: Callable[[Any], Any] | None,
    x0: ArrayLike,
    alpha: Rate,
    max_iter: int = 1000,
    eps: float = 1e-5,
) -> Result:
    """Repeat x ← x − alpha·grad_fn(x) until a step is shorter than `eps`, and judge the end.

    `eps=0` makes exactly `max_iter` updates, unless f stops being finite. If `x0` is a number,
    so are the functions' argument and the result's `x`. Nothing rescues the run: it reports a
    saddle, and does not leave it.

    >>> result = gradient_descent(lambda x: x**2, lambda x: 2 * x, 5, alpha=0.8)
    >>> result.verdict, result.nit
    ('minimum', 28)
    >>> gradient_descent(lambda x: x**2, lambda x: 2 * x, 5, alpha=1.1, max_iter=10).message
    'The steps overshoot, and f rose from its start. Lower the rate: try 0.5.'
    """
    check_rate(alpha, "alpha")
    stopping = Stopping(
        ROUGH_TOL,
        whole_number("max_iter", max_iter),
        min_step=tolerance("eps", eps),
        persists=False,
    )
    start = as_vector(x0)

    def sheltered(function: Any, undefined: Any) -> Any:
        """The verdict looks where the method never went, and `math.log` may refuse that."""

        def call(x: Any) -> Any:
            try:
                return function(x)
            except (ValueError, ArithmeticError):
                if not objective.is_probed:
                    raise
                return undefined

        return like(x0, call if callable(function) else function)

    objective = Objective(sheltered(f, np.nan), start, sheltered(grad_fn, start * np.nan))
    result = run(objective, GivenRate(objective, Direction(), alpha, backs_away=False), stopping)
    if np.ndim(x0):
        return result
    assert result.history.x is not None
    history = replace(result.history, x=result.history.x[:, 0])
    return replace(result, x=float(result.x[0]), jac=float(result.jac[0]), history=history)
