"""Solve each problem's block by SMO, with second-order choice of the pair.

A row of the block's kernel matrix is made when SMO first needs it: many variables never move. The
block's gradient is kept in float32, centred and divided by the starting violation, which is ample
for the few digits that one block gains.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.compiling import OPTIONS, compiled, inner
from widemargin.engines.cpu.lanes import store, width
from widemargin.engines.cpu.panels import Panels, Unsigned, entries, pack, unpack
from widemargin.engines.cpu.selection import (
    FALLS,
    NOBODY,
    RISES,
    SECOND_GROUP,
    Blocks,
    Variables,
    centre_of,
)
from widemargin.engines.interface import Measures

F32, I32 = np.float32, np.int32
#: A block is solved to this share of its violation, since the rest of the problem will disturb
#: it; or much further, if it is the whole problem.
PART_REDUCTION, WHOLE_REDUCTION = 0.1, 1e-4
#: Bounds the time of a round.
STEPS_A_VARIABLE = 20
#: A key is a float's bits with these lowest ones given over to a position, so that one integer
#: maximum, which vectorises, finds both. It limits a block to 4096 variables.
POSITION_BITS = 4095
LOWEST_KEY = -(1 << 31)
#: A step that ends within rounding of a bound ends on it.
SNAP = 1e-13

#: Where kernel values come from: rows to pack, or a matrix that holds them.
Source = Panels | NDArray[Any]


class Moves(NamedTuple):
    """Room for the variables that moved in a round, problem by problem, and by how much."""

    variables: Ragged
    changes: Floats


@compiled
def solve_blocks(
    source: Source,
    diagonal: Floats,
    roundoff: float,
    variables: Variables,
    blocks: Blocks,
    measures: Measures,
    targets: Floats,
    allowance: Indices,
    matrix: NDArray[Any],
    moves: Moves,
) -> None:
    """Improve β in place. `matrix` is room for the largest block's kernel values."""
    _, lower, upper, beta, gradient, status = variables
    most, real = blocks.members.shape[1], matrix.dtype.type
    rows, made_at = np.empty(most, np.int64), np.empty(most, np.int64)
    before, own = np.empty(most, np.float64), np.empty(most, matrix.dtype)
    # `up` and `down` are 0 for a variable that can move that way, and infinite otherwise.
    G, up, down = np.empty(most, F32), np.empty(most, F32), np.empty(most, F32)
    n_moved = 0
    for k in range(len(targets)):
        moves.variables.offsets[k + 1] = n_moved
        violation = measures.violation[k]
        if violation <= targets[k]:
            continue
        members, split, size = blocks.members[k], blocks.ends[k, 0], blocks.ends[k, 1]
        scale, n_members = 1e-20, 0
        for t in range(size):
            v, group = members[t], np.int64(t >= split)
            movable = 0 if v == NOBODY else status[v]
            n_members += v != NOBODY
            v = max(v, variables.rows.offsets[k])
            rows[t], made_at[t], before[t] = variables.rows.items[v], -1, beta[v]
            centre = centre_of(measures.low[k, group], measures.high[k, group])
            G[t] = min(max((gradient[v] - centre) / violation, -1e30), 1e30)
            up[t], down[t] = 0 if movable & RISES else np.inf, 0 if movable & FALLS else np.inf
            own[t], matrix[t] = diagonal[rows[t]], 0
            scale = max(scale, abs(diagonal[rows[t]]))
        whole = n_members == variables.rows.offsets[k + 1] - variables.rows.offsets[k]
        stop = max(WHOLE_REDUCTION if whole else PART_REDUCTION, targets[k] / violation / 2)
        stride = _open(source, rows[:size])

        made, row_i, row_j, step = 0, 0, 0, 0.0
        centre_first = centre_second = F32(0)
        for _ in range(min(allowance[k], STEPS_A_VARIABLE * size)):
            pull = real(step / violation)
            i, high = _sweep(G, up, down, 0, split, matrix, row_i, row_j, pull, centre_first)
            worst, begin, end = high - (G[i] + up[i]), 0, split
            centre_first = high - worst / F32(2) if worst > 0 else F32(0)
            if split < size:
                t, high = _sweep(
                    G, up, down, split, size, matrix, row_i, row_j, pull, centre_second
                )
                other = high - (G[t] + up[t])
                centre_second = high - other / F32(2) if other > 0 else F32(0)
                if other > worst:
                    i, worst, begin, end = t, other, split, size
            if not worst > stop:
                break
            if made_at[i] < 0:
                made_at[i], made = made, made + size
                _make_row(source, rows, size, stride, i, matrix, made_at[i])
            j = _partner(G, down, own, begin, end, matrix, made_at[i], i, real(roundoff * scale))
            if down[j] or not G[j] > G[i]:
                break
            if made_at[j] < 0:
                made_at[j], made = made, made + size
                _make_row(source, rows, size, stride, j, matrix, made_at[j])

            row_i, row_j, rising, falling = made_at[i], made_at[j], members[i], members[j]
            same = np.float64(matrix[row_i + i]) + matrix[row_j + j]
            curvature = same - matrix[row_i + j] - matrix[row_j + i]
            room_i, room_j = upper[rising] - beta[rising], beta[falling] - lower[falling]
            step = (G[j] - G[i]) * violation / max(curvature, roundoff * abs(same))
            step = min(step, min(room_i, room_j))
            reach = step + SNAP * (step + abs(beta[rising]) + abs(beta[falling]))
            beta[rising] = upper[rising] if room_i <= reach else beta[rising] + step
            beta[falling] = lower[falling] if room_j <= reach else beta[falling] - step
            up[i], down[i] = np.inf if room_i <= reach else 0, 0
            up[j], down[j] = 0, np.inf if room_j <= reach else 0
            measures.steps[k] += 1

        _close(source, rows[:size])
        for t in range(size):
            v = members[t]
            if v != NOBODY and beta[v] != before[t]:
                movable = RISES * (beta[v] < upper[v]) | FALLS * (beta[v] > lower[v])
                status[v] = status[v] & SECOND_GROUP | movable
                moves.variables.items[n_moved], moves.changes[n_moved] = v, beta[v] - before[t]
                n_moved += 1
        moves.variables.offsets[k + 1] = n_moved


@inner
def _sweep(
    G: NDArray[F32],
    up: NDArray[F32],
    down: NDArray[F32],
    begin: int,
    end: int,
    matrix: NDArray[Any],
    row_i: int,
    row_j: int,
    pull: float,
    centre: F32,
) -> tuple[int, F32]:
    """Apply the last step to one group; return its best riser and its highest G that can fall."""
    rise = fall = I32(LOWEST_KEY)
    for t in range(Unsigned(begin), Unsigned(end)):
        change = pull * (matrix[Unsigned(row_i) + t] - matrix[Unsigned(row_j) + t])
        G[t] = value = F32(change) + (G[t] - centre)
        bits = F32(value + up[t]).view(I32)
        order = ~(bits ^ (bits >> 31 & ~LOWEST_KEY))
        rise = max(rise, I32(order & ~POSITION_BITS | np.int64(t)))
        bits = F32(value - down[t]).view(I32)
        fall = max(fall, I32(bits ^ (bits >> 31 & ~LOWEST_KEY)))
    return rise & POSITION_BITS, I32(fall ^ (fall >> 31 & ~LOWEST_KEY)).view(F32)


@inner
def _partner(
    G: NDArray[F32],
    down: NDArray[F32],
    own: NDArray[Any],
    begin: int,
    end: int,
    matrix: NDArray[Any],
    row_i: int,
    i: int,
    floor: Any,
) -> int:
    """The variable whose fall, as i rises, lowers the objective most: gain² / curvature."""
    best, lowest, own_i = I32(i), G[i], own[i]
    for t in range(Unsigned(begin), Unsigned(end)):
        gain, shared = G[t] - down[t] - lowest, matrix[Unsigned(row_i) + t]
        curvature = own_i + own[t] - shared - shared
        score = gain * abs(gain) * F32(floor / (curvature if curvature > floor else floor))
        best = max(best, I32(F32(score).view(I32) & ~POSITION_BITS | np.int64(t)))
    return best & POSITION_BITS


def _open(source: Source, rows: Indices) -> int:
    """Get ready to make the block's rows. This and the next two exist in compiled form only."""
    raise NotImplementedError


def _make_row(
    source: Source, rows: Indices, size: int, stride: int, i: int, out: NDArray[Any], at: int
) -> None:
    raise NotImplementedError


def _close(source: Source, rows: Indices) -> None:
    raise NotImplementedError


@overload(_open, jit_options=OPTIONS, strict=False)
def _choose_open(source: Any, rows: Any) -> Any:
    if isinstance(source, types.Array):
        return lambda source, rows: 0
    return lambda source, rows: pack(source, rows)


@overload(_close, jit_options=OPTIONS, strict=False)
def _choose_close(source: Any, rows: Any) -> Any:
    if isinstance(source, types.Array):
        return lambda source, rows: None
    return lambda source, rows: unpack(source, rows)


@overload(_make_row, jit_options=OPTIONS, strict=False)
def _choose_make_row(
    source: Any, rows: Any, size: Any, stride: Any, i: Any, out: Any, at: Any
) -> Any:
    return _copy_row if isinstance(source, types.Array) else _compute_row


def _copy_row(
    source: Any, rows: Indices, size: int, stride: int, i: int, out: NDArray[Any], at: int
) -> None:
    for t in range(size):
        out[Unsigned(at + t)] = source[Unsigned(rows[i]), Unsigned(rows[t])]


def _compute_row(
    source: Any, rows: Indices, size: int, stride: int, i: int, out: NDArray[Any], at: int
) -> None:
    lanes = width(out)
    for panel in range(size // lanes):
        store(out, at + panel * lanes, entries(source.rows, rows[i], source, panel * stride))
