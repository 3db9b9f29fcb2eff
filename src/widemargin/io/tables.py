"""Read CSV, TSV and xlsx files as people save them."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import Floats
from widemargin.io.atomic import StrPath
from widemargin.io.grids import Grid, read_grid
from widemargin.io.layout import crop, has_units_row
from widemargin.io.libsvm.table import is_libsvm, to_table
from widemargin.workflow.cells import describe_doubt
from widemargin.workflow.names import match_names, naming, unnamed
from widemargin.workflow.numbers import MARKS, Texts, readings
from widemargin.workflow.text import quote, quote_some, tidy

#: Whole numbers from here on lose digits in a float.
EXACT_BELOW = 2.0**53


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
    with naming(path):
        if decimal not in (None, *MARKS):
            raise ValueError(f"The decimal mark must be '.' or ','; got {quote(decimal)}.")
        grid = read_grid(content, encoding, sheet, expected)
        grid = crop(grid, header, () if transpose else expected)
        names, cells, index = _orient(grid, header, transpose)
        texts = dict(zip(names, cells.T, strict=True))
        typed = set(match_names(list(as_text), names).values())
        found = {name: readings(texts[name]) for name in names if name not in typed}
        numbers = _settle_marks(found, texts, index, decimal, grid.separator)
        columns = {name: _choose_type(texts[name], numbers.get(name)) for name in names}
    table = pd.DataFrame(columns, index)
    table.attrs["notes"] = grid.notes
    return table


def _orient(grid: Grid, header: bool, transpose: bool) -> tuple[list[str], Texts, pd.Index]:
    """Return the names, a row of cells for each sample, and each sample's place in the file."""
    used = np.flatnonzero(grid.is_filled.any(axis=0))
    cells = grid.cells if len(used) == grid.cells.shape[1] else grid.cells[:, used]
    index = pd.Index(grid.places, name=grid.unit)
    if transpose:
        cells, index, used = cells.T, pd.Index(used + 1, name="column"), np.arange(len(cells))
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


def _settle_marks(
    found: dict[str, dict[str, Floats]],
    texts: dict[str, Texts],
    index: pd.Index,
    decimal: str | None,
    separator: str | None,
) -> dict[str, Floats]:
    """A column that reads both ways takes the decimal mark of those that read only one way."""
    proven = {mark for ways in found.values() if len(ways) == 1 for mark in ways if mark}
    numbers = {}
    for name, ways in found.items():
        if len(ways) == 1:
            [numbers[name]] = ways.values()
        elif ways:
            mark = decimal or (next(iter(proven)) if len(proven) == 1 else None)
            has_comma = any("," in text for text in texts[name].tolist())
            # Points group thousands only in text files, and in those that use decimal commas.
            if not has_comma and (separator is None or (not mark and separator != ";")):
                mark = "."
            if mark is None:
                column = pd.Series(texts[name].tolist(), index, name=name)
                raise ValueError(describe_doubt(column, ways))
            numbers[name] = ways[mark]
    return numbers


def _choose_type(texts: Texts, numbers: Floats | None) -> Any:
    """Whole numbers stay text where a number would lose something, as 007 would."""
    if numbers is not None:
        if (numbers != np.round(numbers))[~np.isnan(numbers)].any():
            return numbers
        is_long, is_positive = np.abs(numbers) >= EXACT_BELOW, numbers > 0
        positives = texts[is_positive]
        would_lose = np.strings.startswith(positives, "0") | is_long[is_positive]
        if not np.strings.isdigit(positives[would_lose]).any():
            return numbers if np.isnan(numbers).any() or is_long.any() else numbers.astype(np.int64)
    return np.where(texts == "", None, texts.astype(object))  # type: ignore[call-overload]
