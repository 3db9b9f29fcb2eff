"""Coordinate ascent on the dual: the method for wide rows that are nearly orthogonal, like text.

The intercept is one more coordinate of every row, which would tie them all together. So it moves
only a little with each β, and catches up between sweeps: an augmented Lagrangian for Σβ.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, compiled_lean, inlined
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import violation_of
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loops import ONE, Matrix, add, dot
from widemargin.solvers.linear.prefetch import prefetch, prefetch_span
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point

#: The intercept's part in a step, as a share of the mean squared length of a row.
INTERCEPT_SHARE = 0.02
#: A round aims to shrink the violation by this factor before all the rows are looked at again.
ROUND_GAIN = 0.03
#: A round that read more entries than this would keep Ctrl-C waiting.
ROUND_ENTRIES = 1e8
#: Steps go this far past the minimum along their coordinate, which speeds up a slow tail.
OVERSHOOT = 1.2
#: A linear congruential generator's multiplier (Knuth's), for the order of a sweep.
SHUFFLE = np.uint64(6364136223846793005)
#: A variable at its bound is set aside when its slope, outwards, is this share of the violation.
SETTLED = 0.2
#: Nearly equal rows converge slowly, and come to be the worst violators. So those above this
#: share of the violation get further sweeps: this share of the visits, in at most this many.
HOT, HOT_VISITS, HOT_SWEEPS = 0.3, 0.1, 50
#: A sweep takes this many neighbours in turn, which lets the processor fetch them ahead.
RUN = np.uint64(8)
#: A matrix of more entries than this is beyond the nearest caches. Its rows are then asked for this
#: many steps ahead, and up to this many entries, after which the processor follows by itself.
CACHED_ENTRIES, AHEAD, FETCHED_ENTRIES = 1 << 18, 3, 64
#: A violation below this share of the goal is not worth the step that mends it.
NEGLIGIBLE = 0.1


class Variables(NamedTuple):
    rows: Indices
    targets: Floats
    lower: Floats
    upper: Floats
    softness: Floats
    #: The step in β for each unit of the dual's slope.
    rates: Floats
    beta: Floats
    #: The slope that each had when it was last looked at.
    pulls: Floats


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
    variables = Variables(rows, *box, rates, beta, problem.targets.copy())
    violation, kept = _review(variables, active := np.arange(count), count)
    while True:
        goal = min(max(ROUND_GAIN * violation, budget.aim * unit), violation / 2)
        most = float(min(min(passes, budget.left) * count, ROUND_ENTRIES / design.row_length))
        state = model, intercept, gain, inertia
        intercept, visits = _round(design.matrix, variables, active[:kept], *state, goal, most)
        model[-1] = intercept / (design.constant or 1)
        residuals = problem.targets - design.products(rows, model)
        variables.pulls[:] = residuals - problem.softness * beta
        violation, kept = _review(variables, active := np.arange(count), count)
        budget.spend(visits / count + 0.5)
        yield Estimate(Point(model.copy(), beta.copy()), violation / unit)


@compiled_lean
def _review(variables: Variables, listed: Indices, count: int) -> tuple[float, int]:
    """Return the worst violation in a list, and keep those that it could yet set moving."""
    _, _, lower, upper, _, _, beta, pulls = variables
    worst, kept = 0.0, 0
    for place in range(count):
        i = np.uint64(listed[place])
        worst = max(worst, violation_of(pulls[i], beta[i], lower[i], upper[i]))
    reach = SETTLED * worst
    for place in range(count):
        i = np.uint64(listed[place])
        listed[kept] = i
        kept += ((beta[i] > lower[i]) | (pulls[i] >= -reach)) & (
            (beta[i] < upper[i]) | (pulls[i] <= reach)
        )
    return worst, kept


@compiled
def _round(
    matrix: Matrix,
    variables: Variables,
    active: Indices,
    model: Floats,
    intercept: float,
    gain: float,
    inertia: float,
    goal: float,
    most: float,
) -> tuple[float, np.int64]:
    """Sweep the active variables, dropping those that settle, down to `goal`."""
    _, _, lower, upper, _, _, beta, pulls = variables
    hot, order = np.empty(len(active), np.int64), np.empty(len(active) + 3 * AHEAD, np.int64)
    total = 0.0
    for value in beta:
        total += value
    count, visits, worst, least = len(active), np.int64(0), np.inf, NEGLIGIBLE * goal
    while worst > goal and visits < most:
        intercept = gain * (total + inertia * intercept)
        _shuffle(active, count, visits, order)
        change = _sweep(matrix, variables, order, count, model, intercept, gain, least)
        total, visits, intercept = total + change, visits + count, intercept + gain * change
        worst, count = _review(variables, active, count)
        heated: Any = np.int64(0)  # Numba would compile its callees anew for a literal.
        for place in range(count):
            i = np.uint64(active[place])
            hot[heated] = i
            heated += violation_of(pulls[i], beta[i], lower[i], upper[i]) > HOT * worst
        for _ in range(min(int(HOT_VISITS * count / max(heated, 1)), HOT_SWEEPS)):
            _shuffle(hot, heated, visits, order)
            change = _sweep(matrix, variables, order, heated, model, intercept, gain, least)
            total, visits, intercept = total + change, visits + heated, intercept + gain * change
    return intercept, visits


@compiled_lean
def _shuffle(listed: Indices, count: int, seed: np.int64, order: Indices) -> None:
    """Write the list as short runs in random order, and then some variables to look ahead to."""
    state, whole = np.uint64(seed + count), np.uint64(count) // RUN
    for number in range(whole):
        state = state * SHUFFLE + ONE
        other = (state >> np.uint64(32)) * (number + ONE) >> np.uint64(32)
        for k in range(RUN):
            order[number * RUN + k] = order[other * RUN + k]
            order[other * RUN + k] = listed[number * RUN + k]
    for place in range(np.int64(whole * RUN), count + 3 * AHEAD):
        order[place] = listed[place] if place < count else 0


@compiled_lean
def _sweep(
    matrix: Matrix,
    variables: Variables,
    order: Indices,
    count: int,
    model: Floats,
    intercept: float,
    gain: float,
    least: float,
) -> float:
    """Step along each of the first variables in this order. Return the change in Σβ."""
    starts, columns, values, _ = matrix
    rows, targets, lower, upper, softness, rates, beta, pulls = variables
    total = 0.0
    for place in range(count):
        if len(values) > CACHED_ENTRIES:
            _look_ahead(matrix, variables, order, place)
        i = np.uint64(order[place])
        row = np.uint64(rows[i])
        begin, end = starts[row], starts[row + ONE]
        decision = dot(columns, values, begin, end, model) + intercept + gain * total
        pulls[i] = pull = targets[i] - decision - softness[i] * beta[i]
        if violation_of(pull, beta[i], lower[i], upper[i]) > least:
            new = min(max(beta[i] + rates[i] * pull, lower[i]), upper[i])
            change, beta[i] = new - beta[i], new
            add(columns, values, begin, end, change, model)
            total += change
    return total


@inlined
def _look_ahead(matrix: Matrix, variables: Variables, order: Indices, place: int) -> None:
    """A variable tells its row, and that tells its entries, so each is asked for in its turn."""
    starts, columns, values, _ = matrix
    rows, targets, lower, upper, softness, rates, beta, pulls = variables
    i = order[place + 3 * AHEAD]
    prefetch(rows, i)
    for array in targets, lower, upper, softness, rates, beta, pulls:
        prefetch(array, i)
    prefetch(starts, rows[order[place + 2 * AHEAD]])
    row = rows[order[place + AHEAD]]
    begin, end = starts[row], min(starts[row + 1], starts[row] + np.uint64(FETCHED_ENTRIES))
    prefetch_span(values, begin, end)
    if len(columns):
        prefetch_span(columns, begin, end)
