"""Measure the KKT violation and choose the next block, in O(n) and with no sort.

A block holds the last one's free variables, so that it does not zigzag, and the worst pair. For
the rest, the variables are dealt round into lanes, and each lane offers a riser and a faller.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Mask
from widemargin.compiling import ZERO, compiled_lean, inlined, inner
from widemargin.engines.cpu.batch import BARRIER, Blocks, Variables, centre_of
from widemargin.engines.cpu.lanes import MOST_LANES
from widemargin.engines.cpu.tactics import Tactics
from widemargin.engines.interface import Measures
from widemargin.engines.status import (
    CLEAR_VIOLATION,
    FALLS,
    FREE,
    NOBODY,
    RISES,
    SCATTER,
    SECOND_GROUP,
    TAKEN,
)

#: A block is this share of its problem, up to this size; or this many times its free variables.
USUAL_SHARE, USUAL_SIZE, ROOM_FOR_FREE = 1 / 24, 1024, 2.5
#: A key is a violation's bits with these lowest ones given over to the number of its deal.
DEAL_BITS = (1 << 24) - 1
NO_OFFER = -(1 << 63)


@compiled_lean
def select_blocks(
    variables: Variables,
    blocks: Blocks,
    measures: Measures,
    targets: Floats,
    n_groups: int,
    tactics: Tactics,
) -> None:
    gradient, status, offsets = variables.gradient, variables.status, variables.rows.offsets
    previous, offers = blocks.scratch[0], blocks.scratch[1]
    for k in range(len(targets)):
        if measures.violation[k] <= targets[k]:
            continue
        first, last, members = offsets[k], offsets[k + 1], blocks.members[k]
        n_previous = n_free = 0
        for position in range(blocks.ends[k, 1] - 1, -1, -1):  # The newest come first.
            previous[n_previous] = v = members[position]
            n_previous += v != NOBODY and status[v] & FREE == FREE
        for v in range(np.uint64(first), np.uint64(last)):
            n_free += status[v] & FREE == FREE
        usual = max(min(USUAL_SHARE * (last - first), USUAL_SIZE), tactics.smallest_block)
        capacity = min(int(max(usual, ROOM_FOR_FREE * n_previous)), tactics.largest_block)
        size, violation = ZERO, 0.0
        for group in range(n_groups):
            begin, flag, room = size, group * SECOND_GROUP, capacity // n_groups
            low, high, lowest, highest = _extremes(gradient, status, first, last, flag)
            if last - first <= capacity:
                for v in range(first, last):
                    members[size] = v
                    size += status[v] & SECOND_GROUP == flag
            else:
                level = 0.0
                for position in range(n_previous):
                    v = previous[position]
                    if status[v] & SECOND_GROUP == flag and size - begin < room // 2:
                        size, level = _take(v, status, members, size), level + gradient[v]
                level = level / (size - begin) if size > begin else centre_of(low, high)
                size = _take(lowest, status, members, _take(highest, status, members, size))
                lanes = (room - (size - begin)) // 2
                cap = (high - low) * (1 if n_free > tactics.greedy_above else CLEAR_VIOLATION / 2)
                _deal(
                    gradient,
                    status,
                    first,
                    last,
                    flag,
                    level,
                    cap,
                    measures.steps[k],
                    offers,
                    lanes,
                )
                for position in range(2 * lanes):
                    v = offers[position]
                    sign, far = (1, high) if position < lanes else (-1, low)
                    if sign * (gradient[v] - level) < sign * tactics.reach * (far - level):
                        size = _take(v, status, members, size)
            for position in range(begin, size):
                status[members[position]] &= TAKEN - 1
            while size % MOST_LANES:
                members[size] = NOBODY
                size += 1
            blocks.ends[k, group] = blocks.ends[k, 1] = size
            measures.low[k, group], measures.high[k, group] = low, high
            violation = max(violation, high - low)
        measures.violation[k], measures.free[k] = violation, n_free


@inner
def _take(v: int, status: NDArray[np.uint8], members: Indices, size: int) -> int:
    is_new = v != NOBODY and not status[v] & TAKEN
    if is_new:
        members[size] = v
        status[v] |= TAKEN
    return size + is_new


@inner
def _extremes(
    gradient: Floats, status: NDArray[np.uint8], first: int, last: int, flag: int
) -> tuple[float, float, Any, Any]:
    """A group's lowest gradient that can rise and highest that can fall, and whose they are."""
    low, high, lowest, highest = np.inf, -np.inf, np.int64(NOBODY), np.int64(NOBODY)
    for v in range(np.uint64(first), np.uint64(last)):
        if gradient[v] + BARRIER[np.uint8(status[v] & ~FALLS != flag | RISES)] < low:
            low, lowest = gradient[v], np.int64(v)
        if gradient[v] - BARRIER[np.uint8(status[v] & ~RISES != flag | FALLS)] > high:
            high, highest = gradient[v], np.int64(v)
    return low, high, lowest, highest


@inner
def _deal(
    gradient: Floats,
    status: NDArray[np.uint8],
    first: int,
    last: int,
    flag: int,
    level: float,
    cap: float,
    seed: int,
    offers: Indices,
    lanes: int,
) -> None:
    """Put each lane's best riser in offers[lane] and its best faller in offers[lanes + lane].

    Violations count up to `cap`, and ties go by a shuffle of the deals that differs in each lane.
    """
    for position in range(2 * lanes):
        offers[position] = NO_OFFER
    for deal in range((last - first + lanes - 1) // lanes):
        start = first + deal * lanes
        for lane in range(min(lanes, last - start)):
            v, up, down = np.uint64(start + lane), np.uint64(lane), np.uint64(lanes + lane)
            tag, excess = deal ^ _shuffle(lane + seed), gradient[v] - level
            rises, falls = status[v] & ~FALLS == flag | RISES, status[v] & ~RISES == flag | FALLS
            offers[up] = max(offers[up], _key(min(-excess, cap)) | tag if rises else NO_OFFER)
            offers[down] = max(offers[down], _key(min(excess, cap)) | tag if falls else NO_OFFER)
    for position in range(2 * lanes):
        key, lane = offers[position], position - lanes * (position >= lanes)
        deal = key & DEAL_BITS ^ _shuffle(lane + seed)
        offers[position] = NOBODY if key == NO_OFFER else first + deal * lanes + lane


@inlined
def _key(value: float) -> np.int64:
    """An integer that orders as the float does, because the maximum of integers vectorises."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ (bits >> 63 & ~NO_OFFER)) & ~DEAL_BITS


@inlined
def _shuffle(number: int) -> int:
    return number * SCATTER >> 13 & DEAL_BITS


def in_play(variables: Variables, measures: Measures) -> Mask:
    """Which variables are free, or could be one of a violating pair."""
    status, gradient, offsets = variables.status, variables.gradient, variables.rows.offsets
    live = np.empty(len(status), bool)
    _mark_in_play(gradient, status, offsets, measures.low, measures.high, live)
    return live


@compiled_lean
def _mark_in_play(
    gradient: Floats,
    status: NDArray[np.uint8],
    offsets: Indices,
    low: Floats,
    high: Floats,
    live: Mask,
) -> None:
    for k in range(len(offsets) - 1):
        for v in range(np.uint64(offsets[k]), np.uint64(offsets[k + 1])):
            group = np.uint64(status[v] // SECOND_GROUP)
            could_rise = (status[v] & RISES > 0) & (gradient[v] <= high[k, group])
            could_fall = (status[v] & FALLS > 0) & (gradient[v] >= low[k, group])
            live[v] = could_rise | could_fall | (status[v] & FREE == FREE)
