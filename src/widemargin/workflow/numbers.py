"""Numbers as people type them: with either decimal mark, grouped thousands or a unit."""

import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats
from widemargin.workflow.text import NO_VALUE, tidy

#: An array of `TEXT`, which takes a quarter of the memory of Python's strings.
Texts: TypeAlias = NDArray[Any]
TEXT = np.dtypes.StringDType()
MARKS = ".,"
NO_NUMBER = frozenset(
    {text.casefold() for text in NO_VALUE} | {"-", "--", "–", "—", ".", "none", "missing"}
)


def _grammar(mark: str, groupers: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)")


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


def readings(texts: Texts) -> dict[str, Floats]:
    """A column's values under each decimal mark that makes a number of every cell.

    A column with neither mark has one reading, under "".
    """
    cells = texts.tolist()
    joined = "".join(cells)
    found = {}
    for mark in MARKS if "." in joined or "," in joined else [""]:
        # Python would read the well "1_2" as 12.
        values = _read_plain(cells) if mark != "," and "_" not in joined else None
        if (values := _read_all(cells, mark or ".") if values is None else values) is not None:
            found[mark] = values
    if len(found) == 2 and np.array_equal(found["."], found[","], equal_nan=True):
        return {"": found["."]}
    return found


def without_unit(texts: Texts) -> Texts:
    """Take off a unit or currency sign, if all the cells that have one have the same."""
    bare, units = [], set()
    for text in texts.tolist():
        parts = _WITH_UNIT.fullmatch(tidy(text))
        if parts and (parts[1] or parts[3]):
            units.add((parts[1], parts[3]))
            text = parts[2]
        bare.append(text)
    is_usual = np.count_nonzero(texts != bare) > np.count_nonzero(texts != "") / 2
    return np.array(bare, TEXT) if len(units) == 1 and is_usual else texts


def _read_plain(cells: list[str]) -> Floats | None:
    """The fast way, for numbers as a program writes them."""
    try:
        return np.array(cells if all(cells) else [cell or "nan" for cell in cells], np.float64)
    except ValueError:
        return None


def _read_all(cells: list[str], mark: str) -> Floats | None:
    known: dict[str, float] = {}
    for cell in cells:
        if cell not in known:
            if (value := read_number(cell, mark)) is None:
                return None
            known[cell] = value
    return np.array([known[cell] for cell in cells])
