"""Triton kernels that choose each problem's block and measure its KKT violation.

A block begins with the free variables that the last one kept. For the rest, the variables are dealt
round into lanes, and each lane offers its best riser and its best faller.
"""

import triton
import triton.language as tl

from widemargin.engines import status

RISES, FALLS = tl.constexpr(status.RISES), tl.constexpr(status.FALLS)
SECOND_GROUP, TAKEN = tl.constexpr(status.SECOND_GROUP), tl.constexpr(status.TAKEN)
NOBODY, INFINITY = tl.constexpr(status.NOBODY), tl.constexpr(float("inf"))
#: The columns of a problem's row of measures; the first two pairs have an entry for each group.
LOW, HIGH, VIOLATION, STEPS, FREE, N_MEASURES = map(tl.constexpr, (0, 2, 4, 5, 6, 7))


@triton.jit(do_not_specialize=["length"])
def make_offers(
    gradient: tl.tensor,
    flags: tl.tensor,
    length: int,
    n_kept: tl.tensor,
    members: tl.tensor,
    SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
    LANES: tl.constexpr,
    DEALS: tl.constexpr,
) -> None:
    """Write the offers of LANES lanes, for one group of one problem."""
    problem, group = tl.program_id(0).to(tl.int64), tl.program_id(2)
    kept = tl.load(n_kept + problem)
    lanes = (SIZE - kept) // (2 * GROUPS)
    if tl.program_id(1) * LANES < lanes:
        lane = tl.program_id(1) * LANES + tl.arange(0, LANES)
        first_deals = tl.arange(0, DEALS)[:, None] * lanes + lane[None, :]
        low, high = (
            tl.full(first_deals.shape, INFINITY, tl.float64),
            tl.full(first_deals.shape, -INFINITY, tl.float64),
        )
        lowest, highest = (
            tl.full(first_deals.shape, NOBODY, tl.int32),
            tl.full(first_deals.shape, NOBODY, tl.int32),
        )
        for start in range(0, length, DEALS * lanes):
            v = start + first_deals
            value = tl.load(gradient + problem * length + v, v < length, 0)
            state = tl.load(flags + problem * length + v, v < length, 0)
            eligible = state & (SECOND_GROUP | TAKEN) == group * SECOND_GROUP
            is_lower = eligible & (state & RISES != 0) & (value < low)
            is_higher = eligible & (state & FALLS != 0) & (value > high)
            low, lowest = tl.where(is_lower, value, low), tl.where(is_lower, v, lowest)
            high, highest = tl.where(is_higher, value, high), tl.where(is_higher, v, highest)
        riser = tl.max(tl.where(low == tl.min(low, 0)[None, :], lowest, NOBODY), 0)
        faller = tl.max(tl.where(high == tl.max(high, 0)[None, :], highest, NOBODY), 0)
        place = members + problem * SIZE + kept + 2 * (lane * GROUPS + group)
        tl.store(place, riser, lane < lanes)
        tl.store(place + 1, tl.where(faller == riser, NOBODY, faller), lane < lanes)


@triton.jit(do_not_specialize=["length"])
def measure(
    gradient: tl.tensor,
    flags: tl.tensor,
    rows: tl.tensor,
    length: int,
    members: tl.tensor,
    targets: tl.tensor,
    measures: tl.tensor,
    block_rows: tl.tensor,
    is_open: tl.tensor,
    SIZE: tl.constexpr,
    COPIES: tl.constexpr,
) -> None:
    """The block holds the worst pair, so its extremes are its problem's."""
    problem = tl.program_id(0).to(tl.int64)
    place = problem * SIZE + tl.arange(0, SIZE)
    v = tl.load(members + place)
    at = problem * length + tl.maximum(v, 0)
    value, state = tl.load(gradient + at), tl.load(flags + at, v != NOBODY, 0)
    tl.store(block_rows + place, tl.load(rows + at // COPIES))
    mine, violation = measures + problem * N_MEASURES, tl.zeros((), tl.float64)
    for group in tl.static_range(2):
        in_group = state & SECOND_GROUP == group * SECOND_GROUP
        low = tl.min(tl.where(in_group & (state & RISES != 0), value, INFINITY))
        high = tl.max(tl.where(in_group & (state & FALLS != 0), value, -INFINITY))
        tl.store(mine + LOW + group, low)
        tl.store(mine + HIGH + group, high)
        violation = tl.maximum(violation, high - low)
    tl.store(mine + VIOLATION, violation)
    tl.store(is_open + problem, (violation > tl.load(targets + problem)).to(tl.int32))
