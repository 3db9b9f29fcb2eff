"""Write a table of results as CSV that a spreadsheet will show, and never run."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(r"[+-](\d+\.?\d*([eE][+-]?\d+)?)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def to_csv(table: pd.DataFrame) -> str:
    safe = table.apply(lambda column: column.map(_as_text) if column.dtype.kind == "O" else column)
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def _as_text(value: Any) -> Any:
    """A leading apostrophe is how spreadsheets mark text that looks like a formula."""
    if not isinstance(value, str):
        return value
    value = _CONTROL.sub(" ", value)
    return f"'{value}" if _FORMULA.match(value) and not _HARMLESS.fullmatch(value) else value
