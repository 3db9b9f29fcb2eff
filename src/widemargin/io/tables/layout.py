"""Find the table in a grid: below its titles, above its totals and footnotes."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from widemargin.io.tables.grids import (
    HEAD_ROWS,
    SAMPLE_ROWS,
    TITLE_ROWS,
    Grid,
    is_filled,
    join,
    split,
)
from widemargin.io.tables.parsing import parse_texts
from widemargin.workflow.names import name_key
from widemargin.workflow.numbers import is_number, is_word
from widemargin.workflow.text import count_of, quote, tidy

#: Columns that are enough to tell a row of names or units from a row of data.
SAMPLE_COLUMNS = 50
_SUMMARY = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_STARTS_WITH_NUMBER = re.compile(r"\W*\d[\d.,]*( |$)")


def crop(grid: Grid, has_header: bool, expected: Collection[str]) -> Grid:
    """Return the header, if there is one, and the rows of data. Each cut leaves a note."""
    if not grid.rows:
        raise ValueError("The file is empty.")
    start = _find_start(grid, expected)
    if start:
        grid.notes.append(f"Skipped {count_of(start, grid.unit)} above the table.")
    stop = len(grid.rows)
    while stop - 1 > start and (what := _describe_footer(grid, start, stop - 1)):
        stop -= 1
        grid.notes.append(f"Skipped {grid.unit} {grid.places[stop]}, {what}.")
    grid = replace(grid.take(slice(start, stop)), width=int(grid.lengths[start:stop].max()))
    if has_header:
        grid = _name_row_names(grid)
    if grid.separator is not None:
        _check_lengths(grid)
    return grid


def find_used_columns(grid: Grid) -> list[int]:
    """The positions of the columns that have a name or a value."""
    tops = list(zip(*grid.padded(SAMPLE_ROWS), strict=True))
    blank = parse_texts(grid, [k for k, cells in enumerate(tops) if not is_filled(cells)])
    return [k for k in range(len(tops)) if k not in blank or is_filled(blank[k].dropna())]


def has_units_row(grid: Grid, used: list[int]) -> bool:
    """Whether the first row has words, and no number, in the columns that hold numbers."""
    rows = ([row[k] for k in used[:SAMPLE_COLUMNS]] for row in grid.padded(SAMPLE_ROWS))
    first = next(rows)
    if len(grid.rows) < 3 or any(map(_STARTS_WITH_NUMBER.match, first)):
        return False
    columns = zip(*rows, strict=True)
    is_numeric = [any(map(is_number, c)) and not any(map(is_word, c)) for c in columns]
    tops = [cell for cell, numeric in zip(first, is_numeric, strict=True) if numeric]
    return sum(map(is_word, tops)) >= max(2, len(tops) / 2)


def _filled_positions(cells: list[str]) -> list[int]:
    return [position for position, cell in enumerate(cells) if cell.strip()]


def _find_start(grid: Grid, expected: Collection[str]) -> int:
    """The first row that has most of the table's width and, if any has, an expected name."""
    head = list(split(grid.rows[:HEAD_ROWS], grid.separator))
    filled = np.array([len(row) - list(map(str.strip, row)).count("") for row in head])
    wide = np.flatnonzero(filled > np.median(filled[len(filled) // 2 :]) / 2)
    keys = {name_key(tidy(name)) for name in list(expected)[:SAMPLE_COLUMNS]}
    for row in wide[:TITLE_ROWS] if keys else ():
        if sum(map(is_number, head[row][:SAMPLE_COLUMNS])) > 1 and row != wide[0]:
            break
        if any(name_key(tidy(cell)) in keys for cell in head[row]):
            return int(row)
    usual_length = np.median(grid.lengths) if grid.separator else 0
    return int(next((row for row in wide if grid.lengths[row] >= usual_length - 1), wide[0]))


def _describe_footer(grid: Grid, start: int, row: int) -> str | None:
    cells = grid.cells(row)
    column, *others = _filled_positions(cells)
    if _SUMMARY.fullmatch(first := tidy(cells[column])):
        above = split(
            (text for text in grid.rows[start + 1 : row] if first in text), grid.separator
        )
        if not any(one[column : column + 1] == [first] for one in above):
            return f"which starts with {quote(first)}"
    if others or column or not is_word(first) or len(_filled_positions(grid.cells(start))) < 2:
        return None
    # A lone word in a row of full length may be the id of a sample that has no values.
    is_note = " " in first or (grid.separator is not None and len(cells) == 1)
    return "a note below the table" if is_note else None


def _name_row_names(grid: Grid) -> Grid:
    """R writes no header above its row names, which leaves the header one cell short."""
    length, rest, body = grid.lengths[0], grid.lengths[1:], grid.take(slice(1, None))
    if not (grid.separator and len(rest) and length > 1 and (rest == length + 1).all()):
        return grid
    firsts, lasts = parse_texts(body, [0, int(length)]).values()
    if not firsts.is_unique or not is_filled(lasts.dropna()):
        return grid
    rows = [join(["", *grid.cells(0)], grid.separator), *body.rows]
    return replace(grid, rows=rows, lengths=np.full(len(rows), length + 1))


def _check_lengths(grid: Grid) -> None:
    """A row that is too long or too short would put values under the wrong names."""
    length, named = grid.lengths[0], _filled_positions(grid.cells(0))[-1] + 1
    for row in np.flatnonzero((grid.lengths > length) | (grid.lengths < named)).tolist():
        if (is_long := is_filled(grid.cells(row)[length:])) or grid.lengths[row] < named:
            hint = f"Put quotes around a value that has a {grid.separator!r} in it."
            raise ValueError(
                f"Line {grid.places[row]} has {count_of(grid.lengths[row], 'cell')}, but line "
                f"{grid.places[0]} has {length}. {hint if is_long else 'Is the line cut short?'}"
            )
