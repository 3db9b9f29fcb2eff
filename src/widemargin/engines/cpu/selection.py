"""Measure the KKT violation and choose the next block, in one pass and with no sort.

The variables are dealt round into lanes. Each lane offers its lowest gradient that can rise and its
highest that can fall, so the worst pair of all is among the offers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Mask, Ragged
from widemargin.compiling import compiled, inlined, inner
from widemargin.engines.cpu.lanes import MOST_LANES
from widemargin.engines.interface import Measures

#: The bits of a variable's status.
RISES, FALLS, SECOND_GROUP, TAKEN = 1, 2, 4, 8
FREE = RISES | FALLS
#: Fills a group's part of a block up to whole lanes.
NOBODY = -1
#: A block is a sixteenth of its problem within these sizes, and more if it needs room for the free
#: variables: one that cannot hold them zigzags.
USUAL_SIZES = 256, 1024
#: A key is a gradient's bits with these lowest ones given over to the number of its deal.
DEAL_BITS = (1 << 24) - 1
NO_OFFER = -(1 << 63)


class Variables(NamedTuple):
    rows: Ragged
    lower: Floats
    upper: Floats
    beta: Floats
    gradient: Floats
    status: NDArray[np.uint8]


class Blocks(NamedTuple):
    #: Problem k's block is members[k, : ends[k, 1]], and its second group starts at ends[k, 0].
    members: Indices
    ends: Indices


@inlined
def centre_of(low: float, high: float) -> float:
    if low == np.inf:
        return high if high > -np.inf else 0.0
    return (low + high) / 2 if high > -np.inf else low


@compiled
def select_blocks(
    variables: Variables,
    blocks: Blocks,
    measures: Measures,
    targets: Floats,
    n_groups: int,
    largest: int,
) -> None:
    gradient, status = variables.gradient, variables.status
    offers = np.empty(largest, np.int64)
    previous = np.empty(blocks.members.shape[1], np.int64)
    for k in range(len(targets)):
        if measures.violation[k] <= targets[k]:
            continue
        first, last = variables.rows.offsets[k], variables.rows.offsets[k + 1]
        members, n_previous = blocks.members[k], 0
        for position in range(blocks.ends[k, 1] - 1, -1, -1):  # The newest come first.
            if members[position] != NOBODY and status[members[position]] & FREE == FREE:
                previous[n_previous] = members[position]
                n_previous += 1
        usual = min(max((last - first) // 16, USUAL_SIZES[0]), USUAL_SIZES[1])
        share = min(max(usual, 3 * n_previous), largest) // n_groups
        size, violation = 0, 0.0
        for group in range(n_groups):
            begin, in_group = size, group * SECOND_GROUP
            low, high = np.inf, -np.inf
            if last - first <= share * n_groups:
                for v in range(first, last):
                    members[size] = v
                    size += status[v] & SECOND_GROUP == in_group
                n_offers = 0
            else:
                for position in range(n_previous):
                    v = previous[position]
                    if status[v] & SECOND_GROUP == in_group and size - begin < share // 2:
                        members[size] = v
                        status[v] |= TAKEN
                        size += 1
                n_offers = (share - (size - begin)) // 2 * 2
                centre = centre_of(measures.low[k, group], measures.high[k, group])
                _deal(gradient, status, first, last, in_group, centre, offers, n_offers // 2)
            for position in range(size - begin + n_offers):
                v = (
                    offers[position]
                    if position < n_offers
                    else members[begin + position - n_offers]
                )
                if v != NOBODY:
                    low = min(low, gradient[v] if status[v] & RISES else np.inf)
                    high = max(high, gradient[v] if status[v] & FALLS else -np.inf)
            for position in range(n_offers):
                v = offers[position]
                if v == NOBODY or status[v] & TAKEN:
                    continue
                if gradient[v] < high if position < n_offers // 2 else gradient[v] > low:
                    members[size] = v
                    status[v] |= TAKEN
                    size += 1
            for position in range(begin, size):
                status[members[position]] &= TAKEN - 1
            while size % MOST_LANES:
                members[size] = NOBODY
                size += 1
            blocks.ends[k, group] = blocks.ends[k, 1] = size
            measures.low[k, group], measures.high[k, group] = low, high
            violation = max(violation, high - low)
        free = 0
        for v in range(np.uint64(first), np.uint64(last)):
            free += status[v] & FREE == FREE
        measures.violation[k], measures.free[k] = violation, free


@inner
def _deal(
    gradient: Floats,
    status: NDArray[np.uint8],
    first: int,
    last: int,
    in_group: int,
    centre: float,
    offers: Indices,
    lanes: int,
) -> None:
    """Put each lane's best riser in offers[lane] and its best faller in offers[lanes + lane]."""
    for position in range(2 * lanes):
        offers[position] = NO_OFFER
    for deal in range((last - first + lanes - 1) // lanes):
        start = first + deal * lanes
        for lane in range(min(lanes, last - start)):
            v, up, down = np.uint64(start + lane), np.uint64(lane), np.uint64(lanes + lane)
            # Integers that order as the floats do, because their maximum vectorises.
            bits = np.float64(gradient[v] - centre).view(np.int64)
            order = bits ^ (bits >> 63 & ~NO_OFFER)
            rises = status[v] & ~FALLS == in_group | RISES
            falls = status[v] & ~RISES == in_group | FALLS
            offers[up] = max(offers[up], ~order & ~DEAL_BITS | deal if rises else NO_OFFER)
            offers[down] = max(offers[down], order & ~DEAL_BITS | deal if falls else NO_OFFER)
    for position in range(2 * lanes):
        key, lane = offers[position], position - lanes * (position >= lanes)
        offers[position] = NOBODY if key == NO_OFFER else first + (key & DEAL_BITS) * lanes + lane


def in_play(variables: Variables, measures: Measures) -> Mask:
    """Which variables are free, or could be one of a violating pair."""
    status, gradient, offsets = variables.status, variables.gradient, variables.rows.offsets
    live = np.empty(len(status), bool)
    _mark_in_play(gradient, status, offsets, measures.low, measures.high, live)
    return live


@compiled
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
