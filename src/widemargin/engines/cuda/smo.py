"""The Triton kernel that solves every problem's block by SMO, one program a problem.

A step's time is all latency, so each choice is one integer maximum over keys that hold a float's
bits and a position, and the block's gradient stays in registers, in float32.
"""

import triton
import triton.language as tl

from widemargin.engines import status
from widemargin.engines.cuda.selection import (
    FALLS,
    FREE,
    HIGH,
    INFINITY,
    LOW,
    N_MEASURES,
    NOBODY,
    RISES,
    SECOND_GROUP,
    STEPS,
    TAKEN,
    VIOLATION,
)

SNAP, FAR = tl.constexpr(status.SNAP), tl.constexpr(status.FAR)
STEPS_A_VARIABLE = tl.constexpr(status.STEPS_A_VARIABLE)
#: A block is solved to this share of its violation.
REDUCTION = tl.constexpr(0.3)
#: Added to a gradient, it puts a variable out of the running.
BARRED = tl.constexpr(1e30)


@triton.jit
def _best(scores: tl.tensor, t: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The largest score, rounded down to between three and four digits, and its position."""
    bits = scores.to(tl.int32, bitcast=True)
    key = tl.max((bits ^ (bits >> 31 & 0x7FFFFFFF)) & -t.shape[0] | t)
    rounded = key & -t.shape[0]
    return (rounded ^ (rounded >> 31 & 0x7FFFFFFF)).to(tl.float32, bitcast=True), key - rounded


@triton.jit
def _middle(measures: tl.tensor, group: tl.constexpr) -> tl.tensor:
    low, high = tl.load(measures + LOW + group), tl.load(measures + HIGH + group)
    return (tl.where(low < INFINITY, low, 0) + tl.where(high > -INFINITY, high, 0)) / 2


@triton.jit
def _descend(
    K: tl.tensor,
    local: tl.tensor,
    G: tl.tensor,
    state: tl.tensor,
    violation: tl.tensor,
    stop: tl.tensor,
    allowed: tl.tensor,
    GROUPS: tl.constexpr,
    ROUNDOFF: tl.constexpr,
) -> tl.tensor:
    """Take pair steps, and count them. `local` holds the block's β, lower and upper, in turn."""
    SIZE: tl.constexpr = G.shape[0]
    t = tl.arange(0, SIZE)
    own = tl.load(K + t * (SIZE + 1))
    inverse_scale = 1 / tl.maximum(tl.max(tl.abs(own)), 1e-30)
    up = tl.where(state & RISES != 0, 0.0, BARRED)
    down = tl.where(state & FALLS != 0, 0.0, BARRED)
    turn = tl.zeros((), tl.int32)
    steps, idle, inverse_violation = 0, 0, 1 / violation
    while (idle < GROUPS) & (steps < allowed):
        waiting = tl.where(state & SECOND_GROUP == turn, 0.0, BARRED) if GROUPS == 2 else 0.0
        turn ^= SECOND_GROUP  # The groups take turns.
        depth, i = _best(-(G + up + waiting), t)
        row_i, own_i = tl.load(K + i * SIZE + t), tl.load(K + i * (SIZE + 1))
        beta_i, upper_i = tl.load(local + i), tl.load(local + 2 * SIZE + i)
        gain = tl.maximum(G - down - waiting + depth, 0.0)
        worst = tl.max(gain.to(tl.int32, bitcast=True)).to(tl.float32, bitcast=True)
        idle += 1
        if worst > stop:
            curvature = tl.maximum((own_i + own - 2 * row_i) * inverse_scale, ROUNDOFF)
            score, j = _best(tl.fdiv(gain * gain, curvature.to(tl.float32)), t)
            row_j, own_j = tl.load(K + j * SIZE + t), tl.load(K + j * (SIZE + 1))
            beta_j, lower_j = tl.load(local + j), tl.load(local + SIZE + j)
            same = own_i.to(tl.float64) + own_j
            shared = tl.load(K + i * SIZE + j)
            bend = same - shared - tl.load(K + j * SIZE + i)
            bend = tl.maximum(bend, ROUNDOFF * tl.abs(same) + 1e-200)
            room_i, room_j = upper_i - beta_i, beta_j - lower_j
            # The score gives j's gain well enough: G follows whatever step is taken.
            gain_j = tl.sqrt(
                score
                * tl.maximum((own_i + own_j - 2 * shared) * inverse_scale, ROUNDOFF).to(tl.float32)
            )
            step = tl.minimum(gain_j * violation / bend, tl.minimum(room_i, room_j))
            reach = step + SNAP * (step + tl.abs(beta_i) + tl.abs(beta_j))
            tl.debug_barrier()  # Every thread has read β before one writes it.
            tl.store(local + i, tl.where(room_i <= reach, upper_i, beta_i + step))
            tl.store(local + j, tl.where(room_j <= reach, lower_j, beta_j - step))
            tl.debug_barrier()
            G += ((step * inverse_violation).to(own.dtype) * (row_i - row_j)).to(tl.float32)
            up = tl.where(t == i, tl.where(room_i <= reach, BARRED, 0.0), tl.where(t == j, 0.0, up))
            down = tl.where(
                t == j, tl.where(room_j <= reach, BARRED, 0.0), tl.where(t == i, 0.0, down)
            )
            steps += 1
            idle = 0
    return steps


@triton.jit(do_not_specialize=["length"])
def solve_blocks(
    matrices: tl.tensor,
    block_rows: tl.tensor,
    members: tl.tensor,
    n_kept: tl.tensor,
    beta: tl.tensor,
    lower: tl.tensor,
    upper: tl.tensor,
    gradient: tl.tensor,
    flags: tl.tensor,
    length: int,
    measures: tl.tensor,
    targets: tl.tensor,
    is_open: tl.tensor,
    max_steps: tl.int64,
    scratch: tl.tensor,
    movers: tl.tensor,
    changes: tl.tensor,
    counts: tl.tensor,
    SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
    ROUNDOFF: tl.constexpr,
) -> None:
    """Improve β, list what moved, and begin the next block with this one's free variables."""
    problem, t = tl.program_id(0).to(tl.int64), tl.arange(0, SIZE)
    block, mine, local = (
        problem * SIZE,
        measures + problem * N_MEASURES,
        scratch + problem * 3 * SIZE,
    )
    if tl.load(is_open + problem) == 0:
        tl.store(counts + problem, 0)
        tl.store(changes + block + t, 0)
    else:
        v = tl.load(members + block + t)
        at, is_member = problem * length + tl.maximum(v, 0), v != NOBODY
        state, before = tl.load(flags + at, is_member, 0).to(tl.int32), tl.load(beta + at)
        tl.store(local + t, before)
        tl.store(local + SIZE + t, tl.load(lower + at))
        tl.store(local + 2 * SIZE + t, tl.load(upper + at))
        violation, steps = tl.load(mine + VIOLATION), tl.load(mine + STEPS)
        centre = tl.where(state & SECOND_GROUP == 0, _middle(mine, 0), _middle(mine, 1))
        G = tl.minimum(tl.maximum((tl.load(gradient + at) - centre) / violation, -FAR), FAR)
        stop = tl.maximum(tl.load(targets + problem) / violation / 2, REDUCTION).to(tl.float32)
        allowed = tl.minimum(max_steps - steps.to(tl.int64), STEPS_A_VARIABLE * SIZE).to(tl.int32)
        K = matrices + block * SIZE
        tl.debug_barrier()
        steps += _descend(
            K, local, G.to(tl.float32), state, violation, stop, allowed, GROUPS, ROUNDOFF
        )

        after = tl.load(local + t)
        rises, falls = after < tl.load(local + 2 * SIZE + t), after > tl.load(local + SIZE + t)
        is_free, has_moved = is_member & rises & falls, is_member & (after != before)
        n_free, n_moved = tl.sum(is_free.to(tl.int32)), tl.sum(has_moved.to(tl.int32))
        were_free = tl.sum((state & (RISES | FALLS) == (RISES | FALLS)).to(tl.int32))
        free = tl.load(mine + FREE) + n_free - were_free
        # Where there is no room for all, the newest stay, and they come last.
        place = tl.cumsum(is_free.to(tl.int32), 0) - 1 - tl.maximum(n_free - SIZE // 2, 0)
        stays = is_free & (place >= 0)
        state = state & SECOND_GROUP | rises * RISES | falls * FALLS | stays * TAKEN
        tl.debug_barrier()
        tl.store(members + block + t, NOBODY, t >= tl.minimum(n_free, SIZE // 2))
        tl.store(members + block + place, v, stays)
        tl.store(n_kept + problem, tl.minimum(n_free, SIZE // 2))
        tl.store(beta + at, after, has_moved)
        tl.store(flags + at, state, is_member)
        place = block + tl.cumsum(has_moved.to(tl.int32), 0) - 1
        tl.store(movers + place, tl.load(block_rows + block + t), has_moved)
        tl.store(changes + place, after - before, has_moved)
        tl.store(changes + block + t, 0, t >= n_moved)
        tl.store(counts + problem, n_moved)
        tl.store(mine + STEPS, steps)
        tl.store(mine + FREE, free)
