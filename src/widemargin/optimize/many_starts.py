"""Many runs from starts spread over a box, and the distinct minima among their ends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.optimize.arguments import whole_number
from widemargin.optimize.box import read_bounds
from widemargin.optimize.minimizing import minimize
from widemargin.optimize.objective import Objective
from widemargin.optimize.probes import measure_noise
from widemargin.optimize.result import Result
from widemargin.optimize.vectors import extent

# Where f is sampled between two ends; uneven, so that a periodic f cannot hide its barriers.
BETWEEN = (0.05, 0.21, 0.47, 0.74, 0.96)


@dataclass(frozen=True)
class Minima:
    """`minima` holds the best run for each distinct minimum, lowest first, and `counts` how many
    runs ended there. `runs` holds every run, failures included."""

    minima: list[Result]
    counts: list[int]
    runs: list[Result]

    @property
    def best(self) -> Result:
        """The lowest minimum; if none was found, the first run, whose verdict says why."""
        return (self.minima or self.runs)[0]


def multistart(
    fun: Callable[..., Any], bounds: Any, n_starts: int = 20, *, seed: Any = 0, **settings: Any
) -> Minima:
    """Run `minimize`, with any of its `settings`, from a seeded Latin hypercube within `bounds`.

    Two ends are the same minimum if no barrier rises on the straight line between them.

    >>> found = multistart(lambda x: (x[0] ** 2 - 1) ** 2 + x[0] / 4, [(-2, 2)])
    >>> [round(float(result.x[0]), 3) for result in found.minima]
    [-1.03, 0.967]
    """
    box = read_bounds(bounds)
    widths = box.upper - box.lower
    if not (widths.size and np.isfinite(widths).all()):
        raise ValueError("multistart needs finite bounds on every variable, to draw starts from.")
    n_starts, rng = whole_number("n_starts", n_starts, least=1), np.random.default_rng(seed)
    strata = rng.permuted(np.tile(np.arange(n_starts), (widths.size, 1)), axis=1).T
    starts = box.lower + widths * (strata + rng.random(strata.shape)) / n_starts
    pairs = np.column_stack([box.lower, box.upper])
    runs = [minimize(fun, start, bounds=pairs, **settings) for start in starts]

    objective = Objective(
        fun, starts[0], settings.get("jac"), args=settings.get("args", ()), box=box
    )
    minima: list[Result] = []
    counts: list[int] = []
    for run in sorted((run for run in runs if run.success), key=lambda run: run.fun):
        distances = [extent(run.x - known.x, np.where(widths > 0, widths, 1)) for known in minima]
        nearest = int(np.argmin(distances)) if minima else None
        if nearest is not None and _are_joined(objective, run, minima[nearest]):
            counts[nearest] += 1
        else:
            minima.append(run)
            counts.append(1)
    return Minima(minima, counts, runs)


def _are_joined(objective: Objective, higher: Result, lower: Result) -> bool:
    with np.errstate(all="ignore"):
        # The floor of a valley is known only as exactly as the runs found it.
        slack = 1e-12 * (higher.history.fun[0] - higher.fun)
        ceiling = higher.fun + slack + 4 * measure_noise(objective, objective.at(higher.x))
        line = (higher.x + share * (lower.x - higher.x) for share in BETWEEN)
        return all(objective.value(x) <= ceiling for x in line)
