"""Coordinate descent over columns, for the L1 penalty on many columns that are mostly empty."""

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled
from widemargin.solvers.linear.loops import ONE, Matrix
from widemargin.solvers.linear.newton import Pieces

#: Steps go this far past the minimum along their coordinate, which speeds up a slow tail.
OVERSHOOT = 1.5


@compiled
def sweep(
    transposed: Matrix, order: Indices, penalties: Floats, pieces: Pieces, model: Floats
) -> float:
    """Move each weight in turn, and `pieces.wanted` with it. Return the worst unbalanced pull.

    A step assumes the curvature of the rows that are inside the margin. Where it would bring in
    too many more, it is tried again shorter.
    """
    starts, rows, values, _ = transposed
    wanted, stiffness, lower, upper = pieces
    worst = 0.0
    for column in order:
        begin, end = starts[column], starts[np.uint64(column) + ONE]
        pull = curvature = most = 0.0
        for entry in range(begin, end):
            i, value = rows[entry], values[entry]
            beta = min(max(wanted[i], lower[i]), upper[i])
            pull += value * beta
            most += stiffness[i] * value * value
            curvature += stiffness[i] * value * value if beta == wanted[i] else 0.0
        weight, penalty = model[column], penalties[column]
        unbalanced = abs(pull - penalty * np.sign(weight)) if weight else abs(pull) - penalty
        if unbalanced <= 0:
            continue
        worst, curvature, taken = max(worst, unbalanced), (curvature or most) / OVERSHOOT, 0.0
        while True:
            free = weight + pull / curvature
            step = np.sign(free) * max(abs(free) - penalty / curvature, 0.0) - weight
            bending = 0.0
            for entry in range(begin, end):
                i, rate = rows[entry], stiffness[rows[entry]] * values[entry]
                old = wanted[i] + taken * rate
                wanted[i] = new = old - step * rate
                change = min(max(old, lower[i]), upper[i]) - min(max(new, lower[i]), upper[i])
                bending += values[entry] * change
            taken = step
            if abs(bending) <= 1.01 * OVERSHOOT * curvature * abs(step) or curvature >= most:
                break
            curvature *= 2
        model[column] = weight + step
    return worst
