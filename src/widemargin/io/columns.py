"""Each column of a table as numbers, with the file's decimal mark, or else as text."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import Floats, Indices
from widemargin.io.grids import Texts
from widemargin.workflow.cells import describe_doubt
from widemargin.workflow.numbers import EXACT_BELOW, readings

#: Cells that show whether a column repeats itself enough to be read once for each spelling.
SAMPLE_CELLS = 1000


def read_columns(
    cells: Texts,
    names: list[str],
    index: pd.Index,
    as_text: Collection[str],
    decimal: str | None,
    separator: str | None,
) -> pd.DataFrame:
    """A column that reads both ways takes the decimal mark of those that read only one way."""
    texts = dict(zip(names, cells.T, strict=True))
    found = {name: _read_numbers(texts[name]) for name in names if name not in as_text}
    proven = {mark for ways in found.values() if len(ways) == 1 for mark in ways if mark}
    usual = decimal or (proven.pop() if len(proven) == 1 else None)
    columns = {}
    for name, column in texts.items():
        ways = found.pop(name, {})
        mark = _choose_mark(column, usual, separator) if len(ways) > 1 else next(iter(ways), "")
        if mark is None:
            raise ValueError(describe_doubt(pd.Series(column.tolist(), index, name=name), ways))
        columns[name] = _choose_type(column, ways.get(mark))
    return pd.DataFrame(columns, index)


def _factorize(texts: Texts) -> tuple[Indices, list[str]]:
    """Each cell's position in a list that has each spelling once."""
    positions: defaultdict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, texts.tolist()), np.int64, len(texts))
    return codes, list(positions)


def _read_numbers(texts: Texts) -> dict[str, Floats]:
    sample = texts[:SAMPLE_CELLS].tolist()
    if len(sample) < SAMPLE_CELLS or len(set(sample)) > SAMPLE_CELLS / 2:
        return readings(texts.tolist())
    if not readings(sample[:1]):  # Most columns of words end here.
        return {}
    codes, spellings = _factorize(texts)
    return {mark: values[codes] for mark, values in readings(spellings).items()}


def _choose_mark(texts: Texts, usual: str | None, separator: str | None) -> str | None:
    # Points group thousands only in text files, and in those that use decimal commas.
    is_point = separator is None or (not usual and separator != ";")
    return "." if is_point and "," not in "".join(texts.tolist()) else usual


def _choose_type(texts: Texts, numbers: Floats | None) -> Any:
    """Whole numbers stay text where a number would lose something, as 007 would."""
    if numbers is not None:
        if (np.floor(numbers) < numbers).any():
            return numbers
        is_long, is_positive = np.abs(numbers) >= EXACT_BELOW, numbers > 0
        would_lose = is_positive & (is_long | np.strings.startswith(texts, "0"))
        if not np.strings.isdigit(texts[would_lose]).any():
            return numbers if np.isnan(numbers).any() or is_long.any() else numbers.astype(np.int64)
    codes, spellings = _factorize(texts)
    return np.array([text or None for text in spellings], object)[codes]
