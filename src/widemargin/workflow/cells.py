"""A table's columns as numbers and categories, before anything is fitted to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from widemargin.arrays import Floats, Indices
from widemargin.workflow.names import is_named_like_id, name_cell
from widemargin.workflow.numbers import is_number, is_word, read_number, readings, without_unit
from widemargin.workflow.text import quote, read_categories

Values: TypeAlias = Floats | pd.Categorical

#: With no more different numbers than this, a column that also has words holds categories,
#: such as 0, 1, 2 and "3+".
FEW_NUMBERS = 6
#: Words among numbers are slips if they are this rare, or of so few kinds, like "<0.01" and "ND".
RARE_WORDS, FEW_WORDS = 0.1, 3
#: The category of an empty cell, in a column where that is an answer and not a gap.
BLANK = "(blank)"
#: A column with one value is a tick, and no constant, if this share of its cells is empty.
UNTICKED = 0.1
#: The square of anything larger overflows.
LARGEST = 1e150


@dataclass(frozen=True)
class Cells:
    number_columns: tuple[str, ...]
    #: A column for each of `number_columns`, with NaN for an empty cell.
    numbers: Floats
    categories: Mapping[str, pd.Categorical]

    @classmethod
    def of(cls, columns: Mapping[str, Values], n_rows: int) -> "Cells":
        categories = {k: v for k, v in columns.items() if isinstance(v, pd.Categorical)}
        names = tuple(name for name in columns if name not in categories)
        numbers = np.array([columns[name] for name in names]).reshape(len(names), n_rows)
        return cls(names, np.ascontiguousarray(numbers.T), categories)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices) -> "Cells":
        categories = {name: values[rows] for name, values in self.categories.items()}
        return Cells(self.number_columns, self.numbers[rows], categories)

    def count_empty(self) -> dict[str, int]:
        """The number of empty cells in each column that has any."""
        counts = dict(zip(self.number_columns, np.isnan(self.numbers).sum(axis=0), strict=True))
        counts |= {name: values.isna().sum() for name, values in self.categories.items()}
        return {name: int(count) for name, count in counts.items() if count}


def read_column(column: pd.Series) -> tuple[Values, dict[str, str]]:
    """Return numbers or categories, and the spellings of categories that were replaced."""
    # A letter in one id of many is no slip, and no reason to stop.
    is_text_id = column.dtype.kind == "O" and is_named_like_id(str(column.name))
    if is_text_id or not holds_numbers(column):
        return read_categories(column)
    return read_numbers(column), {}


def has_blank_answers(values: pd.Categorical) -> bool:
    """Whether a column is filled in only where it applies, as ticks and remarks are."""
    blanks, *counts = np.bincount(values.codes + 1).tolist()
    most = UNTICKED * len(values) if len(counts) == 1 else max(counts, default=blanks)
    return blanks > most


def with_blanks(values: pd.Categorical) -> pd.Categorical:
    return values.set_categories(values.categories.union([BLANK])).fillna(BLANK)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is meant to be numbers, even if some of its cells are not."""
    if is_any_real_numeric_dtype(column.dtype):
        return True
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    codes, texts = list_spellings(column)
    cells = without_unit(texts, np.ones(len(texts), np.int64))
    numbers, words, in_words = [], 0, 0
    for cell, count in zip(cells, np.bincount(codes).tolist(), strict=True):
        if is_number(cell):
            numbers.append(count)
        elif is_word(cell):
            words, in_words = words + 1, in_words + count
            if words > FEW_WORDS and in_words > RARE_WORDS * len(column):
                return False  # Ids, dates and free text are spared the rest.
    if len(numbers) <= FEW_NUMBERS:
        return not words
    return words <= FEW_WORDS or in_words <= RARE_WORDS * sum(numbers)


def read_numbers(column: pd.Series) -> Floats:
    """Return a column as floats, or name the first cell that is not a usable number."""
    if is_any_real_numeric_dtype(column.dtype):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        values = _parse(column)
    if (too_large := np.abs(values) > LARGEST).any():
        row = int(too_large.argmax())
        raise ValueError(
            f"{name_cell(column, row)}: {values[row]:g} is too large to compute with. "
            "Correct the cell or leave it empty."
        )
    return values


def _parse(column: pd.Series) -> Floats:
    codes, texts = list_spellings(column)
    found = readings(texts) or readings(texts := without_unit(texts, np.bincount(codes)))
    found = {mark: values[codes] for mark, values in found.items()}
    if len(found) == 1 or (found and not any("," in text for text in texts)):
        return next(iter(found.values()))
    if found:
        raise ValueError(describe_doubt(column, found))
    unread = [np.array([read_number(text, mark) is None for text in texts]) for mark in ".,"]
    row = int(min((one[codes] for one in unread), key=np.sum).argmax())
    raise ValueError(
        f"{name_cell(column, row)}: {quote(column.iloc[row])} is not a number like the column's "
        "others. Correct the cell or leave it empty."
    )


def describe_doubt(column: pd.Series, found: Mapping[str, Floats]) -> str:
    """The message for a column that can be read with either decimal mark."""
    row = int(np.argmax((found["."] != found[","]) & ~np.isnan(found["."])))
    return (
        f"{name_cell(column, row)}: {quote(column.iloc[row])} could be {found['.'][row]:g} or "
        f"{found[','][row]:g}. Say which is the decimal mark, with --decimal . or --decimal ,"
    )


def list_spellings(column: pd.Series) -> tuple[Indices, list[str]]:
    """Each cell's position in a list of the column's texts, where "" stands for no value."""
    if column.dtype == object:  # Python takes True for 1, and their texts differ.
        column = column.astype(str).where(column.notna())
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, [str(value) for value in values.astype(object).where(values.notna(), "").tolist()]
