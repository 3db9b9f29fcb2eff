"""SMO on kept kernel rows in float64, with every round of every problem in one compiled call.

A round gathers the variables that some pair would move, solves them to a share of their violation,
and brings the other gradients up to date. Late rounds therefore see little but the free variables.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled_lean, inlined, inner
from widemargin.engines.embedding import NOISE
from widemargin.engines.rows import GramRows, row_start
from widemargin.problem import Form
from widemargin.solvers.dual import EXACT, USUAL_NOISE
from widemargin.solvers.small_round import (
    BEFORE,
    DOWN,
    UP,
    VARIABLE,
    Room,
    Unsigned,
    Variables,
    gather,
    move_pairs,
)

FREE_MARGIN, ONE_CLASS = int(Form.FREE_MARGIN), int(Form.ONE_CLASS)
#: A round ends at this share of its violation, cubed once only free variables are left in it.
SHARE = 0.05
#: A problem takes about ten rounds. One that takes this many is getting nowhere.
MOST_ROUNDS = 100


class Progress(NamedTuple):
    """One value a problem."""

    #: The violation to reach; for a free margin, as a share of the margin.
    goal: Floats
    #: The violation as the problem was first met.
    first: Floats
    steps: Indices
    #: A bound on the rounding error of the gradient.
    blur: Floats
    is_open: Any


@compiled_lean
def descend(
    gram: GramRows,
    magnitudes: Floats,
    form: int,
    offsets: Indices,
    chosen: Indices,
    variables: Variables,
    progress: Progress,
    max_steps: int,
    scratch: Room,
) -> None:
    """Take the chosen problems to their goals or to `max_steps`, with exact gradients."""
    room, places, matrix, extremes = scratch
    for k in chosen:
        span = Unsigned(offsets[k]), Unsigned(offsets[k + 1])
        _refresh(gram, variables, span)
        for rounds in range(MOST_ROUNDS):
            violation, margin, blur = _measure(magnitudes, form, variables, span, extremes)
            target = max(progress.goal[k] * margin, blur / USUAL_NOISE)
            progress.blur[k], progress.is_open[k] = blur, not violation <= target
            if not (rounds or progress.steps[k]):
                progress.first[k] = violation / margin
            left = max_steps - progress.steps[k]
            if not (violation > target and left > 0):
                break
            ends, is_settled = gather(gram.diagonal, variables, span, extremes, room, places)
            enough = max(violation * (SHARE**3 if is_settled else SHARE), 0.8 * target)
            progress.steps[k] += move_pairs(
                gram, variables, ends, enough, left, room, places, matrix
            )
            _update(gram, variables, span, ends[1], room, places)
        _refresh(gram, variables, span)


@inner
def _refresh(gram: GramRows, variables: Variables, span: Any) -> None:
    for v in range(*span):
        variables.gradient[v] = variables.p[v]
    for v in range(*span):
        _add_effect(gram, variables, span, v, variables.beta[v])


@inner
def _update(
    gram: GramRows, variables: Variables, span: Any, size: int, room: Floats, places: Indices
) -> None:
    for t in range(size):
        v = Unsigned(places[VARIABLE, t])
        if room[UP, t] == 0 or room[DOWN, t] == 0:
            _add_effect(gram, variables, span, v, variables.beta[v] - room[BEFORE, t])


@inlined
def _add_effect(gram: GramRows, variables: Variables, span: Any, mover: Any, change: float) -> None:
    if change:
        rows, gradient = variables.rows, variables.gradient
        row = row_start(gram, Unsigned(rows[mover]))
        for v in range(*span):
            gradient[v] += change * gram.values[row + Unsigned(rows[v])]


@inner
def _measure(
    magnitudes: Floats, form: int, variables: Variables, span: Any, extremes: Floats
) -> tuple[float, float, float]:
    """Find each group's lowest riser and highest faller; return the violation, margin and blur."""
    rows, cell, _, lower, upper, beta, gradient = variables
    extremes[0, 0] = extremes[1, 0] = np.inf
    extremes[0, 1] = extremes[1, 1] = -np.inf
    largest = total = squares = 0.0
    for v in range(*span):
        group, magnitude = Unsigned(cell[v] & 1), magnitudes[Unsigned(rows[v])]
        if gradient[v] < extremes[group, 0] and beta[v] < upper[v]:
            extremes[group, 0] = gradient[v]
        if gradient[v] > extremes[group, 1] and beta[v] > lower[v]:
            extremes[group, 1] = gradient[v]
        term = magnitude * beta[v]
        largest, total, squares = max(largest, magnitude), total + term, squares + term * term
    violation = max(max(extremes[0, 1] - extremes[0, 0], extremes[1, 1] - extremes[1, 0]), 0.0)
    margin = 1.0
    if form == FREE_MARGIN:  # The first group always has a faller, and the second a riser.
        margin = max(extremes[0, 1] - extremes[1, 0], 0.0) / 2
    # The terms of a one-class problem all have one sign, so their errors add up.
    return (
        violation,
        margin,
        NOISE * EXACT * largest * (total if form == ONE_CLASS else squares**0.5),
    )
