"""Each column of a table as numbers, with the file's decimal mark, or else as text.

pandas' parser reads plain numbers with the mark that the first rows suggest. A column is read from
its spellings only if it holds anything else, or if its spelling may change what it means.
"""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from widemargin.arrays import Floats
from widemargin.io.tables.grids import SAMPLE_ROWS, Grid
from widemargin.io.tables.parsing import has_leading_zeros, parse_texts, parse_values
from widemargin.workflow.cells import describe_doubt, list_spellings
from widemargin.workflow.numbers import EXACT_BELOW, readings


def read_columns(
    grid: Grid, names: dict[int, str], as_text: Collection[int], decimal: str | None
) -> pd.DataFrame:
    """A column that reads both ways takes the decimal mark of those that read only one way."""
    sample = list(grid.padded(SAMPLE_ROWS))
    guess = decimal or ("," if _proves(",", sample, names) else ".")
    numbers, texts = _parse(grid, list(names), as_text, guess)
    spelled = {k: _Spelled(column, k in as_text) for k, column in texts.items()}

    proven = _proven(spelled) | ({guess} if _proves(guess, sample, numbers) else set())
    beside_digit = re.compile(rf"\{guess}(\d|(?<=\d.))")
    if not decimal and proven != {guess} and any(map(beside_digit.search, grid.rows)):
        in_doubt = [k for k, values in numbers.items() if values.dtype.kind == "f"]
        spelled |= {k: _Spelled(column) for k, column in parse_texts(grid, in_doubt).items()}
        proven |= _proven(spelled)
    usual = decimal or (proven.pop() if len(proven) == 1 else None)
    # Points group thousands only in text, and in files that use decimal commas.
    is_point = grid.has_floats or (not usual and grid.separator != ";")

    index = pd.Index(grid.places, name=grid.unit)
    columns = {
        name: spelled[k].read(usual, is_point, index, name) if k in spelled else _narrow(numbers[k])
        for k, name in names.items()
    }
    return pd.DataFrame(columns, index)  # It copies: the parser's columns are read-only.


def _parse(
    grid: Grid, positions: list[int], as_text: Collection[int], mark: str
) -> tuple[dict[int, NDArray[Any]], dict[int, pd.Series]]:
    """The columns of plain numbers, and the others as they are typed."""
    numbers, texts = {}, {}
    for k, column in parse_values(grid, positions, mark).items():
        if (values := column.values).dtype.kind in "if" and k not in as_text:
            numbers[k] = values
        # pandas leaves "" among numbers too long for it, and elsewhere forgets how NA was spelled.
        elif infer_dtype(column) == "string" and not (column.hasnans or (values == "").any()):
            texts[k] = column
    whole = [k for k, values in numbers.items() if not _has_fractions(values)]
    is_padded = bool(whole) and has_leading_zeros(grid)
    unread = [k for k in positions if k not in numbers and k not in texts]
    unread += [k for k in whole if is_padded or _is_long(numbers[k])]
    for k, column in parse_texts(grid, unread).items():
        if k not in numbers or _are_ids(column, numbers[k]):
            texts[k] = column
    return {k: values for k, values in numbers.items() if k not in texts}, texts


class _Spelled:
    """A column of text, and each way in which all of it reads as numbers."""

    def __init__(self, column: pd.Series, stays_text: bool = False) -> None:
        self._column, self.ways = column, dict[str, Floats]()
        # Most columns of words end at their first cell.
        if not stays_text and (pd.isna(first := column.iat[0]) or readings([first])):
            self._codes, self._spellings = list_spellings(column)
            self.ways = readings(self._spellings)

    def read(self, usual: str | None, is_point: bool, index: pd.Index, name: str) -> Any:
        mark: str | None = next(iter(self.ways), "")
        if len(self.ways) > 1:
            mark = "." if is_point and "," not in "".join(self._spellings) else usual
        if mark is None:
            ways = {one: values[self._codes] for one, values in self.ways.items()}
            raise ValueError(describe_doubt(pd.Series(self._column.array, index, name=name), ways))
        if mark not in self.ways or _are_ids(self._column, values := self.ways[mark][self._codes]):
            return self._column.array
        return _narrow(values)


def _proven(columns: dict[int, _Spelled]) -> set[str]:
    return {mark for one in columns.values() if len(one.ways) == 1 for mark in one.ways if mark}


def _proves(mark: str, rows: list[list[str]], positions: Iterable[int]) -> bool:
    """Whether any of these cells is a number with this decimal mark, and none with the other."""
    cells = (row[k] for row in rows if mark in "".join(row) for k in positions)
    return any(mark in cell and list(readings([cell])) == [mark] for cell in cells)


def _has_fractions(values: NDArray[Any]) -> bool:
    if values.dtype.kind == "i":
        return False
    return values.item(0) % 1 > 0 or bool((np.floor(values) < values).any())


def _are_ids(column: pd.Series, values: NDArray[Any]) -> bool:
    """Whole numbers stay text where a number would lose something, as 007 would."""
    if _has_fractions(values):
        return False
    is_padded = (values > 0) & column.str.startswith("0", na=False).to_numpy(bool)
    return any(cell.strip().isdigit() for cell in column[is_padded | (values >= EXACT_BELOW)])


def _is_long(values: NDArray[Any]) -> bool:
    return bool(((values >= EXACT_BELOW) | (values <= -EXACT_BELOW)).any())


def _narrow(values: NDArray[Any]) -> NDArray[Any]:
    """As integers, if they lose nothing."""
    if values.dtype.kind == "i" or _has_fractions(values):
        return values
    return values if np.isnan(values).any() or _is_long(values) else values.astype(np.int64)
