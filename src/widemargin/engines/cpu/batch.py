"""A batch's arrays, as the compiled steps work on them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.compiling import inlined
from widemargin.engines.cpu.lanes import MOST_LANES
from widemargin.engines.status import FALLS, NOBODY, RISES, SECOND_GROUP
from widemargin.problem import Batch

#: Added to a gradient, the second puts it out of the running with no branch to mispredict.
BARRIER = np.array([0, np.inf])


class Variables(NamedTuple):
    rows: Ragged
    lower: Floats
    upper: Floats
    beta: Floats
    gradient: Floats
    status: NDArray[np.uint8]

    @classmethod
    def of(cls, batch: Batch, gradient: Floats) -> "Variables":
        """A batch's variables at its start, whose gradient is given."""
        status = (batch.cell.astype(np.uint8) & 1) * np.uint8(SECOND_GROUP)
        status |= movability(batch.start, batch.lower, batch.upper)
        beta = batch.start.copy()
        return cls(batch.rows, batch.lower, batch.upper, beta, gradient.copy(), status)


class Blocks(NamedTuple):
    #: Problem k's block is members[k, : ends[k, 1]], and its second group starts at ends[k, 0].
    members: Indices
    ends: Indices
    #: Two rows of room for choosing one block.
    scratch: Indices

    @classmethod
    def empty(cls, n_problems: int, largest: int, n_groups: int) -> "Blocks":
        """Room for blocks of up to `largest` variables, with each group padded to whole lanes."""
        room = (largest // MOST_LANES + 1 + n_groups) * MOST_LANES
        members, ends = np.full((n_problems, room), NOBODY), np.zeros((n_problems, 2), np.int64)
        return cls(members, ends, np.empty((2, room), np.int64))


class Moves(NamedTuple):
    """Room for the variables that moved in a round, problem by problem, and by how much."""

    variables: Ragged
    changes: Floats

    @classmethod
    def with_room(cls, n_problems: int, size: int) -> "Moves":
        moved = Ragged(np.empty(n_problems * size, np.int64), np.zeros(n_problems + 1, np.int64))
        return cls(moved, np.empty(n_problems * size))


@inlined
def centre_of(low: float, high: float) -> float:
    """The middle of a group's extremes, either of which may be missing."""
    if low == np.inf:
        return high if high > -np.inf else 0.0
    return (low + high) / 2 if high > -np.inf else low


def movability(beta: Floats, lower: Floats, upper: Floats) -> NDArray[np.uint8]:
    return (beta < upper) * np.uint8(RISES) | (beta > lower) * np.uint8(FALLS)
