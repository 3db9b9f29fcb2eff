"""The function that turns an inner product into a kernel value, on whole lanes."""

import math
from typing import Any

from numpy.typing import NDArray

from widemargin.compiling import compiled_lean, inlined
from widemargin.engines.cpu.lanes import clamp_above, exp2, filled, load_half, store, width
from widemargin.kernels import Link

EXP2, POWER = int(Link.EXP2), int(Link.POWER)
TWO_OVER_LN2 = 2 / math.log(2)
#: Past 2 to this power, tanh is 1 in float64.
TANH_SATURATES = 60.0


@inlined
def linked(t: Any, link: int, degree: int) -> Any:
    if link == EXP2:
        return exp2(t)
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
        store(products, at, linked(load_half(products, at), link, degree))


@compiled_lean
def link_in_place(products: NDArray[Any], size: int, link: int, degree: int) -> None:
    link_run(products, 0, size, link, degree)
