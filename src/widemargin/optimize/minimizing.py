"""`minimize` and `maximize`, with SciPy's arguments."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from widemargin.optimize.arguments import as_vector
from widemargin.optimize.box import read_bounds
from widemargin.optimize.driver import run
from widemargin.optimize.methods import configure
from widemargin.optimize.objective import Objective
from widemargin.optimize.result import Result


def minimize(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    method: str | None = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Callable[..., Any] | None = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Result:
    """Find a local minimum of a smooth function, or say what was found instead.

    Parameters
    ----------
    fun, x0, args
        `fun(x, *args)` returns a number for a 1-D array x; NaN means outside its domain.
    method
        "gd", "momentum", "nesterov", "adam", "newton", "bfgs" or "lbfgs", or SciPy's name for one
        of the last three. By default: "lbfgs" with bounds; "newton" with `hess` or `hessp`, or
        up to 10 variables; "bfgs" up to 100; and "lbfgs" above that.
    jac
        `jac(x, *args)`, or True if `fun` returns (value, gradient). By default, differences.
    hess, hessp
        `hess(x, *args)`, a dense or sparse matrix, or `hessp(x, vector, *args)`, its product.
    bounds
        A (low, high) pair for each variable, with None for no bound, or SciPy's `Bounds`.
    constraints
        Must be empty. It keeps the later arguments in SciPy's positions.
    tol
        The distance to the minimum, relative to x, that counts as being there; 1e-7 by default.
    callback
        `callback(x)` or `callback(intermediate_result)`, after each iteration. It may raise
        `StopIteration`. `callback(x, state)` may also return True to stop.
    options
        `maxiter`, `maxfun`, `gtol`, `xtol`, `ftol` and `disp`; `maxcor` for "lbfgs"; `rate`, a
        number or a schedule, for the first four methods, which otherwise find their own;
        `momentum`; and Adam's `beta1` and `beta2`.

    Examples
    --------
    The start is a maximum, with a gradient of zero:

    >>> result = minimize(lambda x: (x[0] ** 2 - 1) ** 2, 0)
    >>> result.verdict, abs(result.x).round(6)
    ('minimum', array([1.]))
    """
    objective = _objective(1, fun, x0, args, jac, hess, hessp, bounds, constraints)
    return _optimize(objective, method, tol, callback, options or {})


def maximize(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    method: str | None = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Callable[..., Any] | None = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Result:
    """Like `minimize`. The result speaks of `fun` itself, so success is the verdict "maximum".

    >>> result = maximize(lambda x: 5 - (x[0] - 2) ** 2, 0)
    >>> result.verdict, result.success, round(result.fun, 6)
    ('maximum', True, 5.0)
    """
    objective = _objective(-1, fun, x0, args, jac, hess, hessp, bounds, constraints)
    return _optimize(objective, method, tol, callback, options or {})


def _objective(
    sign: float,
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any,
    jac: Any,
    hess: Any,
    hessp: Callable[..., Any] | None,
    bounds: Any,
    constraints: Any,
) -> Objective:
    if constraints:
        raise ValueError("Constraints are not supported, only bounds. Add a penalty to fun.")
    start = as_vector(x0)
    box = None if bounds is None else read_bounds(bounds, start.size)
    return Objective(fun, start, jac, hess, hessp, args, box, sign)


def _optimize(
    objective: Objective,
    method: str | None,
    tol: float | None,
    callback: Callable[..., Any] | None,
    options: Mapping[str, Any],
) -> Result:
    result = run(objective, *configure(objective, method, tol, options), callback)
    if options.get("disp"):
        print(result)
    return result
