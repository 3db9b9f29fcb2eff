"""Solve one block by SMO, with second-order choice of the pair.

A row of the block's kernel matrix is made when SMO first needs it: many variables never move.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import ZERO, Unsigned, inlined, inner
from widemargin.engines.cpu.block import F32, I32, POSITION_BITS, Block, gather
from widemargin.engines.cpu.momentum import Momentum, next_spell, take_leap
from widemargin.engines.cpu.sources import Source, make_row, open_source
from widemargin.engines.status import FAR, SNAP

#: The least share of its violation that a block is solved to, since its gradient is float32.
FULLY = 1e-4
#: With no more movers than this, a round costs much the same whatever they do.
FEW_MOVERS = 128
#: A pair update makes at most this many rows: its own two, and one in the other group's turn.
ROWS_A_STEP = 3
#: The pair updates between leaps are a quarter of the block's size, within these limits.
SHORTEST_SPELL, LONGEST_SPELL = 32, 192
#: A spell in which more than this share of them meet a bound is still sorting the variables out,
#: and gets no leap.
UNSETTLED = 0.25


class Task(NamedTuple):
    """What is known of the block in hand."""

    #: Where its second group starts, and where that ends.
    split: int
    size: int
    #: The problem's first variable, which is read in place of an empty member.
    stand_in: int
    violation: float
    #: The middle of each group's gradients.
    centres: tuple[float, float]
    #: The precision of the kernel values.
    roundoff: float


class Aim(NamedTuple):
    """How far to solve a block, in shares of its starting violation.

    While few have moved, and the pair updates are fewer than `cheap_steps`, it is solved to
    `finished`, and otherwise to `enough`.
    """

    enough: float
    finished: float
    cheap_steps: int
    most_steps: int


@inlined  # Its callees inherit that, and passing a block is much of a tiny round.
def solve_block(
    source: Source,
    diagonal: Floats,
    variables: Any,
    members: Indices,
    task: Task,
    aim: Aim,
    block: Block,
    momentum: Momentum,
) -> int:
    """Leave the members' new values in `block.beta`, and return the count of pair updates."""
    split, size, stand_in, violation, centres, _ = task
    scale = gather(variables, members, diagonal, stand_in, block)
    for t in range(size):
        gradient = variables.gradient[Unsigned(max(members[t], stand_in))]
        excess = gradient - (centres[0] if t < split else centres[1])
        block.G[t] = min(max(excess / violation, -FAR), FAR)
    made = ZERO + (size if source is None else 0)
    if source is not None:
        open_source(source, block.rows[:size])
        for t in range(size):
            block.made_at[t], block.matrix[t] = -1, 0

    steps, a, c = ZERO, 0.0, 0.0
    while True:
        next_spell(block, momentum, size, a, c)
        until = min(steps + min(max(size // 4, SHORTEST_SPELL), LONGEST_SPELL), aim.most_steps)
        start, a, c = steps, 0.0, 0.0
        steps, made, walls = _spell(
            source, block, momentum.spell, task, aim, scale, steps, until, made
        )
        if steps < until or steps == aim.most_steps:
            return steps
        if walls < UNSETTLED * (steps - start):
            a, c = take_leap(block, momentum, split, size, violation, scale)


@inner
def _spell(
    source: Source,
    block: Block,
    net: Floats,
    task: Task,
    aim: Aim,
    scale: float,
    steps: int,
    until: int,
    made: int,
) -> tuple[int, int, int]:
    """Make pair updates, and add them to `net`. Each is applied to G by the next one's sweep.

    Return the count of updates and of rows made so far, and how many of these updates met a bound.
    """
    _, beta, lower, upper, G, up, down, _, matrix, made_at = block
    (split, size, _, violation, _, roundoff), (enough, finished, cheap_steps, _) = task, aim
    # Each group's search for its best riser starts from one that it knows.
    riser, other_riser = _first_riser(block, ZERO, split), _first_riser(block, split, size)
    begin, end, pull = ZERO, split, 0.0
    row_i = row_j = idle = walls = ZERO
    while True:
        for turn in range(1 + (split < size)):
            if turn:  # The groups take turns.
                begin, end = (0, split) if end == size else (split, size)
                riser, other_riser = other_riser, riser
            riser = _sweep(block, begin, end, row_i, row_j, pull, riser)
        if steps == until:
            break
        i, j, worst, pull = riser, riser, F32(0), 0.0
        if not up[i]:
            made = _ensure_row(source, block, size, i, made)
            j, worst = _partner(block, begin, end, i, 2 / scale, roundoff)
        is_cheap = made <= FEW_MOVERS and steps < cheap_steps
        if not (worst > (finished if is_cheap else enough) and G[j] - down[j] > G[i]):
            idle += 1
            if idle > (split < size):
                break
            continue
        made = _ensure_row(source, block, size, j, made)

        row_i, row_j = made_at[i], made_at[j]
        same = np.float64(matrix[row_i + i]) + matrix[row_j + j]
        curvature = max(same - matrix[row_i + j] - matrix[row_j + i], roundoff * abs(same))
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((G[j] - G[i]) * violation / curvature, min(room_i, room_j))
        reach = step + SNAP * (step + abs(beta[i]) + abs(beta[j]))
        beta[i] = upper[i] if room_i <= reach else beta[i] + step
        beta[j] = lower[j] if room_j <= reach else beta[j] - step
        up[i], down[i] = np.inf if room_i <= reach else 0, 0
        up[j], down[j] = 0, np.inf if room_j <= reach else 0
        net[i], net[j] = net[i] + step, net[j] - step
        steps, walls = steps + 1, walls + (min(room_i, room_j) <= reach)
        pull, riser, idle = step / violation, j, 0
    return steps, made, walls


@inner
def _first_riser(block: Block, begin: int, end: int) -> int:
    lowest, riser = np.inf, begin
    for t in range(begin, end):
        if block.G[t] + block.up[t] < lowest:
            lowest, riser = block.G[t], t
    return riser


@inlined
def _ensure_row(source: Source, block: Block, size: int, i: int, made: int) -> int:
    """Make variable i's row unless it exists. `made` counts rows, and is returned anew."""
    return made if block.made_at[i] >= 0 else make_row(source, block, size, ZERO + i, made)


@inlined
def _sweep(
    block: Block, begin: int, end: int, row_i: int, row_j: int, pull: float, riser: int
) -> Any:
    """Apply the last step to one group, and return its riser with the lowest gradient.

    Keys are depths below a known riser: only floats that are not negative order as integers do.
    """
    G, up, matrix = block.G, block.up, block.matrix
    best, factor = I32(riser), matrix.dtype.type(pull)
    ceiling = G[riser] + F32(factor * (matrix[row_i + riser] - matrix[row_j + riser]))
    for t in range(Unsigned(begin), Unsigned(end)):
        G[t] = value = G[t] + F32(
            factor * (matrix[Unsigned(row_i) + t] - matrix[Unsigned(row_j) + t])
        )
        best = max(best, I32(F32(ceiling - value - up[t]).view(I32) & ~POSITION_BITS | I32(t)))
    return best & POSITION_BITS


@inlined
def _partner(
    block: Block, begin: int, end: int, i: int, two_over_scale: float, roundoff: float
) -> tuple[Any, np.float32]:
    """The variable whose fall gains most as i rises (gain² / curvature), and the violation."""
    G, down, own, matrix, row = block.G, block.down, block.own, block.matrix, block.made_at[i]
    factor, floor = matrix.dtype.type(two_over_scale), matrix.dtype.type(roundoff)
    best, worst, lowest, own_i = I32(i), I32(0), G[i], own[i]
    for t in range(Unsigned(begin), Unsigned(end)):
        gain = G[t] - down[t] - lowest
        curvature = own_i + own[t] - factor * matrix[Unsigned(row) + t]
        # A float's bits are close to its logarithm, which spares a division.
        bits = max(F32(gain).view(I32), I32(0))
        score = I32(bits - I32(F32(curvature if curvature > floor else floor).view(I32) >> 1))
        best = max(best, I32(score & ~POSITION_BITS | I32(t)))
        worst = max(worst, bits)
    return best & POSITION_BITS, I32(worst).view(F32)
