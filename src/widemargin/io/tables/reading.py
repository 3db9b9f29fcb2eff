"""`read_table`: from a file to its rows, its names and its columns."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from widemargin import collector
from widemargin.io.atomic import StrPath
from widemargin.io.faults import blaming
from widemargin.io.libsvm.table import is_libsvm, to_table
from widemargin.io.tables.columns import read_columns
from widemargin.io.tables.delimited import read_delimited
from widemargin.io.tables.grids import Grid
from widemargin.io.tables.layout import crop, find_used_columns, has_units_row
from widemargin.io.tables.workbooks import is_workbook, read_sheet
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
    with blaming(path), collector.paused():
        if decimal not in (None, *MARKS):
            raise ValueError(f"The decimal mark must be '.' or ','; got {quote(decimal)}.")
        if is_workbook(content):
            grid = read_sheet(content, sheet, expected)
        elif sheet is None:
            grid = read_delimited(content, encoding)
        else:
            raise ValueError("This is a text file, which has no sheets.")
        del content  # The rows take as much memory again.
        grid = crop(grid, header, () if transpose else expected)
        names, grid = _take_names(grid.transposed() if transpose else grid, header)
        typed = set(match_names(list(as_text), names.values()).values())
        table = read_columns(grid, names, {k for k in names if names[k] in typed}, decimal)
    table.attrs["notes"] = grid.notes
    return table


def _take_names(grid: Grid, header: bool) -> tuple[dict[int, str], Grid]:
    """Return the name of each column that is in use, by its position, and the rows of data."""
    used = find_used_columns(grid)
    names = [unnamed(position) for position in used]
    if header:
        first, grid = next(grid.padded(1)), grid.take(slice(1, None))
        names = [tidy(first[position]) or name for position, name in zip(used, names, strict=True)]
    if not grid.rows:
        raise ValueError("There are names of columns, but no rows of data.")
    if header and has_units_row(grid, used):
        grid.notes.append(f"Skipped {grid.unit} {grid.places[0]}, which has units and no numbers.")
        grid = grid.take(slice(1, None))
    return dict(zip(used, _number_repeats(names, grid.notes), strict=True)), grid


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
