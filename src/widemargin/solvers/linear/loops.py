"""Compiled passes over chosen rows of a matrix.

A matrix is CSR arrays, and dense rows are CSR rows whose columns go without saying. A model has
one entry more than a row: the last multiplies `constant`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, compiled_lean, inlined
from widemargin.solvers.linear.lapack import add_squares

Columns: TypeAlias = NDArray[np.uint32]
ONE = np.uint64(1)
#: Dense rows are copied for BLAS in blocks of about this many entries, which stay in cache.
BLOCK_ENTRIES = 1 << 15


class Matrix(NamedTuple):
    # Unsigned indices spare every access a test for a negative one.
    starts: NDArray[np.uint64]
    columns: Columns
    values: Floats
    constant: float


@inlined
def dot(columns: Columns, values: Floats, begin: int, end: int, model: Floats) -> float:
    """Like `add`, it takes no `Matrix`: Numba would count references to its arrays at each call."""
    total = 0.0
    for entry in range(begin, end):
        total += values[entry] * model[columns[entry] if len(columns) else entry - begin]
    return total


@inlined
def add(
    columns: Columns, values: Floats, begin: int, end: int, factor: float, model: Floats
) -> None:
    for entry in range(begin, end):
        model[columns[entry] if len(columns) else entry - begin] += factor * values[entry]


@compiled_lean
def products(matrix: Matrix, rows: Indices, model: Floats, out: Floats) -> None:
    starts, columns, values, constant = matrix
    intercept = constant * model[-1]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        out[i] = dot(columns, values, starts[row], starts[row + ONE], model) + intercept


@compiled_lean
def add_rows(matrix: Matrix, rows: Indices, factors: Floats, out: Floats) -> None:
    starts, columns, values, constant = matrix
    total = 0.0
    for i in range(len(rows)):
        if factors[i] != 0:
            row = np.uint64(rows[i])
            add(columns, values, starts[row], starts[row + ONE], factors[i], out)
            total += factors[i]
    out[-1] += constant * total


@compiled_lean
def add_diagonal(matrix: Matrix, rows: Indices, weights: Floats, out: Floats) -> None:
    """Add the diagonal of Σ weight × row rowᵀ."""
    starts, columns, values, constant = matrix
    for i in range(len(rows)):
        weight, row = weights[i], np.uint64(rows[i])
        if weight != 0:
            begin = starts[row]
            for entry in range(begin, starts[row + ONE]):
                square = values[entry] * values[entry]
                out[columns[entry] if len(columns) else entry - begin] += weight * square
            out[-1] += weight * constant * constant


@compiled
def add_gram(matrix: Matrix, rows: Indices, weights: Floats, out: Floats) -> None:
    """Add Σ weight × row rowᵀ to the lower triangle."""
    if matrix.starts[1] == len(out) - 1 and not len(matrix.columns):
        _add_dense_gram(matrix, rows, weights, out)
    else:
        _add_sparse_gram(matrix, rows, weights, out)


@inlined
def _add_sparse_gram(matrix: Matrix, rows: Indices, weights: Floats, out: Floats) -> None:
    """Each row's columns must ascend."""
    starts, columns, values, constant = matrix
    for i in range(len(rows)):
        begin = starts[rows[i]]
        for entry in range(begin, starts[rows[i] + 1]):
            column, factor = columns[entry], weights[i] * values[entry]
            for other in range(begin, entry + ONE):
                out[column, columns[other]] += factor * values[other]
            out[-1, column] += factor * constant
        out[-1, -1] += weights[i] * constant * constant


@inlined
def _add_dense_gram(matrix: Matrix, rows: Indices, weights: Floats, out: Floats) -> None:
    starts, _, values, constant = matrix
    size = len(out)
    block = np.empty((min(max(BLOCK_ENTRIES // size, min(size, 1024)), len(rows)), size))
    for sign in 1.0, -1.0:
        filled = np.int64(0)
        for i in range(len(rows)):
            if sign * weights[i] > 0:
                begin, root = starts[rows[i]], np.sqrt(sign * weights[i])
                for column in range(np.uint64(size - 1)):
                    block[filled, column] = root * values[begin + column]
                block[filled, -1] = root * constant
                filled += 1
            if filled == len(block) or (filled and i == len(rows) - 1):
                add_squares(block, filled, sign, out)
                filled = np.int64(0)


@compiled_lean
def square_norms(matrix: Matrix, out: Floats) -> None:
    starts, _, values, _ = matrix
    for row in range(len(out)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += values[entry] * values[entry]
        out[row] = total


@compiled_lean
def compress(X: Floats, centre: Floats, counts: Indices, columns: Columns, values: Floats) -> int:
    """Write the non-zeros of X − centre, and return their number. There must be room for all X."""
    filled = np.uint64(0)
    for row in range(len(X)):
        before = filled
        for column in range(len(centre)):
            value = X[row, column] - centre[column]
            columns[filled], values[filled] = column, value
            filled += np.uint64(value != 0)
        counts[row] = filled - before
    return int(filled)
