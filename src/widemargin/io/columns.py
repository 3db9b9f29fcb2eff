"""Each column of a table as numbers, with the file's decimal mark, or else as text."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from widemargin.arrays import Floats, Mask
from widemargin.io.cell_array import CellArray
from widemargin.io.scanning.cells import ODD, UNSURE_COMMA, UNSURE_POINT, WITH_COMMA, WITH_POINT
from widemargin.io.scanning.decimals import EXACT_BELOW
from widemargin.threads import Workers
from widemargin.workflow.cells import describe_doubt
from widemargin.workflow.numbers import distinct_readings, read_number, readings

#: With fewer rows than this, threads would only wait for each other's Python.
FEWEST_THREADED = 5000
#: For each decimal mark, the kind of cell that rules it out and the kind that it reads as grouped.
_RIVALS = {".": (WITH_COMMA, UNSURE_COMMA), ",": (WITH_POINT, UNSURE_POINT)}


class _Numbers(NamedTuple):
    #: As `readings` gives them.
    ways: dict[str, Floats]
    odd_texts: list[str]
    has_comma: bool


def read_columns(
    cells: CellArray,
    names: list[str],
    index: pd.Index,
    as_text: Collection[str],
    decimal: str | None,
    separator: str | None,
) -> pd.DataFrame:
    """A column that reads both ways takes the decimal mark of those that read only one way."""
    values, kinds = cells.read_numbers()
    found = {}
    for k, seen in enumerate(np.bitwise_or.reduce(kinds, axis=1).tolist()):
        if names[k] not in as_text and (one := _read_numbers(cells, k, values[k], kinds[k], seen)):
            found[k] = one
    proven = {mark for one in found.values() if len(one.ways) == 1 for mark in one.ways if mark}
    usual = decimal or (proven.pop() if len(proven) == 1 else None)
    floats: list[int] = []
    integers: list[int] = []
    for k, numbers in found.items():
        if (mark := _choose_mark(numbers, usual, separator)) is None:
            column = pd.Series(cells[:, k].tolist(), index, name=names[k])
            raise ValueError(describe_doubt(column, numbers.ways))
        values[k] = numbers.ways[mark]
        if not (numbers.odd_texts and _holds_codes(values[k], numbers.odd_texts)):
            (integers if _make_integers(values[k]) else floats).append(k)
    table = _assemble(cells, values, floats, integers)
    table.index, table.columns = index, pd.Index(names)
    return table


def _read_numbers(
    cells: CellArray, column: int, values: Floats, kinds: NDArray[np.uint8], seen: int
) -> _Numbers | None:
    """`seen` has the bit of each of the `kinds`."""
    ways: dict[str, Floats] = {}
    texts: list[str] = []
    for mark, (against, grouped) in _RIVALS.items():
        if not seen & against:
            ways[mark] = _regroup(values, kinds == grouped) if seen & grouped else values
    if seen & ODD:
        rows = np.flatnonzero(kinds == ODD)
        if not readings(cells[rows[:1], column].tolist()):  # Most columns of words end here.
            return None
        codes, texts = cells[rows, column].factorize()
        odd = readings(texts)
        ways = {mark: way.copy() for mark, way in ways.items() if mark in odd or "" in odd}
        for mark, way in ways.items():
            way[rows] = odd[mark if mark in odd else ""][codes]
    has_comma = bool(seen & UNSURE_COMMA) or "," in "".join(texts)
    return _Numbers(distinct_readings(ways), texts, has_comma) if ways else None


def _regroup(values: Floats, is_grouped: Mask) -> Floats:
    return np.where(is_grouped, np.rint(1000 * values), values)


def _choose_mark(numbers: _Numbers, usual: str | None, separator: str | None) -> str | None:
    if len(numbers.ways) == 1:
        return next(iter(numbers.ways))
    # Points group thousands only in text files, and in those that use decimal commas.
    if not numbers.has_comma and (separator is None or (not usual and separator != ";")):
        return "."
    return usual


def _holds_codes(numbers: Floats, odd_texts: list[str]) -> bool:
    """Whole numbers stay text where a number would lose something, as 007 would."""
    sizes = ((text, read_number(text, ".") or 0) for text in odd_texts if text.isdigit())
    would_lose = any(size >= EXACT_BELOW or (size and text[0] == "0") for text, size in sizes)
    return would_lose and not (np.floor(numbers) < numbers).any()


def _make_integers(numbers: Floats) -> bool:
    """Whether these are whole numbers with no gaps. If so, integers take their place in memory."""
    if not numbers[0].is_integer() or not np.abs(numbers).max() < EXACT_BELOW:
        return False
    if is_whole := bool(((whole := numbers.astype(np.int64)) == numbers).all()):
        numbers.view(np.int64)[:] = whole
    return is_whole


def _assemble(
    cells: CellArray, values: Floats, floats: list[int], integers: list[int]
) -> pd.DataFrame:
    """A block of each type, since pandas would copy columns that are given one by one."""
    texts = sorted({*range(len(values))} - {*floats, *integers})
    blocks = _as_block(values, floats), _as_block(values.view(np.int64), integers)
    table = pd.concat([*blocks, _as_texts(cells, texts)], axis=1)
    return table.take(np.argsort(floats + integers + texts), axis=1)


def _as_block(columns: NDArray[Any], chosen: list[int]) -> pd.DataFrame:
    # A view keeps all the columns in memory, so it is only for most of them.
    is_most = len(chosen) > len(columns) / 2 and chosen[-1] - chosen[0] < len(chosen)
    block = columns[chosen[0] : chosen[-1] + 1] if is_most else columns[chosen]
    return pd.DataFrame(block.T, copy=False)


def _as_texts(cells: CellArray, chosen: list[int]) -> pd.DataFrame:
    def read(column: int) -> Any:
        codes, texts = cells[:, column].factorize()
        return pd.Index([text or None for text in texts]).array.take(codes)

    columns = Workers(None if len(cells) > FEWEST_THREADED else 1).share(read, chosen)
    return pd.DataFrame(dict(zip(chosen, columns, strict=True)), copy=False)
