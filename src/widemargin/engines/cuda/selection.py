"""Triton kernels that choose each problem's block and measure its KKT violation.

A block begins with the free variables that the last one kept. For the rest, the variables are dealt
round into lanes, and each lane offers a riser and a faller: as on the CPU, a random one of its
clear violators. The lanes that hold the worst pair offer that instead.
"""

import triton
import triton.language as tl

from widemargin.engines import status

RISES, FALLS = tl.constexpr(status.RISES), tl.constexpr(status.FALLS)
SECOND_GROUP, TAKEN = tl.constexpr(status.SECOND_GROUP), tl.constexpr(status.TAKEN)
NOBODY, INFINITY = tl.constexpr(status.NOBODY), tl.constexpr(float("inf"))
CLEAR_VIOLATION, SCATTER = tl.constexpr(status.CLEAR_VIOLATION), tl.constexpr(status.SCATTER)
#: The columns of a problem's row of measures; the first two pairs have an entry for each group.
LOW, HIGH, VIOLATION, STEPS, FREE, N_MEASURES = map(tl.constexpr, (0, 2, 4, 5, 6, 7))


@triton.jit
def _keep_best(
    best: tl.tensor, holder: tl.tensor, score: tl.tensor, v: tl.tensor, eligible: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    is_better = eligible & (score > best)
    return tl.where(is_better, score, best), tl.where(is_better, v, holder)


@triton.jit
def _winners(best: tl.tensor, holder: tl.tensor) -> tl.tensor:
    return tl.max(tl.where(best == tl.max(best, 0)[None, :], holder, NOBODY), 0)


@triton.jit(do_not_specialize=["length", "greedy_above"])
def make_offers(
    gradient: tl.tensor,
    flags: tl.tensor,
    length: int,
    n_kept: tl.tensor,
    measures: tl.tensor,
    greedy_above: int,
    members: tl.tensor,
    worst: tl.tensor,
    SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
    LANES: tl.constexpr,
    DEALS: tl.constexpr,
) -> None:
    """Write the offers of LANES lanes, and beside them their worst violators, for one group."""
    problem, group = tl.program_id(0).to(tl.int64), tl.program_id(2)
    gradient, flags = gradient + problem * length, flags + problem * length
    kept, mine = tl.load(n_kept + problem), measures + problem * N_MEASURES
    lanes = (SIZE - kept) // (2 * GROUPS)
    if tl.program_id(1) * LANES < lanes:
        # Violations count from the kept variables' mean gradient, and those past `cap` are equal.
        t = tl.arange(0, SIZE // 2)
        free = tl.load(members + problem * SIZE + t, t < kept, 0)
        counts = (t < kept) & (tl.load(flags + free) & SECOND_GROUP == group * SECOND_GROUP)
        n_counted = tl.sum(counts.to(tl.int32))
        level = tl.sum(tl.load(gradient + free, counts, 0)) / tl.maximum(n_counted, 1)
        samples = (n_counted > 0) & (tl.load(mine + FREE) <= greedy_above)
        cap = tl.where(samples, tl.load(mine + VIOLATION) * (CLEAR_VIOLATION / 2), INFINITY)
        seed = tl.load(mine + STEPS).to(tl.int64)

        lane = tl.program_id(1) * LANES + tl.arange(0, LANES)
        first_deals = tl.arange(0, DEALS)[:, None] * lanes + lane[None, :]
        deepest = tl.full(first_deals.shape, -INFINITY, tl.float64)
        lowest = tl.full(first_deals.shape, NOBODY, tl.int32)
        tallest, rising, falling = deepest, deepest, deepest
        highest, riser, faller = lowest, lowest, lowest
        for start in range(0, length, DEALS * lanes):
            v = start + first_deals
            value, state = tl.load(gradient + v, v < length, 0), tl.load(flags + v, v < length, 0)
            eligible = state & (SECOND_GROUP | TAKEN) == group * SECOND_GROUP
            rises, falls = eligible & (state & RISES != 0), eligible & (state & FALLS != 0)
            deepest, lowest = _keep_best(deepest, lowest, -value, v, rises)
            tallest, highest = _keep_best(tallest, highest, value, v, falls)
            drawn = cap * (1 + (((v + seed) * SCATTER >> 13) & 1023).to(tl.float64))
            excess = value - level
            rising, riser = _keep_best(
                rising, riser, tl.where(-excess < cap, -excess, drawn), v, rises
            )
            falling, faller = _keep_best(
                falling, faller, tl.where(excess < cap, excess, drawn), v, falls
            )
        up, down = _winners(rising, riser), _winners(falling, faller)
        place, is_lane = problem * SIZE + kept + 2 * (lane * GROUPS + group), lane < lanes
        tl.store(members + place, up, is_lane)
        tl.store(members + place + 1, tl.where(down == up, NOBODY, down), is_lane)
        tl.store(worst + place, _winners(deepest, lowest), is_lane)
        tl.store(worst + place + 1, _winners(tallest, highest), is_lane)


@triton.jit
def _admit(v: tl.tensor, rival: tl.tensor, score: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The members with the best-scoring rival among them, and that score."""
    t, best = tl.arange(0, v.shape[0]), tl.max(score)
    place = tl.max(tl.where((score == best) & (score > -INFINITY), t, NOBODY))
    chosen = tl.max(tl.where(t == place, rival, NOBODY))
    place = tl.where(tl.max((v == chosen).to(tl.int32)) == 0, place, NOBODY)
    return tl.where(t == place, rival, v), best


@triton.jit(do_not_specialize=["length"])
def measure(
    gradient: tl.tensor,
    flags: tl.tensor,
    rows: tl.tensor,
    length: int,
    n_kept: tl.tensor,
    members: tl.tensor,
    worst: tl.tensor,
    targets: tl.tensor,
    measures: tl.tensor,
    block_rows: tl.tensor,
    is_open: tl.tensor,
    SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
    COPIES: tl.constexpr,
) -> None:
    """Find each group's extremes among the kept and the lanes' worst, and put them in the block."""
    problem, t = tl.program_id(0).to(tl.int64), tl.arange(0, SIZE)
    place, kept = problem * SIZE + t, tl.load(n_kept + problem)
    v, offered = tl.load(members + place), (SIZE - kept) // (2 * GROUPS) * (2 * GROUPS)
    is_offer = (t >= kept) & (t < kept + offered)
    rival = tl.where(is_offer, tl.load(worst + place), v)
    at = problem * length + tl.maximum(rival, 0)
    value, state = tl.load(gradient + at), tl.load(flags + at, rival != NOBODY, 0)
    mine, violation = measures + problem * N_MEASURES, tl.zeros((), tl.float64)
    for group in tl.static_range(2):
        in_group = state & SECOND_GROUP == group * SECOND_GROUP
        rises = in_group & (state & RISES != 0) & ~(is_offer & ((t - kept) & 1 == 1))
        falls = in_group & (state & FALLS != 0) & ~(is_offer & ((t - kept) & 1 == 0))
        v, depth = _admit(v, rival, tl.where(rises, -value, -INFINITY))
        v, high = _admit(v, rival, tl.where(falls, value, -INFINITY))
        tl.store(mine + LOW + group, -depth)
        tl.store(mine + HIGH + group, high)
        violation = tl.maximum(violation, high + depth)
    tl.store(members + place, v)
    tl.store(block_rows + place, tl.load(rows + (problem * length + tl.maximum(v, 0)) // COPIES))
    tl.store(mine + VIOLATION, violation)
    tl.store(is_open + problem, (violation > tl.load(targets + problem)).to(tl.int32))
