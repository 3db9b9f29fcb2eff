"""Products of rows with a panel, summed wholly in registers."""

from typing import Any

from numpy.typing import NDArray

from widemargin.arrays import Indices
from widemargin.compiling import ZERO, Unsigned, compiled_lean, inlined
from widemargin.engines.cpu.lanes import STRIPS, load, load_strip, store, width
from widemargin.engines.cpu.links import link_run
from widemargin.engines.cpu.panels import RESERVED_LINES, Panels, Rows, line_of, pack, unpack

#: Full rows pass a panel this many at a time, so that each load serves as many multiply-adds.
BUNDLE = 4


@inlined
def products(rows: Rows, row: int, panels: Panels, panel: int) -> Any:
    """What the link turns into K, between one row and the panel that starts at `panel`."""
    lines, lanes, at = panels.lines, width(panels.lines), Unsigned(row)
    t = load(lines, panel + lanes) + rows.shifts[at]
    for entry in range(Unsigned(rows.starts[at]), Unsigned(rows.starts[at + Unsigned(1)])):
        line = line_of(panels.columns, rows.columns[entry])
        t = t + load(lines, panel + lanes * line) * rows.values[entry]
    return t


@inlined
def multiply(
    rows: Rows, chosen: Indices, panels: Panels, panel: int, out: NDArray[Any], at: int, stride: int
) -> None:
    """Put the `products` of row `chosen[j]` in `out[at + j × stride:]`."""
    lines, lanes = panels.lines, width(panels.lines)
    bundled = len(chosen) // BUNDLE * BUNDLE if rows.is_full else 0
    for j in range(0, bundled, BUNDLE):
        bundle = chosen[j], chosen[j + 1], chosen[j + 2], chosen[j + 3]
        for strip in range(0, lanes, lanes // STRIPS):
            _multiply_bundle(
                rows, bundle, lines, panel + strip, out, at + j * stride + strip, stride
            )
    for j in range(bundled, len(chosen)):
        store(out, at + j * stride, products(rows, chosen[Unsigned(j)], panels, panel))


@inlined
def _multiply_bundle(
    rows: Rows,
    bundle: Any,
    lines: NDArray[Any],
    strip: int,
    out: NDArray[Any],
    at: int,
    stride: int,
) -> None:
    (i, j, k, m), values, n, lanes = bundle, rows.values, rows.longest, width(lines)
    line = load_strip(lines, strip + lanes)
    a, b = line + rows.shifts[Unsigned(i)], line + rows.shifts[Unsigned(j)]
    c, d = line + rows.shifts[Unsigned(k)], line + rows.shifts[Unsigned(m)]
    for column in range(n):
        line = load_strip(lines, strip + lanes * (RESERVED_LINES + column))
        a = a + line * values[Unsigned(i * n + column)]
        b = b + line * values[Unsigned(j * n + column)]
        c = c + line * values[Unsigned(k * n + column)]
        d = d + line * values[Unsigned(m * n + column)]
    store(out, at, a)
    store(out, at + stride, b)
    store(out, at + 2 * stride, c)
    store(out, at + 3 * stride, d)


@compiled_lean
def fill_tile(
    rows: Rows, chosen: Indices, panels: Panels, packed: Indices, out: NDArray[Any]
) -> None:
    """out[i, j] = K(chosen[i], packed[j]), where the rows of `out` are padded to whole lanes."""
    lanes = width(out)
    for first in range(0, len(packed), lanes):
        some = packed[first : first + lanes]
        pack(panels, some, ZERO)
        multiply(rows, chosen, panels, ZERO, out, first, out.shape[1])
        unpack(panels, some)
    link_run(out, 0, out.size, panels.link, panels.degree)
