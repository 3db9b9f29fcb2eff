"""Solve each problem's block by SMO, with second-order choice of the pair.

A row of the block's kernel matrix is made when SMO first needs it: many variables never move.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats
from widemargin.compiling import compiled_lean, inlined, inner
from widemargin.engines.cpu.batch import Blocks, Moves, Variables, centre_of
from widemargin.engines.cpu.block import F32, I32, POSITION_BITS, Block, gather, scatter
from widemargin.engines.cpu.momentum import Momentum, next_spell, take_leap
from widemargin.engines.cpu.panels import ZERO, Unsigned
from widemargin.engines.cpu.sources import Source, make_row, open_source
from widemargin.engines.cpu.tactics import Tactics
from widemargin.engines.interface import Measures
from widemargin.engines.status import (
    FAR,
    NOBODY,
    SNAP,
    STEPS_A_VARIABLE,
)

#: A block is solved to a share of its violation, since the rest of the problem will disturb it:
#: the first for a sample, the second for the worst violators. None goes past the third.
LOOSELY, GREEDILY, FULLY = 0.3, 0.1, 1e-4
#: With no more movers than the first, a round costs much the same whatever they do. So it pays to
#: solve fully, until that has cost the second's number of sweeps over all the problem's variables.
FEW_MOVERS, CHEAP_SWEEPS = 128, 32
#: Pair updates between leaps. A spell in which more than this share of them meet a bound is
#: still sorting the variables out, and gets no leap.
SPELL, UNSETTLED = 192, 0.25


class Task(NamedTuple):
    """What is known of the block in hand. Its aims are shares of its starting violation."""

    split: int
    size: int
    violation: float
    #: The largest K(x, x), and the precision of the kernel values.
    scale: float
    roundoff: float
    #: While few have moved, and the pair updates are fewer than `cheap_steps`, it is solved to
    #: `finished`, and otherwise to `enough`.
    enough: float
    finished: float
    cheap_steps: int


@compiled_lean
def solve_blocks(
    source: Source,
    diagonal: Floats,
    roundoff: float,
    variables: Variables,
    blocks: Blocks,
    measures: Measures,
    targets: Floats,
    max_steps: int,
    tactics: Tactics,
    block: Block,
    momentum: Momentum,
    moves: Moves,
) -> None:
    """Improve β in place, and list what moved."""
    offsets, n_moved = variables.rows.offsets, ZERO
    for k in range(len(targets)):
        violation, n_variables = measures.violation[k], offsets[k + 1] - offsets[k]
        if violation > targets[k]:
            split, size = blocks.ends[k, 0], blocks.ends[k, 1]
            members, n_members = blocks.members[k, :size], 0
            scale = gather(variables, members, diagonal, offsets[k], block)
            for group in range(2):
                centre = centre_of(measures.low[k, group], measures.high[k, group])
                for t in range(group * split, size if group else split):
                    excess = variables.gradient[Unsigned(max(members[t], offsets[k]))] - centre
                    block.G[t] = min(max(excess / violation, -FAR), FAR)
                    n_members += members[t] != NOBODY
            made = ZERO + (n_members if source is None else 0)
            if source is not None:
                open_source(source, block.rows[:size])
                for t in range(size):
                    block.made_at[t], block.matrix[t] = -1, 0

            # Variables outside the block will add to its violation, so a part aims lower.
            is_whole = n_members == n_variables
            finished = max(FULLY, targets[k] / violation * (0.95 if is_whole else 0.7))
            enough = GREEDILY if measures.free[k] > tactics.greedy_above else LOOSELY
            enough = finished if is_whole else max(finished, enough)
            cheap_steps = CHEAP_SWEEPS * n_variables // size
            task = Task(split, size, violation, scale, roundoff, enough, finished, cheap_steps)

            most = min(STEPS_A_VARIABLE * size, max_steps - measures.steps[k])
            steps, a, c = ZERO, 0.0, 0.0
            while True:
                next_spell(block, momentum, size, a, c)
                until = min(steps + min(size // 4, SPELL), most)
                start, a, c = steps, 0.0, 0.0
                steps, made, walls = _spell(source, block, momentum.spell, task, steps, until, made)
                if steps < until or steps == most:
                    break
                if walls < UNSETTLED * (steps - start):
                    a, c = take_leap(block, momentum, split, size, violation, scale)
            measures.steps[k] += steps
            n_moved = scatter(block, members, variables, moves, n_moved)
        moves.variables.offsets[k + 1] = n_moved


@inner
def _spell(
    source: Source, block: Block, net: Floats, task: Task, steps: int, until: int, made: int
) -> tuple[int, int, int]:
    """Make pair updates, and add them to `net`. Each is applied to G by the next one's sweep.

    Return the count of updates and of rows made so far, and how many of these updates met a bound.
    """
    _, beta, lower, upper, G, up, down, _, matrix, made_at = block
    split, size, violation, scale, roundoff, enough, finished, cheap_steps = task
    # Each group's search for its best riser starts from one that it knows.
    riser, other_riser = _first_riser(block, ZERO, split), _first_riser(block, split, size)
    begin, end, pull = ZERO, split, 0.0
    row_i = row_j = idle = walls = ZERO
    while True:
        for turn in range(1 + (split < size)):
            if turn:  # The groups take turns.
                begin, end = (0, split) if begin else (split, size)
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
    if block.made_at[i] >= 0:
        return made
    block.made_at[i] = made * size
    make_row(source, block.rows, size, i, block.matrix, made * size)
    return made + 1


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
