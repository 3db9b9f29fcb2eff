"""Numbers as people type them: with either decimal mark, grouped thousands or a unit."""

import re
import unicodedata

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.workflow.text import NO_VALUE, tidy

MARKS = ".,"
#: Whole numbers from here on lose digits in a float.
EXACT_BELOW = 2.0**53
NO_NUMBER = frozenset(
    {text.casefold() for text in NO_VALUE} | {"-", "--", "–", "—", ".", "none", "missing"}
)


def _grammar(mark: str, groupers: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+(?:[{mark}]\d*)?"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{plain}|{grouped}|inf|infinity)")


_GROUPERS = {".": ", '’", ",": ". '’"}
_GRAMMARS = {mark: _grammar(mark, _GROUPERS[mark]) for mark in MARKS}
_TO_PLAIN = {mark: str.maketrans(mark, ".", _GROUPERS[mark]) for mark in MARKS}
_WITH_UNIT = re.compile(r"([$€£¥]?) ?([-+−]?[\d.,][\d.,' ]*?) ?((?:[^\W\d]|[%°$€£¥])[^\d]*\d?)?")


def read_number(text: str, mark: str) -> float | None:
    """Return NaN for a cell with no value, and None for one that is not a number."""
    if not _GRAMMARS[mark].fullmatch(text):
        text = unicodedata.normalize("NFKC", tidy(text)).casefold().replace("−", "-")
        if text in NO_NUMBER:
            return np.nan
        if not _GRAMMARS[mark].fullmatch(text):
            return None
    return float(text.translate(_TO_PLAIN[mark]))


def is_number(text: str) -> bool:
    values = (read_number(text, mark) for mark in MARKS)
    return any(value is not None and not np.isnan(value) for value in values)


def is_word(text: str) -> bool:
    """Whether a cell has a value that is not a number."""
    return all(read_number(text, mark) is None for mark in MARKS)


def readings(cells: list[str]) -> dict[str, Floats]:
    """A column's values under each decimal mark that makes a number of every cell.

    A column with neither mark has one reading, under "".
    """
    joined = "".join(cells)
    found = {}
    for mark in MARKS if "." in joined or "," in joined else [""]:
        # Python would read the well "1_2" as 12, and knows no grouped thousands.
        is_plain = "_" not in joined and ("." if mark == "," else ",") not in joined
        values = _read_plain(cells, mark) if is_plain else None
        if (values := _read_all(cells, mark or ".") if values is None else values) is not None:
            found[mark] = values
    if len(found) == 2 and np.array_equal(found["."], found[","], equal_nan=True):
        return {"": found["."]}
    return found


def without_unit(texts: list[str], counts: Indices) -> list[str]:
    """Take off a unit or currency sign, if most cells have it and none has another.

    `counts` holds the number of cells that have each text.
    """
    bare, units, balance = [], set(), 0
    for text, count in zip(texts, counts.tolist(), strict=True):
        parts = _WITH_UNIT.fullmatch(tidy(text))
        if parts and (parts[1] or parts[3]):
            units.add((parts[1], parts[3]))
            if len(units) > 1:
                return texts
            text, balance = parts[2], balance + count
        elif text:
            balance -= count
        bare.append(text)
    return bare if balance > 0 else texts


def _read_plain(cells: list[str], mark: str) -> Floats | None:
    """The fast way, for numbers as a program writes them."""
    if mark == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array(["nan" if cell in NO_VALUE else cell for cell in cells], np.float64)
    except ValueError:
        return None


def _read_all(cells: list[str], mark: str) -> Floats | None:
    values = []
    for cell in cells:
        if (value := read_number(cell, mark)) is None:
            return None
        values.append(value)
    return np.array(values)
