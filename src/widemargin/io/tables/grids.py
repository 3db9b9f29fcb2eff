"""The rows of a table, each still one text, with its place in the file and its count of cells."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from widemargin.arrays import Indices

#: Cells that a table may have, empty ones included.
MOST_CELLS = 500_000_000
#: The rows that are looked at to tell how a file is laid out, those among which the header is
#: looked for, and those that show what each column holds.
HEAD_ROWS, TITLE_ROWS, SAMPLE_ROWS = 200, 20, 20

#: A row's place in the file, from 1, and its cells.
Record = tuple[int, list[str]]


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that are not empty, as CSV."""

    rows: list[str]
    #: Where each row starts in the file, from 1, and how many cells it has there.
    places: Indices
    lengths: Indices
    #: No row has more cells than this.
    width: int
    #: None for a sheet.
    separator: str | None
    #: What `places` counts.
    unit: str
    notes: list[str] = field(default_factory=list)
    #: Whether a sheet held fractions as numbers, whose points cannot be there to group thousands.
    has_floats: bool = False

    @classmethod
    def of(
        cls, records: Iterable[Record], separator: str | None, unit: str, notes: list[str]
    ) -> "Grid":
        rows, places, lengths, width = [], [], [], 0
        for place, cells in records:
            if is_filled(cells):
                rows.append(join(cells, separator))
                places.append(place)
                lengths.append(len(cells))
                check_size(len(rows), width := max(width, len(cells)))
        arrays = np.array(places, np.int64), np.array(lengths, np.int64)
        return cls(rows, *arrays, width, separator, unit, notes)

    def take(self, rows: slice) -> "Grid":
        places, lengths = self.places[rows], self.lengths[rows]
        return replace(self, rows=self.rows[rows], places=places, lengths=lengths)

    def cells(self, row: int) -> list[str]:
        return next(split([self.rows[row]], self.separator))

    def padded(self, count: int | None = None) -> Iterator[list[str]]:
        """The cells of the first rows, each row filled up to the width."""
        for row in split(self.rows[:count], self.separator):
            yield row + [""] * (self.width - len(row))

    def transposed(self) -> "Grid":
        # NumPy's strings take a quarter of the memory of Python's.
        cells = np.empty((self.width, len(self.rows)), np.dtypes.StringDType())
        for position, row in enumerate(self.padded()):
            cells[:, position] = row
        records = enumerate((column.tolist() for column in cells), start=1)
        grid = Grid.of(records, self.separator, "column", self.notes)
        return replace(grid, has_floats=self.has_floats)


def reader_of(lines: Iterable[str], separator: str | None) -> Any:
    # Without `strict`, a quote that is never closed would swallow the rest of the file.
    return csv.reader(lines, delimiter=separator or ",", skipinitialspace=True, strict=True)


def split(rows: Iterable[str], separator: str | None) -> Iterator[list[str]]:
    """The cells of a grid's rows, whose quotes are known to be in place."""
    try:
        yield from reader_of(rows, separator)
    except csv.Error as error:
        raise ValueError(f"A cell is too long ({error}).") from None


def join(cells: list[str], separator: str | None) -> str:
    """The inverse of `split`, for one row. `csv.writer` takes three times as long."""
    return '"' + f'"{separator or ","}"'.join([cell.replace('"', '""') for cell in cells]) + '"'


def is_filled(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def check_size(n_rows: int, width: int) -> None:
    if n_rows * width > MOST_CELLS:
        raise ValueError(f"The table has more than the limit of {MOST_CELLS:,} cells.")
