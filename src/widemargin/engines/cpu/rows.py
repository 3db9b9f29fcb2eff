"""Kept kernel rows, as compiled code reads them. They can be made on first use.

Where few rows become support vectors, a whole Gram matrix would be most of a fit's time.
"""

import threading
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, read_only
from widemargin.compiling import inlined, inner
from widemargin.engines.cpu.lanes import lane_count, load, store
from widemargin.engines.cpu.links import link_run
from widemargin.kernels import Kernel, ProductForm

LANES = lane_count(np.float64)
NOTHING = np.empty(0)


class Recipe(NamedTuple):
    """K(i, j) = link(x'ᵢ·x'ⱼ + shiftᵢ + shiftⱼ), as in `ProductForm`. Arrays are flat."""

    #: x' column by column, or else all its `products`.
    columns: Floats = NOTHING
    products: Floats = NOTHING
    shifts: Floats = NOTHING
    link: int = 0
    degree: int = 0


class GramRows(NamedTuple):
    """Row i of the Gram matrix is at `values[starts[i]:]`, once that start is not negative."""

    values: Floats
    #: Its last entry counts the values that have been made.
    starts: Indices
    diagonal: Floats
    #: `values` again, to write in. It is empty where they are a finished matrix.
    space: Floats = NOTHING
    recipe: Recipe = Recipe()

    @classmethod
    def of(cls, matrix: NDArray[Any]) -> "GramRows":
        starts = len(matrix) * np.arange(len(matrix) + 1)
        starts[-1] = 0
        return cls(read_only(matrix.ravel()), starts, matrix.diagonal().copy())


class Gram(Protocol):
    @property
    def magnitudes(self) -> Floats:
        """aᵢ such that rounding changes Kᵢⱼ by about roundoff × aᵢ × aⱼ."""

    @property
    def capacity(self) -> int:
        """How many rows it holds at once."""

    def rows(self) -> GramRows:
        """Rows for this thread alone."""

    def block(self, chosen: Indices) -> Floats:
        """The Gram matrix of these rows."""


class LazyGram:
    def __init__(
        self,
        kernel: Kernel,
        X: Floats,
        form: ProductForm,
        squares: Floats,
        capacity: int,
        **source: Floats,
    ) -> None:
        """`source` is the recipe's `columns` or `products`, and `squares` holds ‖x'‖²."""
        shifts = form.shifts(squares)
        self._recipe = Recipe(
            **source, shifts=flat_with_room(shifts), link=int(form.link), degree=form.degree
        )
        self._kernel, self._X, self.magnitudes = kernel, X, form.magnitudes(squares)
        self._diagonal = form.apply_link(squares + (shifts + shifts))
        self.capacity = capacity
        self._by_thread: dict[int, GramRows] = {}

    def rows(self) -> GramRows:
        if (thread := threading.get_ident()) not in self._by_thread:
            n = len(self._X)
            space, starts = np.empty(self.capacity * n + LANES), np.full(n + 1, -1)
            starts[n] = 0
            made = GramRows(read_only(space), starts, self._diagonal, space, self._recipe)
            self._by_thread[thread] = made
        return self._by_thread[thread]

    def block(self, chosen: Indices) -> Floats:
        return self._kernel(self._X[chosen], self._X[chosen])


def flat_with_room(values: Floats, factor: float = 1.0) -> Floats:
    """factor × values, flat, with room to read a whole last lane."""
    flat = np.zeros(values.size + LANES)
    np.multiply(values, factor, out=flat[: values.size].reshape(values.shape))
    return flat


@inlined
def row_start(rows: GramRows, i: Any) -> Any:
    """Where row i starts, until the next one is asked for. It is made if it has to be."""
    if rows.starts[i] < 0:
        _make_row(rows.recipe, np.int64(i), rows.starts, rows.space)
    return np.uint64(rows.starts[i])


@inlined
def is_spent(rows: GramRows) -> bool:
    """Whether more rows have been made than there is space for."""
    return rows.starts[-1] > len(rows.space)


@inner
def _make_row(recipe: Recipe, i: Any, starts: Indices, space: Floats) -> None:
    """Its last lanes spill over into the next row's place, which is still free."""
    columns, products, shifts, link, degree = recipe
    n = len(starts) - 1
    at = starts[n] % (len(space) - LANES)
    for j in range(0 if at else n):  # A full space starts again.
        starts[j] = -1
    starts[i], starts[n] = at, starts[n] + n
    for j in range(0, n, LANES):
        sums = load(shifts, j) + shifts[i]
        if len(products):
            sums = sums + load(products, i * n + j)
        for k in range(0, len(columns) - LANES, n):
            sums = sums + load(columns, k + j) * columns[np.uint64(k + i)]
        store(space, at + j, sums)
    link_run(space, at, at + n, link, degree)
