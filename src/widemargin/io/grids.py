"""A delimited text file or an Excel sheet, as a rectangle of text."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import webencodings
from numpy.typing import NDArray

from widemargin.arrays import Indices, Mask
from widemargin.io.workbooks import Record, open_sheet
from widemargin.workflow.text import quote

#: In order of preference: commas also turn up inside numbers, and spaces inside anything.
SEPARATORS = "\t;|, "
#: The rows that are looked at to tell how a file is laid out.
HEAD_ROWS = 200
#: Cells are packed this many at a time, so that few are ever Python strings.
CELLS_AT_ONCE = 20_000
#: Cells that a table may have, empty ones included. They take 16 bytes each to read.
MOST_CELLS = 500_000_000
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

#: An array of `TEXT`, which takes a quarter of the memory of Python's strings.
Texts: TypeAlias = NDArray[Any]
TEXT = np.dtypes.StringDType()


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that are not empty, each padded to the longest."""

    cells: Texts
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
        with open_sheet(content, sheet, expected) as (records, notes):
            return Grid(*_pack(records), None, notes)
    if sheet is not None:
        raise ValueError("This is a text file, which has no sheets.")
    lines = io.TextIOWrapper(io.BytesIO(_decode(content, encoding).encode()), "utf-8")
    separator = _find_separator(list(islice(filter(str.strip, lines), HEAD_ROWS)))
    lines.seek(0)
    return Grid(*_pack(_split(lines, separator)), separator)


def _decode(content: bytes, encoding: str) -> str:
    try:
        return webencodings.decode(content, encoding, errors="strict")[0]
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


def _split(lines: Iterable[str], separator: str) -> Iterator[Record]:
    # Without `strict`, a quote that is never closed would swallow the rest of the file.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Line {start} has a quotation mark out of place ({error}).") from None


def _pack(records: Iterator[Record]) -> tuple[Texts, Mask, Indices, Indices]:
    """The rows that are not empty, as `Grid` holds them."""
    records = (record for record in records if any(map(str.strip, record[1])))
    blocks: list[Texts] = []
    places, lengths, width = [], [], 0
    while batch := list(islice(records, 1 + CELLS_AT_ONCE // (width or CELLS_AT_ONCE))):
        places += [place for place, _ in batch]
        lengths += [len(row) for _, row in batch]
        width = max(width, *lengths[-len(batch) :])
        if width * len(places) > MOST_CELLS:
            raise ValueError(f"The table has more than the limit of {MOST_CELLS:,} cells.")
        rows = [row if len(row) == width else row + [""] * (width - len(row)) for _, row in batch]
        blocks.append(np.array(rows, TEXT))
    cells, start = np.zeros((len(places), width), TEXT, order="F"), 0  # It is read by columns.
    for block in blocks:
        cells[start : start + len(block), : block.shape[1]] = block
        start += len(block)
    is_filled = cells.astype(bool) & ~np.strings.isspace(cells)
    return cells, is_filled, np.array(places, np.int64), np.array(lengths, np.int64)
