"""The function that turns an inner product into a kernel value, on whole lanes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats
from widemargin.compiling import compiled_lean, inlined
from widemargin.engines.cpu.lanes import (
    aligned,
    clamp_above,
    exp2_factors,
    exp2_polynomial,
    filled,
    load_half,
    multiply_add,
    padded,
    store,
    width,
)
from widemargin.kernels import Link

EXP2, POWER = int(Link.EXP2), int(Link.POWER)
TWO_OVER_LN2 = 2 / math.log(2)
#: Past 2 to this power, tanh is 1 in float64.
TANH_SATURATES = 60.0


def as_multipliers(weights: Floats, link: int, dtype: type[np.floating]) -> NDArray[Any]:
    """Weights in the form that `add_linked` takes, a row for each."""
    unit = exp2_polynomial(np.finfo(dtype).bits) if link == EXP2 else 1.0
    return (weights[:, None] * unit).astype(dtype)


@inlined
def add_linked(
    products: NDArray[Any],
    at: int,
    link: int,
    degree: int,
    multipliers: NDArray[Any],
    j: int,
    sums: NDArray[Any],
) -> None:
    """sums += weight j × the link of the lanes of products at `at`."""
    lanes = width(sums)
    if link == EXP2:
        for half in range(0, lanes, lanes // 2):
            weighted, power = exp2_factors(load_half(products, at + half), multipliers, j)
            store(sums, half, multiply_add(weighted, power, load_half(sums, half)))
    else:
        for half in range(0, len(sums), lanes // 2):
            values = _other_link(load_half(products, at + half), link, degree)
            store(sums, half, load_half(sums, half) + values * multipliers[np.uint64(j), 0])


@inlined
def exp2(t: Any) -> Any:
    rest, power = exp2_factors(t, None, 0)
    return rest * power


@inlined
def _other_link(t: Any, link: int, degree: int) -> Any:
    if link == POWER:
        power = filled(t, 1.0)
        while degree:
            if degree & 1:
                power = power * t
            t, degree = t * t, degree >> 1
        return power
    growth = exp2(clamp_above(t * TWO_OVER_LN2, TANH_SATURATES))
    return (growth + -1.0) / (growth + 1.0)


@inlined
def link_run(products: NDArray[Any], begin: int, end: int, link: int, degree: int) -> None:
    for at in range(begin, end, width(products) // 2):
        t = load_half(products, at)
        store(products, at, exp2(t) if link == EXP2 else _other_link(t, link, degree))


@compiled_lean
def link_in_place(products: NDArray[Any], link: int, degree: int) -> None:
    link_run(products, 0, len(products), link, degree)


def blank_tile(dtype: type[np.floating], *shape: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """An empty tile, and its entries in a run of whole lanes for `link_in_place`."""
    size = math.prod(shape)
    run = aligned(dtype, padded(size))
    run[size:] = 0
    return run[:size].reshape(shape), run
