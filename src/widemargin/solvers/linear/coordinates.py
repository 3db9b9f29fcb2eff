"""Coordinate ascent on the dual: the method for wide rows that are nearly orthogonal, like text.

The intercept is one more coordinate of every row, which would tie them all together. So it moves
only a little with each β, and catches up between sweeps: an augmented Lagrangian for Σβ.
"""

from collections.abc import Iterator

import numpy as np

from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point
from widemargin.solvers.linear.sweeps import Variables, look, sweep_down

#: The intercept's part in a step, as a share of the mean squared length of a row.
INTERCEPT_SHARE = 0.02
#: A round aims to shrink the violation by a factor before all the rows are looked at again. The
#: first is short, since rows that seem settled then often are not. The factor is cubed after each
#: look that finds no such row, down to the last of these, and is the second after one that does.
FIRST_GAIN, ROUND_GAIN, BEST_GAIN = 0.3, 0.03, 0.001
#: A round that read more entries than this would keep Ctrl-C waiting.
ROUND_ENTRIES = 1e8
#: Steps go this far past the minimum along their coordinate, which speeds up a slow tail.
OVERSHOOT = 1.15


def intercept_coupling(design: Design, total_cost: float) -> tuple[float, float]:
    """The gain and inertia in b = gain × (Σβ + inertia × last b), which allow for b's penalty."""
    # Where the costs are small so is Σβ, and b has to answer it more strongly.
    inertia = 1 / max(INTERCEPT_SHARE * float(design.square_norms.mean()), 1 / total_cost)
    return design.constant**2 / (design.ridge[-1] + inertia * design.constant**2), inertia


def ascend(
    design: Design, problem: LinearProblem, budget: Budget, passes: float
) -> Iterator[Estimate]:
    """Yield the point after each round of sweeps, each of at most so many passes over the rows."""
    rows, unit, count = problem.rows, problem.unit, len(problem.rows)
    gain, inertia = intercept_coupling(
        design, problem.total_cost / (1 if problem.is_smooth else unit)
    )
    with np.errstate(divide="ignore"):
        rates = OVERSHOOT / (design.square_norms[rows] + gain + problem.softness)
    beta, model, intercept = np.zeros(count), np.zeros(design.width + 1), 0.0
    box = problem.targets, problem.lower, problem.upper, problem.softness
    variables = Variables(rows, *box, rates, beta, np.empty(count))
    aim = budget.aim * unit
    violation, share = look(variables, np.zeros(count)), FIRST_GAIN
    while True:
        # A gap that is still too wide falls in step with the violation, and each proof is dear.
        goal = min(max(share * violation, aim), violation / (2 if violation > aim else 5))
        most = float(min(min(passes, budget.left) * count, ROUND_ENTRIES / design.row_length))
        state = model, intercept, gain, inertia, violation
        violation, intercept, visits = sweep_down(design.matrix, variables, *state, goal, most)
        model[-1] = intercept / (design.constant or 1)
        budget.spend(visits / count + 0.5)
        point = Point(model.copy(), beta.copy())
        if is_done := share == BEST_GAIN and violation <= aim:
            yield Estimate(point, violation / unit)  # The proof looks at every row itself.
        within, violation = violation, look(variables, design.products(rows, model))
        share = max(share**3, BEST_GAIN) if violation <= 2 * within else ROUND_GAIN
        if not is_done:
            yield Estimate(point, violation / unit)
