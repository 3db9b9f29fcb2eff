"""A grid's columns, as pandas' parser reads them on every core."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import split_range
from widemargin.io.tables.grids import Grid
from widemargin.threads import Workers
from widemargin.workflow.numbers import NO_NUMBER
from widemargin.workflow.text import NO_VALUE

#: A thread parses this many bytes at once, but enough rows to repay the fixed cost of a column.
BYTES_AT_ONCE, FEWEST_ROWS = 1 << 20, 2000
#: Before 3.1, pandas rounds correctly only if it is asked to, and threads then wait on each other.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_PRECISION = {} if _IS_EXACT else {"float_precision": "round_trip"}


def parse_values(grid: Grid, positions: Sequence[int], mark: str) -> dict[int, pd.Series]:
    """These columns, each of the type that pandas finds, with NaN for a cell that has no value."""
    return _parse(grid, positions, decimal=mark, na_values=NO_VALUE | NO_NUMBER, **_PRECISION)


def parse_texts(grid: Grid, positions: Sequence[int]) -> dict[int, pd.Series]:
    """These columns as they are typed, with NaN for an empty cell."""
    return _parse(grid, positions, dtype=str, na_values=[""]) if positions else {}


def has_leading_zeros(grid: Grid) -> bool:
    """Whether any cell is like 007, which the parser reads as 7."""
    edges = f'\n" {grid.separator or ","}'.encode()
    digits = re.compile(rb"\d+(?![^%s])" % edges)

    def search(text: bytes) -> bool:
        codes = np.frombuffer(text, np.uint8)
        is_digit = codes - ord("0") < 10
        before = np.flatnonzero((codes[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2])
        starts = 1 + before[np.isin(codes[before], list(edges))]
        return any(digits.match(text, start) for start in starts.tolist())

    return any(_map_batches(search, grid))


def _parse(grid: Grid, positions: Sequence[int], **options: Any) -> dict[int, pd.Series]:
    def parse(text: bytes) -> pd.DataFrame:
        batch = pd.read_csv(
            io.BytesIO(text),
            sep=grid.separator or ",",
            header=None,
            skiprows=1,
            usecols=positions,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            **options,
        )
        # Beside another batch's numbers, True would become 1.
        truths = batch.columns[batch.dtypes == "bool"]
        return batch.astype(dict.fromkeys(truths, object)) if len(truths) else batch

    batches = _map_batches(parse, grid)
    table = pd.concat(batches, ignore_index=True) if len(batches) > 1 else batches[0]
    return dict(table.items())


def _map_batches(task: Callable[[bytes], Any], grid: Grid) -> list[Any]:
    spans = split_range(len(grid.rows), max(BYTES_AT_ONCE // len(grid.rows[-1]), FEWEST_ROWS))
    workers = Workers(None if _IS_EXACT else 1)
    return workers.share(lambda rows: task(_encode(grid.take(rows))), spans)


def _encode(grid: Grid) -> bytes:
    """Each row after a line feed. pandas may fail on rows of unequal length, and stop at a NUL."""
    rows, separator = ["", *grid.rows], grid.separator or ","
    for row in np.flatnonzero(lacking := grid.width - grid.lengths).tolist():
        is_open = separator == " " == rows[1 + row][-1]  # Another space would start no new cell.
        rows[1 + row] += f'{separator}""' * (lacking[row] + is_open)
    return "\n".join(rows).encode().replace(b"\0", b"")
