"""One round of SMO on kept kernel rows: gather the variables in play, and move pairs."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import inlined, inner
from widemargin.engines.rows import GramRows, row_start
from widemargin.engines.status import SNAP
from widemargin.solvers.dual import EXACT

#: A round is padded to a multiple of this, so that its loops have no scalar remainder.
PADDED_TO = 8
#: A key is a float's bits with these lowest ones given over to a position, so that one integer
#: maximum, which vectorises, finds both.
POSITION_BITS = 0xFFFF
#: The rows of a round's room: the gradient; 0 where a variable can rise or fall, else infinite;
#: K(x, x); and β as the round began.
G, UP, DOWN, OWN, BEFORE = range(5)
#: The rows of its places: each member's variable, its row of the Gram matrix, and where its row of
#: the round's own matrix starts, or -1.
VARIABLE, ROW, MADE_AT = range(3)
Unsigned = np.uint64


class Variables(NamedTuple):
    rows: Indices
    #: Odd for the second group.
    cell: Indices
    p: Floats
    lower: Floats
    upper: Floats
    beta: Floats
    gradient: Floats


class Room(NamedTuple):
    """One thread's scratch space."""

    members: Floats
    places: Indices
    matrix: Floats
    #: For each group, the lowest gradient of a riser and the highest of a faller.
    extremes: Floats

    @classmethod
    def holding(cls, variables: int) -> "Room":
        size = (variables // PADDED_TO + 2) * PADDED_TO
        places = np.empty((3, size), np.int64)
        return cls(np.empty((5, size)), places, np.empty(size * size), np.empty((2, 2)))


@inner
def gather(
    diagonal: Floats,
    variables: Variables,
    span: Any,
    extremes: Floats,
    room: Floats,
    places: Indices,
) -> tuple[tuple[int, int], bool]:
    """Return where each group's members end, and whether all of them are free."""
    rows, cell, _, lower, upper, beta, gradient = variables
    size, split, is_settled = 0, 0, True
    for group in range(2):
        split = size
        for v in range(*span):
            rises, falls = beta[v] < upper[v], beta[v] > lower[v]
            is_in_play = (rises & (gradient[v] <= extremes[group, 1])) | (
                falls & (gradient[v] >= extremes[group, 0])
            )
            if is_in_play & (cell[v] & 1 == group):
                places[VARIABLE, size], places[ROW, size], places[MADE_AT, size] = v, rows[v], -1
                room[G, size], room[BEFORE, size] = gradient[v] - extremes[group, 0], beta[v]
                room[UP, size], room[DOWN, size] = 0 if rises else np.inf, 0 if falls else np.inf
                room[OWN, size] = diagonal[rows[v]]
                size, is_settled = size + 1, is_settled & rises & falls
        while size % PADDED_TO:
            places[VARIABLE, size], places[ROW, size] = span[0], 0
            room[G, size], room[OWN, size], room[UP, size], room[DOWN, size] = 0, 0, np.inf, np.inf
            size += 1
    return (split, size), is_settled


@inner
def move_pairs(
    gram: GramRows,
    variables: Variables,
    ends: tuple[int, int],
    enough: float,
    max_steps: int,
    room: Floats,
    places: Indices,
    matrix: Floats,
) -> int:
    """Make pair updates, the groups in turn, and return their number."""
    (split, size), beta, lower, upper = ends, variables.beta, variables.lower, variables.upper
    zero: Any = np.int64(0)  # Numba would compile the callees once more for a literal.
    steps = idle = made = row_i = row_j = begin = zero
    has_two, end = 0 < split < size, split or size
    step = 0.0
    for t in range(size):  # The first sweep reads this row, though for a step of zero.
        matrix[t] = 0
    while steps < max_steps and idle <= has_two:
        if has_two:
            _sweep(room, begin, end, matrix, row_i, row_j, step)
            begin, end = (zero, split) if begin else (split, size)
        i = _sweep(room, begin, end, matrix, row_i, row_j, step)
        idle, step = idle + 1, 0.0
        if room[UP, i]:
            continue
        made = _ensure_row(gram, places, size, i, matrix, made)
        j, worst = _partner(room, begin, end, i, matrix, places[MADE_AT, i])
        if not (worst > enough and room[G, j] - room[DOWN, j] > room[G, i]):
            continue
        made = _ensure_row(gram, places, size, j, matrix, made)

        rising, falling, row_i, row_j = (
            places[VARIABLE, i],
            places[VARIABLE, j],
            places[MADE_AT, i],
            places[MADE_AT, j],
        )
        same = room[OWN, i] + room[OWN, j]
        curvature = max(same - matrix[row_i + j] - matrix[row_j + i], EXACT * abs(same))
        room_i, room_j = upper[rising] - beta[rising], beta[falling] - lower[falling]
        step = min((room[G, j] - room[G, i]) / curvature, min(room_i, room_j))
        reach = step + SNAP * (step + abs(beta[rising]) + abs(beta[falling]))
        beta[rising] = upper[rising] if room_i <= reach else beta[rising] + step
        beta[falling] = lower[falling] if room_j <= reach else beta[falling] - step
        room[UP, i], room[DOWN, i] = np.inf if room_i <= reach else 0, 0
        room[UP, j], room[DOWN, j] = 0, np.inf if room_j <= reach else 0
        steps, idle = steps + 1, 0
    return steps


@inlined
def _ensure_row(
    gram: GramRows, places: Indices, size: int, i: int, matrix: Floats, made: int
) -> int:
    """Gather member i's kernel row, unless it is there. `made` counts entries."""
    if places[MADE_AT, i] >= 0:
        return made
    places[MADE_AT, i], row = made, row_start(gram, Unsigned(places[ROW, i]))
    for t in range(Unsigned(size)):
        matrix[Unsigned(made) + t] = gram.values[row + Unsigned(places[ROW, t])]
    return made + size


@inlined
def _key(value: float, position: Any) -> Any:
    """An integer that orders as the value does."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ np.int64(Unsigned(bits >> 63) >> Unsigned(1))) & ~POSITION_BITS | np.int64(
        position
    )


@inlined
def _sweep(
    room: Floats, begin: int, end: int, matrix: Floats, row_i: int, row_j: int, step: float
) -> int:
    """Apply the last step to one group, and return its riser with the lowest gradient."""
    best = _key(-np.inf, begin)
    for t in range(Unsigned(begin), Unsigned(end)):
        change = matrix[Unsigned(row_i) + t] - matrix[Unsigned(row_j) + t]
        room[G, t] = value = room[G, t] + step * change
        best = max(best, _key(-value - room[UP, t], t))
    return best & POSITION_BITS


@inlined
def _partner(room: Floats, begin: int, end: int, i: int, matrix: Floats, row: int) -> Any:
    """The member whose fall gains most as i rises (gain² / curvature), and the violation."""
    best, worst, lowest, own = np.int64(i), np.int64(0), room[G, i], room[OWN, i]
    floor = EXACT * abs(own) + 1e-300
    for t in range(Unsigned(begin), Unsigned(end)):
        gain = room[G, t] - room[DOWN, t] - lowest
        curvature = own + room[OWN, t] - 2 * matrix[Unsigned(row) + t]
        score = gain * abs(gain) / (curvature if curvature > floor else floor)
        best = max(best, np.float64(score).view(np.int64) & ~POSITION_BITS | np.int64(t))
        worst = max(worst, np.float64(gain).view(np.int64))
    return best & POSITION_BITS, np.int64(worst).view(np.float64)
