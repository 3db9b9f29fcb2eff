"""SciPy's BLAS and LAPACK for compiled code, which calls them without the GIL.

They count columns first, so their upper triangle is the lower one here.
"""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from widemargin.arrays import Floats
from widemargin.compiling import inner

UPPER, AS_GIVEN = np.frombuffer(b"U", np.uint8), np.frombuffer(b"N", np.uint8)


def _routine(library: str, name: str, n_pointers: int) -> Any:
    """Code that is cached on disk can hold a routine's name, but not its address."""
    symbol = f"widemargin_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.{library}", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * n_pointers))


_syrk = _routine("cython_blas", "dsyrk", 10)
_potrf = _routine("cython_lapack", "dpotrf", 5)
_potrs = _routine("cython_lapack", "dpotrs", 8)


@inner
def _integer(value: int | np.int64) -> Any:
    box = np.empty(1, np.int32)
    box[0] = value
    return box.ctypes


@inner
def _real(value: float) -> Any:
    box = np.empty(1)
    box[0] = value
    return box.ctypes


@inner
def add_squares(block: Floats, count: np.int64, factor: float, out: Floats) -> None:
    """Add factor × Σ x xᵀ, over the block's first rows, to the lower triangle."""
    size, rows, scale, keep = _integer(len(out)), _integer(count), _real(factor), _real(1.0)
    upper, as_given = UPPER.ctypes, AS_GIVEN.ctypes
    _syrk(upper, as_given, size, rows, scale, block.ctypes, size, keep, out.ctypes, size)


@inner
def solve_in_place(matrix: Floats, vector: Floats) -> bool:
    """Solve by Cholesky's factor of the lower triangle, if that is positive definite."""
    upper, size, failure = UPPER.ctypes, _integer(len(vector)), np.empty(1, np.int32)
    _potrf(upper, size, matrix.ctypes, size, failure.ctypes)
    if failure[0]:
        return False
    one = _integer(len(failure))
    _potrs(upper, size, one, matrix.ctypes, size, vector.ctypes, size, failure.ctypes)
    return True
