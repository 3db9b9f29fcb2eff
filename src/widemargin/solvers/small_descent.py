"""Every round of every small problem in one compiled call, on kept kernel rows in float64.

A round's block holds all the variables that some pair would move, so late rounds see little but
the free ones.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices, Mask, Ragged
from widemargin.compiling import ZERO, Unsigned, compiled_lean, inlined, inner
from widemargin.engines.cpu.batch import centre_of
from widemargin.engines.cpu.block import Block
from widemargin.engines.cpu.lanes import padded
from widemargin.engines.cpu.momentum import Momentum
from widemargin.engines.cpu.rows import GramRows, is_spent, row_start
from widemargin.engines.cpu.smo import FULLY, ROWS_A_STEP, Aim, Task, solve_block
from widemargin.engines.embedding import NOISE
from widemargin.engines.status import NOBODY
from widemargin.solvers.audit import FREE_MARGIN, ONE_CLASS
from widemargin.solvers.dual import EXACT, USUAL_NOISE

#: A round ends at this share of its violation, until only free variables are left in it.
SHARE = 0.05
#: A problem takes about ten rounds. One that takes this many is getting nowhere.
MOST_ROUNDS = 100
#: Each group of a block is padded to a multiple of this, so that loops have no scalar remainder.
PADDED_TO = 32


class Variables(NamedTuple):
    rows: Ragged
    #: Odd for the second group.
    cell: Indices
    p: Floats
    lower: Floats
    upper: Floats
    beta: Floats
    gradient: Floats


class Progress(NamedTuple):
    """One value a problem."""

    #: The violation to reach; for a free margin, as a share of the margin.
    goal: Floats
    #: The violation as the problem was first met.
    first: Floats
    steps: Indices
    #: A bound on the rounding error of the gradient.
    blur: Floats
    is_open: Mask


class Room(NamedTuple):
    """One thread's scratch space."""

    block: Block
    momentum: Momentum
    members: Indices
    #: For each group, the lowest gradient of a riser and the highest of a faller.
    extremes: Floats

    @classmethod
    def holding(cls, variables: int, kernel_rows: int) -> "Room":
        """For blocks of up to so many variables, in which about so many kernel rows are used."""
        size = padded(variables + 2 * PADDED_TO)
        block = Block.with_room(size, np.empty(size * min(size, ROWS_A_STEP * kernel_rows)))
        return cls(block, Momentum.with_room(size), np.empty(size, np.int64), np.empty((2, 2)))


@compiled_lean
def descend(
    gram: GramRows,
    magnitudes: Floats,
    form: int,
    chosen: Indices,
    variables: Variables,
    progress: Progress,
    max_steps: int,
    room: Room,
) -> None:
    """Take the chosen problems to their goals or to `max_steps`, with exact gradients."""
    (block, momentum, members, extremes), offsets = room, variables.rows.offsets
    for k in chosen:
        span = Unsigned(offsets[k]), Unsigned(offsets[k + 1])
        _refresh(gram, variables, span)
        for rounds in range(MOST_ROUNDS):
            violation, margin, blur = _measure(magnitudes, form, variables, span, extremes)
            target = max(progress.goal[k] * margin, blur / USUAL_NOISE)
            progress.blur[k], progress.is_open[k] = blur, not violation <= target
            if not (rounds or progress.steps[k]):
                progress.first[k] = violation / margin
            most = max_steps - progress.steps[k]
            if not (violation > target and most > 0) or is_spent(gram):
                break
            split, size, is_settled = _select(variables, span, extremes, members)
            if len(block.matrix) < size * size:
                most = min(most, len(block.matrix) // size // ROWS_A_STEP - 1)
            share = max(FULLY if is_settled else SHARE, 0.8 * target / violation)
            centres = (
                centre_of(extremes[0, 0], extremes[0, 1]),
                centre_of(extremes[1, 0], extremes[1, 1]),
            )
            task = Task(split, size, offsets[k], violation, centres, EXACT)
            aim, some = Aim(share, share, ZERO, most), members[:size]
            progress.steps[k] += solve_block(
                gram, gram.diagonal, variables, some, task, aim, block, momentum
            )
            _update(gram, variables, span, some, block.beta)
        _refresh(gram, variables, span)


@inner
def _select(
    variables: Variables, span: Any, extremes: Floats, members: Indices
) -> tuple[int, int, bool]:
    """Return where each group's members end, and whether all of them are free."""
    _, cell, _, lower, upper, beta, gradient = variables
    size, split, is_settled = 0, 0, True
    for group in range(2):
        split, low, high = size, extremes[group, 0], extremes[group, 1]
        for v in range(*span) if low <= high else range(span[0], span[0]):
            rises, falls = beta[v] < upper[v], beta[v] > lower[v]
            could_move = (rises & (gradient[v] <= high)) | (falls & (gradient[v] >= low))
            is_member, members[size] = could_move & (cell[v] & 1 == group), v
            size, is_settled = size + is_member, is_settled & (rises & falls | ~is_member)
        while size % PADDED_TO:
            members[size], size = NOBODY, size + 1
    return split, size, is_settled


@inner
def _refresh(gram: GramRows, variables: Variables, span: Any) -> None:
    for v in range(*span):
        variables.gradient[v] = variables.p[v]
    for v in range(*span):
        _add_effect(gram, variables, span, v, variables.beta[v])


@inner
def _update(
    gram: GramRows, variables: Variables, span: Any, members: Indices, values: Floats
) -> None:
    for t in range(len(members)):
        if members[t] != NOBODY:
            v = Unsigned(members[t])
            _add_effect(gram, variables, span, v, values[t] - variables.beta[v])
            variables.beta[v] = values[t]


@inlined
def _add_effect(gram: GramRows, variables: Variables, span: Any, mover: Any, change: float) -> None:
    if change:
        rows, gradient = variables.rows.items, variables.gradient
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
        group, magnitude = Unsigned(cell[v] & 1), magnitudes[Unsigned(rows.items[v])]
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
