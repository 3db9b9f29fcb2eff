"""A sheet of an Excel workbook, as the CSV text that holds its cells."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np

from widemargin.arrays import Indices
from widemargin.io.cell_array import check_size
from widemargin.workflow.names import name_key
from widemargin.workflow.text import quote, quote_some, tidy

#: The rows among which the header is looked for.
TITLE_ROWS = 20


def read_sheet(
    content: bytes, sheet: str | None, expected: Collection[str]
) -> tuple[bytes, Indices, list[str]]:
    """Return the text, the sheet's row for each of its lines, and notes.

    By default the first sheet is read that has an `expected` name, or else anything.
    """
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            names = [page.title for page in book.worksheets if page.sheet_state == "visible"]
            if sheet is not None and sheet not in book.sheetnames:
                raise ValueError(f"There is no sheet {quote(sheet)}, only {quote_some(names)}.")
            name, notes = sheet or names[0], []
            if sheet is None and len(names) > 1:
                name = max(names, key=lambda one: _promise(book[one], expected))
                notes = [f"Read the sheet {quote(name)}; --sheet picks another."]
            records = [_to_csv(row) for row in _rows_of(book[name])] or [b"\n"]
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, OSError, EOFError) as error:
        raise ValueError(f"This is not an xlsx workbook, or it is damaged ({error}).") from None
    heights = [len(record.splitlines()) for record in records]
    return b"".join(records), np.arange(1, len(records) + 1).repeat(heights), notes


def _promise(sheet: Any, expected: Collection[str]) -> tuple[bool, bool]:
    """Whether the top of a sheet has an expected name, and whether it has anything."""
    rows = islice(filter(None, _rows_of(sheet)), TITLE_ROWS)
    keys = {name_key(tidy(cell)) for row in rows for cell in row}
    return any(name_key(tidy(name)) in keys for name in expected), bool(keys)


def _rows_of(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs declare them wrongly.
    n_cells = 0
    for row in sheet.iter_rows(values_only=True):
        cells = ["" if value is None else str(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        check_size(n_cells := n_cells + len(cells))
        yield cells


def _to_csv(row: list[str]) -> bytes:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(row)
    return text.getvalue().encode()
