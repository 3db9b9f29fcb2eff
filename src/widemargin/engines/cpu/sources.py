"""Where SMO gets a block's kernel values: from rows that it packs, or from kept kernel rows.

With no source, the block has them all already. The two functions exist in compiled form only,
and the source's type picks each one's body.
"""

from typing import Any

from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from widemargin.arrays import Indices
from widemargin.compiling import OPTIONS
from widemargin.engines.cpu.lanes import store, width
from widemargin.engines.cpu.links import link_run
from widemargin.engines.cpu.panels import RESERVED_LINES, ZERO, Panels, Unsigned, pack, products
from widemargin.engines.cpu.rows import GramRows, row_start

Source = Panels | GramRows | None


def open_source(source: Source, rows: Indices) -> None:
    """Get ready to make the block's rows."""
    raise NotImplementedError


def make_row(source: Source, rows: Indices, size: int, i: int, out: NDArray[Any], at: int) -> None:
    raise NotImplementedError


@overload(open_source, jit_options=OPTIONS, strict=False)
def _choose_open(source: Any, rows: Any) -> Any:
    if isinstance(source, types.NoneType) or source.instance_class is GramRows:
        return lambda source, rows: None
    return lambda source, rows: pack(source, rows, ZERO)


@overload(make_row, jit_options=OPTIONS, strict=False)
def _choose_make_row(source: Any, rows: Any, size: Any, i: Any, out: Any, at: Any) -> Any:
    if isinstance(source, types.NoneType):
        return lambda source, rows, size, i, out, at: None
    return _copy_row if source.instance_class is GramRows else _compute_row


def _copy_row(source: Any, rows: Indices, size: int, i: int, out: NDArray[Any], at: int) -> None:
    start = row_start(source, Unsigned(rows[i]))
    for t in range(size):
        out[Unsigned(at + t)] = source.values[start + Unsigned(rows[t])]


def _compute_row(source: Any, rows: Indices, size: int, i: int, out: NDArray[Any], at: int) -> None:
    lanes = width(out)
    stride = (RESERVED_LINES + source.columns) * lanes
    for panel in range(size // lanes):
        store(out, at + panel * lanes, products(source.rows, rows[i], source, panel * stride))
    link_run(out, at, at + size, source.link, source.degree)
