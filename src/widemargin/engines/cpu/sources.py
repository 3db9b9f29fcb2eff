"""Where SMO gets a block's kernel values: from rows that it packs, or from kept kernel rows.

With no source, the block has them all already. The first two functions exist in compiled form
only, and the source's type picks each one's body.
"""

from typing import Any

from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from widemargin.arrays import Indices
from widemargin.compiling import OPTIONS, ZERO, Unsigned, inlined
from widemargin.engines.cpu.block import Block
from widemargin.engines.cpu.lanes import width
from widemargin.engines.cpu.links import link_run
from widemargin.engines.cpu.panels import RESERVED_LINES, Panels, pack
from widemargin.engines.cpu.products import BUNDLE, multiply
from widemargin.engines.cpu.rows import GramRows, row_start

Source = Panels | GramRows | None


def open_source(source: Source, rows: Indices) -> None:
    """Get ready to make the block's rows."""
    raise NotImplementedError


def make_row(source: Source, block: Block, size: int, i: int, made: int) -> int:
    """Make member i's row after the `made` that there are, and return their new count."""
    raise NotImplementedError


@overload(open_source, jit_options=OPTIONS, strict=False)
def _choose_open(source: Any, rows: Any) -> Any:
    if isinstance(source, types.NoneType) or source.instance_class is GramRows:
        return lambda source, rows: None
    return lambda source, rows: pack(source, rows, ZERO)


@overload(make_row, jit_options=OPTIONS, strict=False)
def _choose_make_row(source: Any, block: Any, size: Any, i: Any, made: Any) -> Any:
    if isinstance(source, types.NoneType):
        return lambda source, block, size, i, made: made
    return _copy_row if source.instance_class is GramRows else _compute_row


def _copy_row(source: Any, block: Block, size: int, i: int, made: int) -> int:
    rows, matrix = block.rows, block.matrix
    block.made_at[i], start = made * size, row_start(source, Unsigned(rows[i]))
    for t in range(size):
        matrix[Unsigned(made * size + t)] = source.values[start + Unsigned(rows[t])]
    return made + 1


def _compute_row(source: Any, block: Block, size: int, i: int, made: int) -> int:
    """Free variables nearly all move, and a bundle of rows costs little more than two alone."""
    first, count = i - i % BUNDLE, BUNDLE if source.rows.is_full else 1
    for t in range(first, first + BUNDLE):
        if block.made_at[t] >= 0 or block.up[t] + block.down[t] > 0:
            count = 1
    first = first if count > 1 else i
    for t in range(count):
        block.made_at[first + t] = (made + t) * size
    compute_rows(source, block.rows[first : first + count], size, block.matrix, made * size)
    return made + count


@inlined
def compute_rows(panels: Panels, chosen: Indices, size: int, out: NDArray[Any], at: int) -> None:
    """Put the chosen rows' kernel values with the `size` packed ones end to end, from `at` on."""
    lanes = width(out)
    stride = (RESERVED_LINES + panels.columns) * lanes
    for panel in range(size // lanes):
        multiply(panels.rows, chosen, panels, panel * stride, out, at + panel * lanes, size)
    link_run(out, at, at + len(chosen) * size, panels.link, panels.degree)
