"""Compressed rows, and the panels that they are packed into.

Each line of a panel holds one column, for as many rows as there are lanes. A compressed row then
streams past, and costs one vector multiply-add for each entry.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from widemargin.arrays import Indices, Ragged
from widemargin.compiling import ONE, OPTIONS, ZERO, Unsigned, inlined, inner
from widemargin.engines.cpu.lanes import width
from widemargin.engines.prefetch import prefetch

#: Line 0 is all zero, for the columns that no packed row uses, and line 1 holds the shifts.
RESERVED_LINES = 2


class Rows(NamedTuple):
    """Embedded rows in CSR form."""

    starts: Indices
    columns: NDArray[np.uint32]
    values: NDArray[Any]
    shifts: NDArray[Any]
    #: No row has more entries than this.
    longest: int
    #: Whether every row has an entry for every column.
    is_full: bool

    def for_streaming(self, lists: Ragged) -> tuple["Rows", Ragged]:
        """Rows of uneven length are gathered, or each one's end would wait for a cache miss."""
        if self.is_full:
            return self, lists
        return self.take(lists.items), Ragged(np.arange(len(lists.items)), lists.offsets)

    def take(self, chosen: Indices) -> "Rows":
        starts = np.zeros(len(chosen) + 1, np.int64)
        firsts = self.starts[chosen]
        lengths = self.starts[1:][chosen] - firsts
        lengths.cumsum(out=starts[1:])
        entries = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)
        columns, values = self.columns.take(entries), self.values.take(entries)
        return Rows(starts, columns, values, self.shifts[chosen], self.longest, self.is_full)


class Panels(NamedTuple):
    """The rows that can be packed, their kernel, and room to pack them in."""

    rows: Rows
    link: int
    degree: int
    lines: NDArray[Any]
    #: Narrow data has a line for every column, and this is their number. Wide data has lines only
    #: for the columns in use, and this holds each column's line.
    columns: int | NDArray[np.uint32]


def line_of(columns: Any, column: int) -> int:
    raise NotImplementedError


def _give_lines(columns: Any, rows: Rows, chosen: Indices, step: int) -> int:
    """Number the lines that these rows need, or with a step of 0 forget them. Return the count."""
    raise NotImplementedError


@overload(line_of, jit_options=OPTIONS, strict=False)
def _choose_line_of(columns: Any, column: Any) -> Any:
    if isinstance(columns, types.Array):
        return lambda columns, column: np.int64(columns[column])
    return lambda columns, column: RESERVED_LINES + np.int64(column)


@overload(_give_lines, jit_options=OPTIONS, strict=False)
def _choose_give_lines(columns: Any, rows: Any, chosen: Any, step: Any) -> Any:
    if isinstance(columns, types.Array):
        return _give_lines_in_use
    return lambda columns, rows, chosen, step: RESERVED_LINES + columns


def _give_lines_in_use(columns: Any, rows: Rows, chosen: Indices, step: int) -> int:
    count = RESERVED_LINES * step
    for row in chosen:
        for entry in range(Unsigned(rows.starts[row]), Unsigned(rows.starts[row + 1])):
            if not (step and columns[rows.columns[entry]]):
                columns[rows.columns[entry]] = count
                count += step
    return count


@inner
def pack(panels: Panels, chosen: Indices, at: int) -> int:
    """Pack the chosen rows from `at` on, and return the distance from one panel to the next."""
    (starts, columns, values, shifts, _, _), lines = panels.rows, panels.lines
    lanes = width(lines)
    for row in chosen:  # Loops of uneven length would wait for each cache miss in turn.
        prefetch(shifts, row)
        prefetch(columns, starts[Unsigned(row)])
        prefetch(values, starts[Unsigned(row)])
    stride = lanes * _give_lines(panels.columns, panels.rows, chosen, ONE)
    for offset in range((len(chosen) + lanes - 1) // lanes * stride):
        lines[Unsigned(at + offset)] = 0
    for position in range(len(chosen)):
        row, lane = Unsigned(chosen[position]), at + position // lanes * stride + position % lanes
        lines[Unsigned(lane + lanes)] = shifts[row]
        for entry in range(Unsigned(starts[row]), Unsigned(starts[row + Unsigned(1)])):
            lines[Unsigned(lane + lanes * line_of(panels.columns, columns[entry]))] = values[entry]
    return stride


@inlined
def unpack(panels: Panels, chosen: Indices) -> None:
    _give_lines(panels.columns, panels.rows, chosen, ZERO)
