"""A sheet of an Excel workbook, as rows of text."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from widemargin.io.tables.grids import TITLE_ROWS, Grid
from widemargin.workflow.names import name_key
from widemargin.workflow.text import quote, quote_some, tidy

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP, OLD_EXCEL))


def read_sheet(content: bytes, sheet: str | None, expected: Collection[str]) -> Grid:
    """By default the first sheet is read that has an `expected` name, or else anything."""
    if content.startswith(OLD_EXCEL):
        raise ValueError("This is an old or password-protected Excel file. Save it as xlsx or CSV.")
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            pages = {page.title: page for page in book.worksheets}  # Charts are not among them.
            names = [name for name, page in pages.items() if page.sheet_state == "visible"]
            if not names:
                raise ValueError("The workbook has no sheet of cells.")
            if sheet is not None and sheet not in pages:
                raise ValueError(f"There is no sheet {quote(sheet)}, only {quote_some(names)}.")
            name, notes = sheet or names[0], []
            if sheet is None and len(names) > 1:
                name = max(names, key=lambda one: _promise(pages[one], expected))
                notes = [f"Read the sheet {quote(name)}; --sheet picks another."]
            kinds: set[type] = set()
            grid = Grid.of(enumerate(_rows_of(pages[name], kinds), start=1), None, "row", notes)
            return replace(grid, has_floats=float in kinds)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, OSError, EOFError) as error:
        raise ValueError(f"This is not an xlsx workbook, or it is damaged ({error}).") from None


def _promise(sheet: Any, expected: Collection[str]) -> tuple[bool, bool]:
    """Whether the top of a sheet has an expected name, and whether it has anything."""
    rows = islice(filter(None, _rows_of(sheet, set())), TITLE_ROWS)
    keys = {name_key(tidy(cell)) for row in rows for cell in row}
    return any(name_key(tidy(name)) in keys for name in expected), bool(keys)


def _rows_of(sheet: Any, kinds: set[type]) -> Iterator[list[str]]:
    """Each row as text. The types that its cells had are added to `kinds`."""
    sheet.reset_dimensions()  # Some programs declare them wrongly.
    for row in sheet.iter_rows(values_only=True):
        kinds.update(map(type, row))
        cells = ["" if value is None else str(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        yield cells
