"""Passes over the rows, for methods that run both in Python and compiled whole.

In Python they are given a `Design`, whose passes share their rows among threads, and a `Budget`.
Where the data is too small for threads, Python's own time would be most of a step's. So the same
source is compiled, and given the design's `Matrix` and a count of the steps that are left.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import overload, register_jitable

from widemargin.arrays import Floats, Indices
from widemargin.compiling import OPTIONS, Function
from widemargin.solvers.linear import loops
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design

Twin = TypeVar("Twin", bound=Callable[..., Any])

products, add_rows, add_gram = Design.products, Design.add_rows, Design.add_gram
take_step = Budget.take_step


def either_way(function: Function) -> Function:
    """Leave a function as it is for Python, and let compiled code call it too."""
    return register_jitable(**OPTIONS)(function)


def compiled_for(function: Callable[..., Any]) -> Callable[[Twin], Twin]:
    """Compiled code that calls `function` gets the decorated one."""

    def register(twin: Twin) -> Twin:
        overload(function, jit_options=OPTIONS, strict=False)(lambda *_: twin)
        return twin

    return register


@compiled_for(products)
def _products(matrix: loops.Matrix, rows: Indices, model: Floats) -> Floats:
    out = np.empty(len(rows))
    loops.products(matrix, rows, model, out)
    return out


@compiled_for(add_rows)
def _add_rows(matrix: loops.Matrix, rows: Indices, factors: Floats, out: Floats) -> None:
    loops.add_rows(matrix, rows, factors, out)


@compiled_for(add_gram)
def _add_gram(matrix: loops.Matrix, rows: Indices, weights: Floats, out: Floats) -> None:
    loops.add_gram(matrix, rows, weights, out)


@compiled_for(take_step)
def _take_step(left: Floats) -> bool:
    if left[0] <= 0:
        return False
    left[0] -= 1
    return True
