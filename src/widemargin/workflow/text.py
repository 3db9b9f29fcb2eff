"""Labels and categories as people type them, and which spellings mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

#: What people, R and spreadsheets put in a cell that has no value. "None" and "-" are not here,
#: since both are common as categories.
NO_VALUE = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "n.a.", "<NA>", "NaN", "nan", "NULL", "null"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_FLOATS = float, np.floating
_POINT_AT_END = re.compile(r"(?<=\d)\.0+$|(?<=.)\.$")


def tidy(value: Any) -> str:
    """A value as one line of text, with single spaces and composed accents."""
    if isinstance(value, _FLOATS) and float(value).is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(value))).split())


def loose(text: str) -> str:
    """What is left of a tidy text without its letter case, its width and a final point."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _POINT_AT_END.sub("", text) if "." in text else text


def read_categories(column: pd.Series) -> tuple[pd.Categorical, dict[str, str]]:
    """Return a column under the commonest spelling of each value, and the spellings replaced."""
    codes, values = pd.factorize(column)
    texts = list(map(tidy, values.tolist()))
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    known = [k for k in np.argsort(-counts, kind="stable").tolist() if texts[k] not in NO_VALUE]
    keys = {k: loose(texts[k]) for k in known}
    if len(set(keys.values())) == 1:
        # Where nothing else tells values apart their case does, as in the genotypes AA, Aa and aa.
        keys = {k: texts[k] for k in known}
    leaders: dict[str, int] = {}
    for k in known:
        leaders.setdefault(keys[k], k)
    names = sorted(texts[k] for k in leaders.values())
    positions = {name: position for position, name in enumerate(names)}
    recoded = np.full(len(texts) + 1, -1)
    recoded[known] = [positions[texts[leaders[keys[k]]]] for k in known]
    replaced = {str(values[k]): names[recoded[k]] for k in known if leaders[keys[k]] != k}
    return pd.Categorical.from_codes(recoded[codes], pd.Index(names, dtype=object)), replaced


def locate(texts: Iterable[str], known: Sequence[str]) -> list[int]:
    """The position of each text among the known ones, however it is spelled, or -1."""
    exact = {text: position for position, text in enumerate(known)}
    near: dict[str, int] = {}
    for text, position in exact.items():
        near[loose(text)] = -1 if loose(text) in near else position
    return [exact[text] if text in exact else near.get(loose(text), -1) for text in texts]


def quote_some(values: Iterable[Any], most: int = 5) -> str:
    """List the first few values for a message, and count the rest."""
    values = list(values)
    shown = ", ".join(quote(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def quote(value: Any) -> str:
    return repr(shorten(str(value), 60))


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
