"""A delimited text file or an Excel sheet, as a rectangle of text."""

import csv
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from widemargin.arrays import Indices, Mask
from widemargin.io.cell_array import CellArray, lines_of, split_cells
from widemargin.io.scanning.characters import to_utf8
from widemargin.io.workbooks import read_sheet
from widemargin.workflow.text import quote

#: In order of preference: commas also turn up inside numbers, and spaces inside anything.
SEPARATORS = "\t;|, "
#: The rows that are looked at to tell how a file is laid out.
HEAD_ROWS = 200
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that are not empty, each padded to the longest."""

    cells: CellArray
    #: Which cells have more than spaces.
    is_filled: Mask
    #: Where each row starts in the file, from 1, and how many cells it has there.
    places: Indices
    lengths: Indices
    #: None for a sheet.
    separator: str | None
    notes: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return "row" if self.separator is None else "line"

    def take(self, rows: slice) -> "Grid":
        parts = self.cells[rows], self.is_filled[rows], self.places[rows], self.lengths[rows]
        return Grid(*parts, self.separator, self.notes)


def read_grid(content: bytes, encoding: str, sheet: str | None, expected: Collection[str]) -> Grid:
    """Of a workbook's sheets, the first is read that has an `expected` name, or else anything."""
    if content.startswith(_OLD_EXCEL):
        raise ValueError("This is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if content.startswith(_ZIP):
        text, rows, notes = read_sheet(content, sheet, expected)
        cells, is_filled, lines, lengths = split_cells(text, ",")
        return Grid(cells, is_filled, rows[lines - 1], lengths, None, notes)
    if sheet is not None:
        raise ValueError("This is a text file, which has no sheets.")
    text = _decode(content, encoding)
    separator = _find_separator(list(islice(filter(str.strip, lines_of(text)), HEAD_ROWS)))
    return Grid(*split_cells(text, separator), separator)


def _decode(content: bytes, encoding: str) -> bytes:
    try:
        return to_utf8(content, encoding, errors="strict")
    except LookupError:
        raise ValueError(f"There is no encoding named {quote(encoding)}.") from None
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise ValueError(
            f"Line {line} is not {error.encoding} text. Save the file as CSV UTF-8, or name its "
            "encoding, as in --encoding windows-1252."
        ) from None


def _find_separator(head: list[str]) -> str:
    """The separator that splits the most rows into the same number of cells."""

    present = [one for one in SEPARATORS if any(one in line for line in head)]
    if present == [","]:
        return ","

    def agreement(separator: str) -> float:
        if separator not in present:
            return 0
        lengths: Counter[int] = Counter()
        with suppress(csv.Error):
            for row in csv.reader(head, delimiter=separator, skipinitialspace=True):
                lengths[len(row)] += 1
        return max((count for length, count in lengths.items() if length > 1), default=0)

    best = max(SEPARATORS[:-1], key=agreement)
    is_spaced = agreement(" ") >= len(head) - 1 > 1 and agreement(best) <= len(head) / 2
    return " " if is_spaced else best
