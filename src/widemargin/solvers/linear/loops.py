"""Compiled passes over chosen rows of a matrix.

A matrix is CSR arrays, and dense rows are CSR rows whose columns go without saying. A model has
one entry more than a row: the last multiplies `constant`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, inlined

Columns: TypeAlias = NDArray[np.uint32]
ONE = np.uint64(1)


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


@compiled
def products(matrix: Matrix, rows: Indices, model: Floats, out: Floats) -> None:
    starts, columns, values, constant = matrix
    intercept = constant * model[-1]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        out[i] = dot(columns, values, starts[row], starts[row + ONE], model) + intercept


@compiled
def combine(matrix: Matrix, rows: Indices, factors: Floats, out: Floats) -> None:
    starts, columns, values, constant = matrix
    total = 0.0
    for i in range(len(rows)):
        if factors[i] != 0:
            row = np.uint64(rows[i])
            add(columns, values, starts[row], starts[row + ONE], factors[i], out)
            total += factors[i]
    out[-1] += constant * total


@compiled
def add_outer_products(matrix: Matrix, rows: Indices, weights: Floats, out: Floats) -> None:
    """Add Σ weight × x xᵀ to the lower triangle, for compressed rows with ascending columns."""
    starts, columns, values, _ = matrix
    for i in range(len(rows)):
        begin = starts[rows[i]]
        for entry in range(begin, starts[rows[i] + 1]):
            column, factor = columns[entry], weights[i] * values[entry]
            for other in range(begin, entry + ONE):
                out[column, columns[other]] += factor * values[other]


@compiled
def gather(matrix: Matrix, rows: Indices, factors: Floats, out: Floats) -> None:
    """Copy dense rows with their constant, each times its factor."""
    starts, _, values, constant = matrix
    for i in range(len(rows)):
        begin, factor = starts[rows[i]], factors[i]
        for column in range(starts[rows[i] + 1] - begin):
            out[i, column] = factor * values[begin + column]
        out[i, -1] = factor * constant


@compiled
def square_norms(matrix: Matrix, out: Floats) -> None:
    starts, _, values, _ = matrix
    for row in range(len(out)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += values[entry] * values[entry]
        out[row] = total


@compiled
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
