"""The compiled sweeps of coordinate ascent, over variables that settle and drop out."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, compiled_lean, inlined
from widemargin.engines.prefetch import CACHE_LINE, prefetch, prefetch_span
from widemargin.solvers.linear.certifying import violation_of
from widemargin.solvers.linear.loops import ONE, Matrix, add, dot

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


@compiled_lean
def look(variables: Variables, decisions: Floats) -> float:
    """Bring every slope up to date, and return the worst violation."""
    _, targets, lower, upper, softness, _, beta, pulls = variables
    worst = 0.0
    for i in range(len(beta)):
        pulls[i] = targets[i] - decisions[i] - softness[i] * beta[i]
        worst = max(worst, violation_of(pulls[i], beta[i], lower[i], upper[i]))
    return worst


@compiled
def sweep_down(
    matrix: Matrix,
    variables: Variables,
    model: Floats,
    intercept: float,
    gain: float,
    inertia: float,
    worst: float,
    goal: float,
    most: float,
) -> tuple[float, float, int]:
    """Bring the violation from `worst` to `goal`. Return it, the intercept, and the visits."""
    size, total, least = len(variables.beta), 0.0, NEGLIGIBLE * goal
    active, hot = np.empty(size, np.int64), np.empty(size, np.int64)
    order = np.empty(size + 3 * AHEAD, np.int64)
    for i in range(size):
        active[i], total = i, total + variables.beta[i]
    count, visits = _review(variables, active, size, worst, hot)[0], 0
    while True:
        intercept = gain * (total + inertia * intercept)
        _shuffle(active, count, visits + count, order)
        change, worst = _sweep(matrix, variables, order, count, model, intercept, gain, least)
        total, visits, intercept = total + change, visits + count, intercept + gain * change
        count, heated = _review(variables, active, count, worst, hot)
        for _ in range(min(int(HOT_VISITS * count / max(heated, 1)), HOT_SWEEPS)):
            _shuffle(hot, heated, visits + heated, order)
            change, _ = _sweep(matrix, variables, order, heated, model, intercept, gain, least)
            total, visits, intercept = total + change, visits + heated, intercept + gain * change
        if not (worst > goal and visits < most):
            return worst, intercept, visits


@compiled_lean
def _review(
    variables: Variables, listed: Indices, count: int, worst: float, hot: Indices
) -> tuple[int, int]:
    """Keep those that could yet be set moving, list the hot ones, and count both."""
    _, _, lower, upper, _, _, beta, pulls = variables
    kept = heated = 0
    for place in range(count):
        i = np.uint64(listed[place])
        listed[np.uint64(kept)] = hot[np.uint64(heated)] = i
        falls, rises, pull = beta[i] > lower[i], beta[i] < upper[i], pulls[i]
        kept += (falls | (pull >= -SETTLED * worst)) & (rises | (pull <= SETTLED * worst))
        heated += (falls & (pull < -HOT * worst)) | (rises & (pull > HOT * worst))
    return kept, heated


@compiled_lean
def _shuffle(listed: Indices, count: int, seed: int, order: Indices) -> None:
    """Write the list as short runs in random order, and then some variables to look ahead to."""
    state, whole = np.uint64(seed), np.uint64(count) // RUN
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
) -> tuple[float, float]:
    """Step along each listed variable. Return the change in Σβ, and the worst violation met."""
    starts, columns, values, _ = matrix
    rows, targets, lower, upper, softness, rates, beta, pulls = variables
    total = worst = 0.0
    for place in range(count):
        _look_ahead(matrix, variables, order, place)
        i = np.uint64(order[place])
        row = np.uint64(rows[i])
        begin, end = starts[row], starts[row + ONE]
        decision = dot(columns, values, begin, end, model) + intercept + gain * total
        pulls[i] = pull = targets[i] - decision - softness[i] * beta[i]
        violation = violation_of(pull, beta[i], lower[i], upper[i])
        worst = max(worst, violation)
        if violation > least:
            new = min(max(beta[i] + rates[i] * pull, lower[i]), upper[i])
            change, beta[i] = new - beta[i], new
            add(columns, values, begin, end, change, model)
            total += change
    return total, worst


@inlined
def _look_ahead(matrix: Matrix, variables: Variables, order: Indices, place: int) -> None:
    """A variable tells its row, and that tells its entries, so each is asked for in its turn."""
    starts, columns, values, _ = matrix
    rows, targets, lower, upper, softness, rates, beta, pulls = variables
    if len(values) <= CACHED_ENTRIES:
        begin = starts[np.uint64(rows[np.uint64(order[np.uint64(place + 1)])])]
        prefetch(columns, begin)
        prefetch(values, begin)
        prefetch(values, begin + np.uint64(CACHE_LINE // 8))
        return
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
