"""Triton kernels that make kernel values on the tensor cores and use them from registers."""

import triton
import triton.language as tl

from widemargin.kernels import Link

EXP2, POWER = tl.constexpr(int(Link.EXP2)), tl.constexpr(int(Link.POWER))


@triton.jit
def _entries(
    points: tl.tensor,
    shifts: tl.tensor,
    width: int,
    first: tl.tensor,
    second: tl.tensor,
    LINK: tl.constexpr,
    DEGREE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tl.tensor:
    """K between two vectors of row numbers."""
    columns = tl.arange(0, DEPTH)
    left = points + first[:, None] * width + columns[None, :]
    right = points + second[None, :] * width + columns[:, None]
    t = tl.zeros((first.shape[0], second.shape[0]), tl.float32)
    for column in range(0, width, DEPTH):
        t = tl.dot(tl.load(left + column), tl.load(right + column), t, input_precision="tf32x3")
    t += tl.load(shifts + first)[:, None] + tl.load(shifts + second)[None, :]
    if LINK == EXP2:
        values = tl.exp2(t)
    elif LINK == POWER:
        values = tl.full(t.shape, 1, tl.float32)
        for _ in range(DEGREE):
            values *= t
    else:
        values = 2 * tl.sigmoid(2 * tl.maximum(t, -20.0)) - 1
    return values


@triton.jit
def fill_blocks(
    points: tl.tensor,
    shifts: tl.tensor,
    width: int,
    rows: tl.tensor,
    is_open: tl.tensor,
    out: tl.tensor,
    SIZE: tl.constexpr,
    SIDE: tl.constexpr,
    LINK: tl.constexpr,
    DEGREE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One square of one problem's block."""
    problem = tl.program_id(0).to(tl.int64)
    if tl.load(is_open + problem) != 0:
        i = problem * SIZE + tl.program_id(1) * SIDE + tl.arange(0, SIDE)
        j = tl.program_id(2) * SIDE + tl.arange(0, SIDE)
        first, second = tl.load(rows + i), tl.load(rows + problem * SIZE + j)
        values = _entries(points, shifts, width, first, second, LINK, DEGREE, DEPTH)
        tl.store(out + i[:, None] * SIZE + j[None, :], values)


@triton.jit(do_not_specialize=["n_rows", "room"])
def add_products(
    points: tl.tensor,
    shifts: tl.tensor,
    width: int,
    rows: tl.tensor,
    sizes: tl.tensor,
    n_rows: int,
    movers: tl.tensor,
    changes: tl.tensor,
    counts: tl.tensor,
    room: int,
    out: tl.tensor,
    COPIES: tl.constexpr,
    ACROSS: tl.constexpr,
    DOWN: tl.constexpr,
    LINK: tl.constexpr,
    DEGREE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Add every mover's effect to the COPIES variables that sit on each of ACROSS rows."""
    problem, start = tl.program_id(1).to(tl.int64), tl.program_id(0) * ACROSS
    size, count = tl.load(sizes + problem), tl.load(counts + problem)
    if (start < size) & (count > 0):
        i = start + tl.arange(0, ACROSS)
        first = tl.load(rows + problem * n_rows + i, i < size, 0)
        sums = tl.zeros((ACROSS,), tl.float64)
        for begin in range(0, count, DOWN):
            j = begin + tl.arange(0, DOWN)
            second = tl.load(movers + problem * room + j, j < count, 0)
            weights = tl.load(changes + problem * room + j, j < count, 0)
            scale = tl.max(tl.abs(weights))  # Coefficients can be past float32's range.
            values = _entries(points, shifts, width, first, second, LINK, DEGREE, DEPTH)
            sums += scale * tl.sum(values * (weights / scale).to(tl.float32)[None, :], 1)
        for copy in tl.static_range(COPIES):
            where = out + (problem * n_rows + i) * COPIES + copy
            tl.store(where, tl.load(where, i < size) + sums, i < size)
