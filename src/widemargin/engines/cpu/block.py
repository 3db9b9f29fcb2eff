"""One block of variables, copied out of its problem to be solved."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices
from widemargin.compiling import Unsigned, inlined, inner
from widemargin.engines.cpu.batch import BARRIER, Moves, Variables
from widemargin.engines.cpu.lanes import aligned
from widemargin.engines.status import FALLS, NOBODY, RISES, SECOND_GROUP

F32, I32 = np.float32, np.int32
#: A key is a float's bits with these lowest ones given over to a position, so that one integer
#: maximum, which vectorises, finds both. It limits a block to 16,384 variables.
POSITION_BITS = 16383


class Block(NamedTuple):
    rows: Indices
    beta: Floats
    lower: Floats
    upper: Floats
    #: The gradient, centred and divided by the starting violation. float32 is ample for the few
    #: digits that one block gains.
    G: NDArray[np.float32]
    #: 0 where a variable can go that way, else infinite.
    up: NDArray[np.float32]
    down: NDArray[np.float32]
    #: K(x, x), as a share of the block's largest.
    own: NDArray[Any]
    #: The rows of kernel values that have been made, and where each variable's starts, or -1.
    matrix: NDArray[Any]
    made_at: Indices

    @classmethod
    def with_room(cls, size: int, matrix: NDArray[Any]) -> "Block":
        """`size` is a whole number of lanes."""
        wide = aligned(np.float64, 8, size)  # One allocation: each shows in a small fit's time.
        narrow, whole = wide[:2].view(F32).reshape(4, size), wide[2:4].view(np.int64)
        own = wide[4].view(matrix.dtype)[:size]
        values = wide[5], wide[6], wide[7], narrow[0], narrow[1], narrow[2]
        return cls(whole[0], *values, own, matrix, whole[1])


@inner
def gather(
    variables: Any, members: Indices, diagonal: Floats, stand_in: int, block: Block
) -> float:
    """Copy the members in, all but their gradient. Return the largest K(x, x) among them.

    The loops have no branch on what they load, so their cache misses overlap.
    """
    scale = 1e-30
    for t in range(len(members)):
        v = Unsigned(max(members[t], stand_in))
        block.rows[t], block.beta[t] = variables.rows.items[v], variables.beta[v]
        block.lower[t], block.upper[t] = variables.lower[v], variables.upper[v]
    for t in range(len(members)):
        scale = max(scale, abs(diagonal[Unsigned(block.rows[t])]))
    for t in range(len(members)):
        if members[t] == NOBODY:
            block.lower[t] = block.upper[t] = block.beta[t]
        block.own[t] = diagonal[Unsigned(block.rows[t])] / scale
        set_freedom(block, t)
    return scale


@inlined
def set_freedom(block: Block, t: int) -> None:
    block.up[t] = BARRIER[np.uint8(block.beta[t] >= block.upper[t])]
    block.down[t] = BARRIER[np.uint8(block.beta[t] <= block.lower[t])]


@inner
def scatter(block: Block, members: Indices, variables: Variables, moves: Moves, count: int) -> int:
    """Copy β back, add those that moved to the `count` on the list, and return the new count."""
    beta, status = variables.beta, variables.status
    for t in range(len(members)):
        v = members[t]
        if v != NOBODY and block.beta[t] != beta[v]:
            movable = RISES * (not block.up[t]) | FALLS * (not block.down[t])
            moves.variables.items[count], moves.changes[count] = v, block.beta[t] - beta[v]
            beta[v], status[v], count = block.beta[t], status[v] & SECOND_GROUP | movable, count + 1
    return count
