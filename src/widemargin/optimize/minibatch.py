"""Stochastic gradient methods for a function that is a mean over rows."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widemargin.optimize.arguments import as_vector, tolerance, warn_of_unread, whole_number
from widemargin.optimize.directions import Direction
from widemargin.optimize.driver import run
from widemargin.optimize.hessian import Hessian
from widemargin.optimize.methods import first_order
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.result import Result
from widemargin.optimize.schedules import Rate, check_rate, cosine_decay
from widemargin.optimize.steps import GivenRate, first_finite
from widemargin.optimize.stopping import Stopping
from widemargin.optimize.vectors import length, magnitude

METHODS = ("sgd", "momentum", "nesterov", "adam")
# Adam moves each variable by about its rate in a step; this suits variables of order one.
ADAM_RATE = 0.05
# The default rate is safe for the stiffest of this many batches.
SAMPLED_BATCHES = 3


def minimize_sum(
    fun: Callable[..., Any],
    x0: ArrayLike,
    n_samples: int,
    *,
    jac: Any = None,
    args: tuple[Any, ...] = (),
    method: str = "sgd",
    batch_size: int = 32,
    epochs: int = 100,
    rate: Rate | None = None,
    seed: Any = 0,
    tol: float = 1e-2,
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> Result:
    """Minimise a mean over rows, one shuffled minibatch at a time.

    Parameters
    ----------
    fun, jac
        `fun(x, rows, *args)` is the *mean* loss over the rows with those indices, plus any
        penalty. `jac` is its gradient with the same arguments, or True as in `minimize`.
    method, options
        "sgd", "momentum", "nesterov" or "adam", and their `momentum`, `beta1` and `beta2`.
    rate
        A number, or a schedule of the epoch's number. By default it starts from what the
        batches' curvature allows, and falls to nothing along a cosine.
    seed
        For `numpy.random.default_rng`. The same seed gives the same run.
    tol
        How near the minimum of the whole mean, relative to x, the end must be to count as it.

    An iteration is an epoch: the callback, the history and the verdict see the mean over all
    rows. The evaluation counts include the calls for batches.

    Examples
    --------
    >>> data = np.arange(100.0)
    >>> result = minimize_sum(lambda x, rows: np.mean((x - data[rows]) ** 2), 0, len(data))
    >>> result.verdict, result.x.round(1)
    ('minimum', array([49.5]))
    """
    name, unread = str(method).lower(), dict(options or {})
    if name not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    direction = first_order(name, unread)
    warn_of_unread(name, unread, stacklevel=2)
    stopping = Stopping(tolerance("tol", tol), whole_number("epochs", epochs), persists=False)
    batches = _Batches(n_samples, batch_size, seed)
    objective = Objective(batches.bind(fun), as_vector(x0), batches.bind(jac), args=args)
    if rate is None:
        with np.errstate(all="ignore"):
            rate = cosine_decay(_first_rate(objective, batches, direction), max(epochs, 1))
    check_rate(rate)
    return run(objective, _Epochs(objective, batches, direction, rate), stopping, callback)


class _Batches:
    """Chooses which rows the user's functions see: all of them, except inside `each`."""

    def __init__(self, n_samples: int, batch_size: int, seed: Any) -> None:
        self._all = self._rows = np.arange(whole_number("n_samples", n_samples, least=1))
        self._all.flags.writeable = False
        self._count = math.ceil(n_samples / whole_number("batch_size", batch_size, least=1))
        self._rng = np.random.default_rng(seed)

    def bind(self, function: Any) -> Any:
        if not callable(function):
            return function
        return lambda x, *args: function(x, self._rows, *args)

    def each(self, limit: int | None = None) -> Iterator[None]:
        # Batches of nearly equal size: a last one of a few rows would end each epoch with a jolt.
        batches = np.array_split(self._rng.permutation(self._all.size), self._count)
        for rows in batches[:limit]:
            self._rows = rows
            yield
        self._rows = self._all


class _Epochs(GivenRate):
    """One step of the run is one pass over the rows."""

    is_stochastic = True

    def __init__(
        self, objective: Objective, batches: _Batches, direction: Direction, rate: Rate
    ) -> None:
        super().__init__(objective, direction, rate)
        self._batches = batches

    def step(self, point: Point) -> Point | None:
        rate = self.next_rate()
        x, step = point.x, np.zeros_like(point.x)
        for _ in self._batches.each():
            gradient = self._objective.gradient(x)
            if math.isfinite(length(gradient)):
                step = rate * self.direction.propose(gradient)
                x = x + step
            else:  # Outside the domain: take back half of what led here.
                step = step / 2
                x = x - step
        new = self._objective.at(x)
        return new if new.is_finite else first_finite(self._objective, point, (x - point.x) / 2)


def _first_rate(objective: Objective, batches: _Batches, direction: Direction) -> float:
    x = objective.start
    if not direction.scales_with_gradient:
        return ADAM_RATE * float(magnitude(x).mean())
    limits = []
    for _ in batches.each(SAMPLED_BATCHES):
        point = objective.at(x)
        # Where f is straight, as a hinge is, a step may move x by about its own size.
        limits += [Hessian(objective, point).largest_eigenvalue()]
        limits += [point.steepness / length(magnitude(x))] if not limits[-1] else []
    stiffest = max(limits)
    return 0.5 / (stiffest * direction.amplification) if 0 < stiffest < math.inf else 1.0
