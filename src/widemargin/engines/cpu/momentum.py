"""Leaps along the valley that SMO zigzags down.

After a spell of pair updates, β leaps to the lowest point of the plane spanned by that spell's net
move and the last leap. K times each of the two is known from the change that it made to the
gradient, so a leap costs a few passes over the block, and no kernel values.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats
from widemargin.compiling import Unsigned, inlined, inner
from widemargin.engines.cpu.block import F32, I32, POSITION_BITS, Block

#: A leap that meets a bound starts again from there, up to this many times.
MOST_WALLS = 16
#: Curvatures are raised by this share, so that directions which are nearly one give no wild leap.
RIDGE = 1e-6
#: Rounding grows from leap to leap. One whose sum is this share of its size from zero is dropped.
WORN = 1e-14


class Momentum(NamedTuple):
    """The two directions, and the change in the block's G along each."""

    spell: Floats
    leap: Floats
    #: Until a spell ends, this is minus G as it began.
    spell_effect: NDArray[np.float32]
    leap_effect: NDArray[np.float32]

    @classmethod
    def with_room(cls, size: int) -> "Momentum":
        return cls(np.empty(size), np.empty(size), np.empty(size, F32), np.empty(size, F32))


@inner
def next_spell(block: Block, momentum: Momentum, size: int, a: float, c: float) -> None:
    """Keep a × spell + c × leap as the last leap. With a = 0, start afresh."""
    spell, leap, spell_effect, leap_effect = momentum
    for t in range(Unsigned(size)):
        leap[t] = a * spell[t] + c * leap[t] if a else 0.0
        leap_effect[t] = F32(a) * spell_effect[t] + F32(c) * leap_effect[t] if a else F32(0)
        spell[t], spell_effect[t] = 0, -block.G[t]


@inner
def take_leap(
    block: Block, momentum: Momentum, split: int, size: int, violation: float, scale: float
) -> tuple[float, float]:
    """Return how much of the spell and of the last leap this one was to be."""
    spell, leap, spell_effect, leap_effect = momentum
    beta, lower, upper, G = block.beta, block.lower, block.upper, block.G
    for t in range(Unsigned(size)):
        spell_effect[t] += G[t]
    a = c = 0.0
    first, last = 0, size
    for _ in range(MOST_WALLS):
        for v in range(first, last):
            if (block.up[v] + block.down[v] > 0) & ((spell[v] != 0) | (leap[v] != 0)):
                group = (0, split) if v < split else (split, size)
                if not _hand_over(block, momentum, v, group[0], group[1], size, violation, scale):
                    return 0.0, 0.0
        a, c = _lowest_point(momentum, G, size)

        nearest = np.float64(1).view(np.int64) | POSITION_BITS
        for t in range(Unsigned(size)):
            move = a * spell[t] + c * leap[t]
            room = abs(((upper[t] if move > 0 else lower[t]) - beta[t]) / move)
            nearest = min(nearest, np.float64(room).view(np.int64) & ~POSITION_BITS | np.int64(t))
        wall, share, bound = int(nearest & POSITION_BITS), 1.0, 0.0
        if wall < size:
            move = a * spell[wall] + c * leap[wall]
            bound = upper[wall] if move > 0 else lower[wall]
            share = (bound - beta[wall]) / move
        for t in range(Unsigned(size)):
            moved = beta[t] + share * (a * spell[t] + c * leap[t])
            moved = moved if moved < upper[t] else upper[t]
            beta[t] = moved = bound if t == wall else moved if moved > lower[t] else lower[t]
            G[t] += F32(share * a) * spell_effect[t] + F32(share * c) * leap_effect[t]
            block.up[t] = F32(0) if moved < upper[t] else F32(np.inf)
            block.down[t] = F32(0) if moved > lower[t] else F32(np.inf)
        if wall >= size:
            break
        first, last = wall, wall + 1
    return a, c


@inlined
def _lowest_point(momentum: Momentum, G: NDArray[np.float32], size: int) -> tuple[float, float]:
    spell, leap, spell_effect, leap_effect = momentum
    along = across = beyond = spell_slope = leap_slope = drift = length = 0.0
    for t in range(Unsigned(size)):
        along += spell[t] * spell_effect[t]
        across += leap[t] * spell_effect[t]
        beyond += leap[t] * leap_effect[t]
        spell_slope += spell[t] * G[t]
        leap_slope += leap[t] * G[t]
        drift, length = drift + leap[t], length + abs(leap[t])
    along, beyond = along * (1 + RIDGE), beyond * (1 + RIDGE)
    if not along > 0:
        return 0.0, 0.0
    # Make the leap conjugate to the spell, and search along each.
    overlap = across / along
    rest = beyond - overlap * across
    c = (
        (overlap * spell_slope - leap_slope) / rest
        if rest > 0 and abs(drift) < WORN * length
        else 0.0
    )
    return -spell_slope / along - c * overlap, c


@inlined
def _hand_over(
    block: Block,
    momentum: Momentum,
    v: int,
    begin: int,
    end: int,
    size: int,
    violation: float,
    scale: float,
) -> Any:
    """Give the part that v, now at a bound, has in both directions to the nearest free variable.

    That keeps their sums at zero, and changes their effect least. Return whether there is one.
    """
    spell, leap, spell_effect, leap_effect = momentum
    matrix, row, best = block.matrix, Unsigned(block.made_at[v]), I32(v)
    for t in range(Unsigned(begin), Unsigned(end)):
        nearness = F32(4) + F32(2 / scale) * F32(matrix[row + t]) - F32(block.own[t])
        nearness = nearness - block.up[t] - block.down[t] if block.made_at[t] >= 0 else F32(0)
        best = max(best, I32(F32(nearness).view(I32) & ~POSITION_BITS | I32(t)))
    heir = best & POSITION_BITS
    if best <= POSITION_BITS:
        return False
    other = Unsigned(block.made_at[heir])
    of_spell, of_leap = (
        matrix.dtype.type(spell[v] / violation),
        matrix.dtype.type(leap[v] / violation),
    )
    for t in range(Unsigned(size)):
        difference = matrix[other + t] - matrix[row + t]
        spell_effect[t] += F32(of_spell * difference)
        leap_effect[t] += F32(of_leap * difference)
    spell[heir], leap[heir] = spell[heir] + spell[v], leap[heir] + leap[v]
    spell[v] = leap[v] = 0
    return True
