"""Solve each problem's block by SMO, with second-order choice of the pair.

A row of the block's kernel matrix is made when SMO first needs it: many variables never move. The
block's gradient is kept in float32, centred and divided by the starting violation, which is ample
for the few digits that one block gains.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled_lean, inlined
from widemargin.engines.cpu.blocks import Blocks, Moves, Tactics, Variables, centre_of
from widemargin.engines.cpu.lanes import MOST_LANES, aligned
from widemargin.engines.cpu.panels import Unsigned
from widemargin.engines.cpu.sources import Source, close_source, make_row, open_source
from widemargin.engines.interface import Measures
from widemargin.engines.status import (
    FALLS,
    FAR,
    NOBODY,
    RISES,
    SECOND_GROUP,
    SNAP,
    STEPS_A_VARIABLE,
)

F32, I32 = np.float32, np.int32
#: A block is solved to a share of its violation, since the rest of the problem will disturb it:
#: the first for a sample, the second for the worst violators. None goes past the third.
LOOSELY, GREEDILY, FULLY = 0.3, 0.1, 1e-4
#: With no more movers than this the update costs a panel or two whatever they do, so it pays to
#: solve fully, until that has cost half a panel.
FEW_MOVERS = 2 * MOST_LANES
#: A key is a float's bits with these lowest ones given over to a position, so that one integer
#: maximum, which vectorises, finds both. It limits a block to 4096 variables.
POSITION_BITS = 4095


class Block(NamedTuple):
    """Room for one block. `up` and `down` are 0 where a variable can go that way, else infinite."""

    rows: Indices
    G: NDArray[np.float32]
    up: NDArray[np.float32]
    down: NDArray[np.float32]
    #: K(x, x), as a share of the block's largest.
    own: NDArray[Any]
    #: The rows of kernel values that have been made, and where each variable's starts, or -1.
    matrix: NDArray[Any]
    made_at: Indices
    #: β as the round began.
    before: Floats

    @classmethod
    def with_room(cls, size: int, dtype: type[np.floating]) -> "Block":
        G, up, down = (aligned(size, F32) for _ in range(3))
        rows, made_at = np.empty((2, size), np.int64)
        own, matrix = aligned(size, dtype), aligned(size * size, dtype)
        return cls(rows, G, up, down, own, matrix, made_at, np.empty(size))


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
    moves: Moves,
) -> None:
    """Improve β in place, and list what moved."""
    (all_rows, offsets), lower, upper, beta, gradient, status = variables
    rows, G, up, down, own, matrix, made_at, before = block
    n_moved = 0
    for k in range(len(targets)):
        violation, members, n_variables = (
            measures.violation[k],
            blocks.members[k],
            offsets[k + 1] - offsets[k],
        )
        split, size = blocks.ends[k, 0], blocks.ends[k, 1] if violation > targets[k] else 0

        # Gather. Each group's search for its best riser starts from one that it knows.
        scale, n_members, riser, other_riser = 1e-30, 0, 0, split
        for t in range(size):
            v, group = max(members[t], offsets[k]), np.int64(t >= split)
            movable = 0 if members[t] == NOBODY else status[v]
            rows[t], made_at[t], before[t], matrix[t] = all_rows[v], -1, beta[v], 0
            centre = centre_of(measures.low[k, group], measures.high[k, group])
            G[t] = min(max((gradient[v] - centre) / violation, -FAR), FAR)
            up[t], down[t] = 0 if movable & RISES else np.inf, 0 if movable & FALLS else np.inf
            scale, n_members = max(scale, abs(diagonal[rows[t]])), n_members + (movable > 0)
            if movable & RISES and gradient[v] == measures.low[k, group]:
                riser, other_riser = (riser, t) if group else (t, other_riser)
        for t in range(size):
            own[t] = diagonal[rows[t]] / scale
        # Variables outside the block will add to its violation, so a part aims below the target.
        is_whole = n_members == n_variables
        finished = max(FULLY, targets[k] / violation * (0.95 if is_whole else 0.5))
        enough = GREEDILY if measures.free[k] > tactics.greedy_above else LOOSELY
        enough = finished if is_whole else max(finished, enough)

        stride, begin, end = open_source(source, rows[:size]), 0, split
        made = row_i = row_j = idle = 0
        pull = 0.0
        for taken in range(STEPS_A_VARIABLE * size):
            if split < size:  # The groups take turns.
                _sweep(block, begin, end, row_i, row_j, pull, riser)
                begin, end = (0, split) if begin else (split, size)
                riser, other_riser = other_riser, riser
            i = j = riser = _sweep(block, begin, end, row_i, row_j, pull, riser)
            worst, pull = F32(0), 0.0
            if not up[i]:
                made = _ensure_row(source, block, size, stride, i, made)
                j, worst = _partner(block, begin, end, i, 2 / scale, roundoff)
            is_cheap = made <= FEW_MOVERS * size and taken * size < MOST_LANES / 2 * n_variables
            if not (worst > (finished if is_cheap else enough) and G[j] - down[j] > G[i]):
                idle += 1
                if idle > (split < size):
                    break
                continue
            made = _ensure_row(source, block, size, stride, j, made)

            row_i, row_j, rising, falling = made_at[i], made_at[j], members[i], members[j]
            same = np.float64(matrix[row_i + i]) + matrix[row_j + j]
            curvature = max(same - matrix[row_i + j] - matrix[row_j + i], roundoff * abs(same))
            room_i, room_j = upper[rising] - beta[rising], beta[falling] - lower[falling]
            step = min((G[j] - G[i]) * violation / curvature, min(room_i, room_j))
            reach = step + SNAP * (step + abs(beta[rising]) + abs(beta[falling]))
            beta[rising] = upper[rising] if room_i <= reach else beta[rising] + step
            beta[falling] = lower[falling] if room_j <= reach else beta[falling] - step
            up[i], down[i] = np.inf if room_i <= reach else 0, 0
            up[j], down[j] = 0, np.inf if room_j <= reach else 0
            pull, riser, idle = step / violation, j, 0
            measures.steps[k] += 1
            if measures.steps[k] >= max_steps:
                break
        close_source(source, rows[:size])

        for t in range(size):
            v = members[t]
            if v != NOBODY and beta[v] != before[t]:
                movable = RISES * (beta[v] < upper[v]) | FALLS * (beta[v] > lower[v])
                status[v] = status[v] & SECOND_GROUP | movable
                moves.variables.items[n_moved], moves.changes[n_moved] = v, beta[v] - before[t]
                n_moved += 1
        moves.variables.offsets[k + 1] = n_moved


@inlined
def _ensure_row(source: Source, block: Block, size: int, stride: int, i: int, made: int) -> int:
    """Make variable i's row unless it exists. `made` counts entries, and is returned anew."""
    if block.made_at[i] >= 0:
        return made
    block.made_at[i] = made
    make_row(source, block.rows, size, stride, i, block.matrix, made)
    return made + size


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
        score = gain * abs(gain) / F32(curvature if curvature > floor else floor)
        best = max(best, I32(F32(score).view(I32) & ~POSITION_BITS | I32(t)))
        worst = max(worst, F32(gain).view(I32))
    return best & POSITION_BITS, I32(worst).view(F32)
