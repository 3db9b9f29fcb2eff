"""Find the table in a grid: below its titles, above its totals and footnotes."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from widemargin.io.grids import HEAD_ROWS, Grid, Texts
from widemargin.io.workbooks import TITLE_ROWS
from widemargin.workflow.names import name_key
from widemargin.workflow.numbers import is_number, is_word
from widemargin.workflow.text import count_of, quote, tidy

#: A sample of the table that is enough to tell a row of units from a row of data.
SAMPLE_ROWS, SAMPLE_COLUMNS = 20, 50
_SUMMARY = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r"\W*\d[\d.,]*( |$)")


def crop(grid: Grid, has_header: bool, expected: Collection[str]) -> Grid:
    """Return the header, if there is one, and the rows of data. Each cut leaves a note."""
    if not len(grid.cells):
        raise ValueError("The file is empty.")
    start = _find_start(grid, expected)
    if start:
        grid.notes.append(f"Skipped {count_of(start, grid.unit)} above the table.")
    stop = len(grid.cells)
    while stop - 1 > start and (what := _describe_footer(grid, start, stop - 1)):
        stop -= 1
        grid.notes.append(f"Skipped {grid.unit} {grid.places[stop]}, {what}.")
    grid = grid.take(slice(start, stop))
    if has_header:
        grid = _name_row_names(grid)
    if grid.separator is not None:
        _check_lengths(grid)
    return grid


def has_units_row(cells: Texts) -> bool:
    """Whether the first row has words, and no number, in the columns that hold numbers."""
    first = cells[0, :SAMPLE_COLUMNS].tolist()
    if len(cells) < 3 or any(map(_STARTS_WITH_NUMBER.match, first)):
        return False
    columns = cells[1:SAMPLE_ROWS, :SAMPLE_COLUMNS].T.tolist()
    is_numeric = [any(map(is_number, c)) and not any(map(is_word, c)) for c in columns]
    tops = [cell for cell, numeric in zip(first, is_numeric, strict=True) if numeric]
    return sum(map(is_word, tops)) >= max(2, len(tops) / 2)


def _find_start(grid: Grid, expected: Collection[str]) -> int:
    """The first row that has most of the table's width and, if any has, an expected name."""
    filled = grid.is_filled[:HEAD_ROWS].sum(axis=1)
    wide = np.flatnonzero(filled > np.median(filled[len(filled) // 2 :]) / 2)
    keys = {name_key(tidy(name)) for name in list(expected)[:SAMPLE_COLUMNS]}
    for row in wide[:TITLE_ROWS] if keys else ():
        cells = grid.cells[row].tolist()
        if sum(map(is_number, cells[:SAMPLE_COLUMNS])) > 1 and row != wide[0]:
            break
        if any(name_key(tidy(cell)) in keys for cell in cells):
            return int(row)
    usual_length = np.median(grid.lengths) if grid.separator else 0
    return int(next((row for row in wide if grid.lengths[row] >= usual_length - 1), wide[0]))


def _describe_footer(grid: Grid, start: int, row: int) -> str | None:
    column = int(grid.is_filled[row].argmax())
    first = tidy(grid.cells[row, column])
    if _SUMMARY.fullmatch(first) and first not in grid.cells[start + 1 : row, column].tolist():
        return f"which starts with {quote(first)}"
    filled, named = grid.is_filled[[row, start]].sum(axis=1)
    is_lone = filled == 1 and named > 1 and column == 0 and is_word(first)
    # A lone word in a row of full length may be the id of a sample that has no values.
    if is_lone and (" " in first or (grid.separator is not None and grid.lengths[row] == 1)):
        return "a note below the table"
    return None


def _name_row_names(grid: Grid) -> Grid:
    """R writes no header above its row names, which leaves the header one cell short."""
    length, rest = grid.lengths[0], grid.lengths[1:]
    is_short = grid.separator and len(rest) and length > 1 and (rest == length + 1).all()
    if not is_short or not grid.is_filled[1:, length].any():
        return grid
    if len(set(grid.cells[1:, 0].tolist())) < len(rest):
        return grid
    for table in grid.cells, grid.is_filled:
        table[0] = np.roll(table[0], 1)
    return replace(grid, lengths=np.full(len(grid.lengths), length + 1))


def _check_lengths(grid: Grid) -> None:
    """A row that is too long or too short would put values under the wrong names."""
    length = grid.lengths[0]
    named = np.flatnonzero(grid.is_filled[0])[-1] + 1
    is_long = grid.is_filled[:, length:].sum(axis=1) > 0
    if (is_wrong := is_long | (grid.lengths < named)).any():
        row = is_wrong.argmax()
        hint = f"Put quotes around a value that has a {grid.separator!r} in it."
        raise ValueError(
            f"Line {grid.places[row]} has {count_of(grid.lengths[row], 'cell')}, but line "
            f"{grid.places[0]} has {length}. {hint if is_long[row] else 'Is the line cut short?'}"
        )
