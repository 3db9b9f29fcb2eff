"""Read CSV, TSV and xlsx files as people save them."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from widemargin.io.atomic import StrPath
from widemargin.io.columns import read_columns
from widemargin.io.faults import blaming
from widemargin.io.grids import Grid, Texts, read_grid
from widemargin.io.layout import crop, has_units_row
from widemargin.io.libsvm.table import is_libsvm, to_table
from widemargin.workflow.names import match_names, unnamed
from widemargin.workflow.numbers import MARKS
from widemargin.workflow.text import quote, quote_some, tidy


def read_table(
    path: StrPath,
    *,
    header: bool = True,
    transpose: bool = False,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    expected: Collection[str] = (),
    as_text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a table, whatever its separator, decimal mark, titles and empty rows.

    A LIBSVM data file gives the column "label", and one for each index.

    Parameters
    ----------
    header : bool, default=True
        Without one, the columns are named "column 1", "column 2" and so on.
    transpose : bool, default=False
        Whether the file has a sample in each column, and the names in its first column.
    sheet : str, optional
        By default, a workbook's first sheet that has an `expected` name, or else anything.
    encoding : str, default="utf-8"
        For a text file with no byte-order mark.
    decimal : {".", ","}, optional
        Needed only where no number in the file settles what "1,234" means.
    expected : collection of str
        Names that tell the header from the titles above it.
    as_text : collection of str
        Columns to keep as they are typed, even if they look like numbers.

    Returns
    -------
    DataFrame
        Its index is each row's place in the file, and `attrs["notes"]` says what was skipped.
    """
    content = Path(path).read_bytes()
    if is_libsvm(content):
        return to_table(path, content, expected)
    with blaming(path):
        if decimal not in (None, *MARKS):
            raise ValueError(f"The decimal mark must be '.' or ','; got {quote(decimal)}.")
        grid = read_grid(content, encoding, sheet, expected)
        grid = crop(grid, header, () if transpose else expected)
        names, cells, index = _orient(grid, header, transpose)
        typed = set(match_names(list(as_text), names).values())
        table = read_columns(cells, names, index, typed, decimal, grid.separator)
    table.attrs["notes"] = grid.notes
    return table


def _orient(grid: Grid, header: bool, transpose: bool) -> tuple[list[str], Texts, pd.Index]:
    """Return the names, a row of cells for each sample, and each sample's place in the file."""
    cells, used = grid.cells, np.arange(grid.is_filled.shape[1])
    if not grid.is_filled[0].all():
        used = np.flatnonzero(grid.is_filled.any(axis=0))
        cells = cells[:, used]
    index = pd.Index(grid.places, name=grid.unit)
    if transpose:
        index, used = pd.Index(used + 1, name="column"), np.arange(len(cells))
        cells = cells.T
    names = [unnamed(position) for position in used.tolist()]
    if header:
        names = [tidy(cell) or name for cell, name in zip(cells[0].tolist(), names, strict=True)]
        cells, index = cells[1:], index[1:]
    if not len(cells):
        raise ValueError("There are names of columns, but no rows of data.")
    if header and has_units_row(cells):
        grid.notes.append(f"Skipped {index.name} {index[0]}, which has units and no numbers.")
        cells, index = cells[1:], index[1:]
    return _number_repeats(names, grid.notes), cells, index


def _number_repeats(names: list[str], notes: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    taken, distinct = set(names), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    if repeated := [name for name, count in seen.items() if count > 1]:
        notes.append(f"Numbered the columns that share a name: {quote_some(repeated)}.")
    return distinct
