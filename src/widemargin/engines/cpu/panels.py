"""Kernel entries made wholly in registers, for rows with few non-zeros.

Some rows are packed into panels: each line of a panel holds one column, for as many rows as there
are lanes. A compressed row then streams past, and costs one vector multiply-add for each non-zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Ragged
from widemargin.compiling import compiled_lean, inlined, inner
from widemargin.engines.cpu.lanes import load, load_half, load_like, store, total, width
from widemargin.engines.cpu.links import linked

#: An unsigned index spares Numba's test for a negative one.
Unsigned = np.uint64
#: Line 0 is all zero, for the columns that no packed row uses; line 1 holds the shifts, and
#: line 2 the packed rows' coefficients.
RESERVED_LINES = 3
#: Rows that stream past one panel before the next is packed: they stay in the second-level cache.
STREAM = 4096


class Rows(NamedTuple):
    """Embedded rows in CSR form."""

    starts: Indices
    columns: NDArray[np.uint32]
    values: NDArray[Any]
    shifts: NDArray[Any]


class Panels(NamedTuple):
    """The rows that can be packed, their kernel, and one thread's room to pack them in."""

    rows: Rows
    link: int
    degree: int
    lines: NDArray[Any]
    #: For each column, where its line starts within a panel.
    place: NDArray[np.uint32]


@inner
def pack(panels: Panels, chosen: Indices) -> int:
    """Pack the chosen rows, and return the distance from one panel to the next."""
    (starts, columns, values, shifts), _, _, lines, place = panels
    lanes = width(lines)
    stride = RESERVED_LINES * lanes
    for row in chosen:
        for entry in range(Unsigned(starts[row]), Unsigned(starts[row + 1])):
            if not place[columns[entry]]:
                place[columns[entry]] = stride
                stride += lanes
    for at in range((len(chosen) + lanes - 1) // lanes * stride):
        lines[Unsigned(at)] = 0
    for position in range(len(chosen)):
        row, lane = chosen[position], position // lanes * stride + position % lanes
        lines[lane + lanes] = shifts[row]
        for entry in range(Unsigned(starts[row]), Unsigned(starts[row + 1])):
            lines[Unsigned(lane + place[columns[entry]])] = values[entry]
    return stride


@inner
def unpack(panels: Panels, chosen: Indices) -> None:
    starts, columns, _, _ = panels.rows
    for row in chosen:
        for entry in range(Unsigned(starts[row]), Unsigned(starts[row + 1])):
            panels.place[columns[entry]] = 0


@inlined
def entries(rows: Rows, row: int, panels: Panels, panel: int) -> Any:
    """K between one row and the rows packed in the panel that starts at `panel`."""
    return _some_entries(rows, row, panels, panel, load(panels.lines, 0))


@inlined
def _some_entries(rows: Rows, row: int, panels: Panels, panel: int, like: Any) -> Any:
    """The first of `entries`, as many as `like` has lanes."""
    lines, at = panels.lines, Unsigned(row)
    t = load_like(lines, panel + width(lines), like) + rows.shifts[at]
    for entry in range(Unsigned(rows.starts[at]), Unsigned(rows.starts[at + Unsigned(1)])):
        line = panel + panels.place[rows.columns[entry]]
        t = t + load_like(lines, line, like) * rows.values[entry]
    return linked(t, panels.link, panels.degree)


@compiled_lean
def fill_tile(
    rows: Rows, streamed: Indices, panels: Panels, packed: Indices, out: NDArray[Any]
) -> None:
    """out[i, j] = K(streamed[i], packed[j]), where the rows of `out` are padded to whole lanes."""
    lanes = width(out)
    for first in range(0, len(packed), lanes):
        chosen = packed[first : first + lanes]
        pack(panels, chosen)
        for i in range(len(streamed)):
            store(out, i * out.shape[1] + first, entries(rows, streamed[i], panels, 0))
        unpack(panels, chosen)


@compiled_lean
def add_products(
    rows: Rows,
    targets: Ragged,
    begin: int,
    end: int,
    panels: Panels,
    movers: Ragged,
    coefficients: Floats,
    out: Floats,
) -> None:
    """out[t] += Σⱼ coefficientⱼ K(target t, mover j) within each list, for begin ≤ t < end."""
    lanes = width(panels.lines)
    weights = panels.lines[2 * lanes :]
    for k in range(len(targets.offsets) - 1):
        last = min(end, targets.offsets[k + 1])
        for start in range(max(begin, targets.offsets[k]), last, STREAM):
            for first in range(movers.offsets[k], movers.offsets[k + 1], lanes):
                chosen = movers.items[first : min(first + lanes, movers.offsets[k + 1])]
                # Coefficients can be past float32's range, so one scale is kept apart.
                scale = 1e-300
                for j in range(len(chosen)):
                    scale = max(scale, abs(coefficients[first + j]))
                pack(panels, chosen)
                for j in range(len(chosen)):
                    weights[j] = coefficients[first + j] / scale
                some = slice(start, min(start + STREAM, last))
                if 2 * len(chosen) > lanes:
                    _stream(rows, targets.items[some], panels, load(weights, 0), scale, out[some])
                else:
                    _stream(
                        rows, targets.items[some], panels, load_half(weights, 0), scale, out[some]
                    )
                unpack(panels, chosen)


@inlined
def _stream(
    rows: Rows, targets: Indices, panels: Panels, weights: Any, scale: float, out: Floats
) -> None:
    row, effect = -1, 0.0
    for t in range(len(targets)):
        if targets[t] != row:  # Twins are adjacent, and share their entries.
            row = targets[t]
            effect = scale * total(_some_entries(rows, row, panels, 0, weights) * weights)
        out[t] += effect


@compiled_lean
def add_outputs(
    rows: Rows,
    outputs: Ragged,
    weights: NDArray[Any],
    scale: float,
    panels: Panels,
    packed: Indices,
    room: NDArray[Any],
    sums: Floats,
) -> None:
    """sums[output, packed] += scale × weight × K(row, packed), for each row's weighted outputs.

    `packed` is a run of consecutive rows.
    """
    lanes = width(room)
    for first in range(0, len(packed), lanes):
        chosen = packed[first : first + lanes]
        pack(panels, chosen)
        for at in range(len(sums) * lanes):
            room[Unsigned(at)] = 0
        for row in range(len(rows.shifts)):
            values = entries(rows, row, panels, 0)
            for term in range(Unsigned(outputs.offsets[row]), Unsigned(outputs.offsets[row + 1])):
                at = outputs.items[term] * lanes
                store(room, at, load(room, at) + values * weights[term])
        unpack(panels, chosen)
        for output in range(len(sums)):
            for lane in range(len(chosen)):
                sums[output, chosen[0] + lane] += scale * room[Unsigned(output * lanes + lane)]
