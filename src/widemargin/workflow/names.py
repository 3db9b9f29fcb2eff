"""Find columns by name, and say where in a table something is."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from widemargin.workflow.numbers import is_number
from widemargin.workflow.text import loose, quote, quote_some, tidy

_BETWEEN_WORDS = re.compile(r"[\s_.]+|(?<=\w)-(?=\w)")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_ID_WORDS = {"id", "uuid", "barcode", "accession", "mrn", "identifier"}
_SUBJECTS = "sample|patient|subject|specimen|participant|donor|animal|mouse|case|record|row|serial"
_ID_NAME = re.compile(rf"({_SUBJECTS})(id|no|nr|num|number|code|codenumber|#)?")
#: How the reader tells columns of one name apart.
_NUMBERED = re.compile(r" \(\d+\)$")
#: Fewer columns than this that share their names may be replicates.
FEWEST_SAMPLES = 8
#: A table that was read from a file is indexed by one of these, and by the file's own numbers.
PLACES = ("line", "row", "column")


def unnamed(position: int) -> str:
    """The name of a column that has none."""
    return f"column {position + 1}"


def name_key(name: str) -> str:
    return _BETWEEN_WORDS.sub("", loose(name))


def is_named_like_id(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    if words and (words[-1] in _ID_WORDS or words[0] == "id"):
        return not re.search(r"\d$", name)  # ID1 to ID4 are genes.
    return bool(_ID_NAME.fullmatch(name_key(name)))


def with_text_names(table: Any) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"Columns are matched by name, so this needs a DataFrame; got {type(table).__name__}."
        )
    names = [tidy(name) for name in table.columns.tolist()]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one column is named {quote_some(repeated)}.")
    table = table.set_axis(pd.Index(names, dtype=object), axis=1)
    table.attrs = {}  # pandas would copy them for each column that is looked at.
    return table


def match_names(wanted: Sequence[str], present: Iterable[str]) -> dict[str, str]:
    """Pair names with columns: exactly or, where that leaves no doubt, without case and spaces."""
    present = set(present)
    matches = {name: name for name in wanted if name in present}
    if len(matches) < len(wanted):
        spare: dict[str, list[str]] = {}
        for name in present - matches.keys():
            spare.setdefault(name_key(name), []).append(name)
        keys = {name: name_key(name) for name in wanted if name not in matches}
        claims = Counter(keys.values())
        for name, key in keys.items():
            if len(spare.get(key, ())) == 1 and claims[key] == 1:
                matches[name] = spare[key][0]
    return matches


def find_column(table: pd.DataFrame, name: Any) -> str:
    """The column that a user means. One that has no name goes by its number."""
    name = tidy(name)
    for candidate in (name, f"column {name}"):
        if found := match_names([candidate], table.columns):
            return found[candidate]
    raise ValueError(_describe_missing(table, [name], table.columns.tolist()))


def find_columns(
    table: pd.DataFrame, names: Sequence[str], unused: Iterable[str] = ()
) -> list[str]:
    """The table's spelling of each name. A column in `unused` is never taken for another."""
    present = set(table.columns) - set(unused)
    found = match_names([tidy(name) for name in names], present)
    if missing := [name for name in names if tidy(name) not in found]:
        raise ValueError(_describe_missing(table, missing, sorted(present - {*found.values()})))
    return [found[tidy(name)] for name in names]


def refuse_labels_as_names(table: pd.DataFrame, target: str) -> None:
    """With genes in rows, the row of labels can pass for a header, and the genes for its target."""
    if target != table.columns[0] or not table[target].is_unique:
        return
    names = [_NUMBERED.sub("", name) for name in table.columns[1:].tolist()]
    if len(names) >= FEWEST_SAMPLES and 3 * len(set(names)) <= len(names):
        raise ValueError(
            f"{quote(target)} heads a row of labels ({quote_some(dict.fromkeys(names), 3)}). If "
            "the samples are in columns, use --transpose; if not, give each column its own name."
        )


def _describe_missing(table: pd.DataFrame, missing: Sequence[str], spare: Sequence[str]) -> str:
    """Name the columns that are not there, and the likeliest reason."""
    lack = f"There is no column {quote_some(missing)}."
    first_cells = {name_key(tidy(cell)) for cell in table.iloc[:, :1].to_numpy().ravel()}
    if name_key(missing[0]) in first_cells:
        return f"{lack} A row has that name: if the samples are in columns, use --transpose."
    keys = {name_key(name): name for name in spare}
    names = [_NUMBERED.sub("", name) for name in table.columns.tolist()]
    if sum(map(is_number, names)) > len(names) / 2:
        return f"{lack} If the first row is data, use --no-header and give columns by number."
    if nearest := difflib.get_close_matches(name_key(missing[0]), keys, n=1):
        return f"{lack} The nearest name is {quote(keys[nearest[0]])}."
    return f"{lack} The columns are {quote_some(table.columns, 8)}."


def name_row(index: pd.Index, position: int) -> str:
    return f"{index.name if index.name in PLACES else 'row'} {index[position]}"


def name_cell(column: pd.Series, position: int) -> str:
    return f"{name_row(column.index, position).capitalize()}, in {quote(column.name)}"
