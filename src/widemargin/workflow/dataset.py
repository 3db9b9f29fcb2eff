"""From a table as it was brought to the rows and columns that a model learns from."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import Indices
from widemargin.workflow.cells import (
    BLANK,
    Cells,
    Values,
    has_blank_answers,
    read_column,
    with_blanks,
)
from widemargin.workflow.names import (
    find_column,
    is_named_like_id,
    name_cell,
    name_row,
    refuse_labels_as_names,
    with_text_names,
)
from widemargin.workflow.roles import FEWEST_ROWS, Reason, find_reason
from widemargin.workflow.targets import Target, read_target
from widemargin.workflow.text import count_of, quote, quote_some, read_categories, tidy

#: Nested validation needs a row of each class to test on, one to tune on and one to fit.
FEWEST_OF_A_CLASS = 3

WORDING = {
    Reason.IGNORED: "as asked",
    Reason.EMPTY: "as empty",
    Reason.CONSTANT: "as constant",
    Reason.ID: "as an id",
    Reason.TEXT: "as free text, which differs in most rows",
    Reason.DATE: "as a date",
    Reason.LEAK: "as a leak, which repeats the target",
}


@dataclass(frozen=True, eq=False)
class Dataset:
    cells: Cells
    target: Target
    #: A number for each row's group, if rows must stay together.
    groups: Indices | None
    group_column: str | None
    id_column: str | None
    #: What a reader would look each row up by: its place in the table, and its id.
    places: pd.Index
    ids: pd.Series | None
    left_out: dict[str, Reason]
    rows_set_aside: int
    #: What was done to the data, a sentence each.
    notes: list[str]

    def name_row(self, row: int) -> str:
        place = name_row(self.places, row)
        return place if self.ids is None else f"{tidy(self.ids.iloc[row])} ({place})"


def prepare(
    table: pd.DataFrame,
    target: Any,
    task: str | None = None,
    ignore: Iterable[Any] = (),
    keep: Iterable[Any] = (),
    group: Any = None,
) -> Dataset:
    notes = list(getattr(table, "attrs", {}).get("notes", ()))
    table = with_text_names(table)
    name = find_column(table, target)
    group = None if group is None else find_column(table, group)
    ignored, kept = (_find_columns(table, names) for names in (ignore, keep))
    if name in {group, *ignored, *kept}:
        raise ValueError(f"{quote(name)} is the target, so it cannot have another role.")
    if both := ignored & kept:
        raise ValueError(f"{quote_some(sorted(both))} cannot be both ignored and kept.")

    refuse_labels_as_names(table, name)
    labels, replaced = read_target(table[name], task)
    notes += _describe_spellings(name, replaced)
    rows = _usable_rows(labels, notes)
    rows_set_aside, table, labels = len(table) - len(rows), table.iloc[rows], labels.take(rows)
    others = table.drop(columns=[name] if group is None or group in kept else [name, group])
    cells, left_out = _choose_columns(others, labels, ignored, kept, notes)

    ids = [column for column, reason in left_out.items() if reason == Reason.ID]
    ids += [column for column in table if column in {group, *ignored} and _is_id(table[column])]
    id_column = max(ids, key=lambda column: table[column].nunique(), default=None)
    if group is None:
        notes += [_suggest_group(c) for c in ids if is_named_like_id(c) and _repeats(table[c])]
    return Dataset(
        cells,
        labels,
        None if group is None else read_groups(table[group]),
        group,
        id_column,
        table.index,
        None if id_column is None else table[id_column],
        left_out,
        rows_set_aside,
        notes + describe_empty(cells),
    )


def read_groups(column: pd.Series) -> Indices:
    codes = read_categories(column)[0].codes.astype(np.int64)
    if (codes < 0).any():
        raise ValueError(f"{name_cell(column, int(codes.argmin()))}: every row needs a group.")
    return codes


def describe_empty(cells: Cells, unfilled: Collection[str] = ()) -> list[str]:
    if not (empty := {k: n for k, n in cells.count_empty().items() if k not in unfilled}):
        return []
    return [
        f"Filled {count_of(sum(empty.values()), 'empty cell')} with the column's median or "
        f"commonest category, in {quote_some(empty)}."
    ]


def _find_columns(table: pd.DataFrame, names: Iterable[Any]) -> set[str]:
    """A name that has commas, and is no column's, is a list of names."""
    found = set()
    for name in [names] if isinstance(names, str) else names:
        parts = [name] if tidy(name) in table.columns else str(name).split(",")
        found |= {find_column(table, part) for part in parts}
    return found


def _usable_rows(target: Target, notes: list[str]) -> Indices:
    usable, name = target.is_known, quote(target.name)
    if not usable.all():
        notes.append(f"Set aside {count_of(int((~usable).sum()), 'row')} with no {name}.")
    distinct = np.unique(target.values[usable] if usable.any() else [])
    if len(distinct) < 2:
        held = f"only one value, {quote(distinct[0])}" if len(distinct) else "no values"
        raise ValueError(f"{name} has {held}, so there is nothing to learn.")
    if target.classes is not None and (rare := target.counts < FEWEST_OF_A_CLASS).any():
        lack = f"fewer than {FEWEST_OF_A_CLASS} rows of {quote_some(target.classes[rare])}"
        if (~rare).sum() < 2:
            raise ValueError(f"{name} has {lack}, too few to fit a model and test it.")
        usable = usable & ~rare[target.numbers]
        notes.append(
            f"Set aside {count_of(target.counts[rare].sum(), 'row')}: there are {lack}, too few "
            "to learn and test a class, so the model never predicts it."
        )
    if usable.sum() < FEWEST_ROWS:
        raise ValueError(
            f"Only {usable.sum()} rows have a usable {name}; it takes {FEWEST_ROWS} to fit a "
            "model and test it."
        )
    return np.flatnonzero(usable)


def _choose_columns(
    table: pd.DataFrame,
    target: Target,
    ignored: Collection[str],
    kept: Collection[str],
    notes: list[str],
) -> tuple[Cells, dict[str, Reason]]:
    used: dict[str, Values] = {}
    left_out: dict[str, Reason] = {}
    for position, (name, column) in enumerate(table.items()):
        if name in ignored:
            left_out[name] = Reason.IGNORED
            continue
        values, replaced = read_column(column)
        reason = None if name in kept else find_reason(name, values, target, position == 0)
        is_text = isinstance(values, pd.Categorical)
        if is_text and reason in (None, Reason.CONSTANT) and has_blank_answers(values):
            values = with_blanks(values)
            reason = None if name in kept else find_reason(name, values, target, position == 0)
        if reason:
            left_out[name] = reason
        else:
            used[name] = values
            notes += _describe_spellings(name, replaced)
    omissions = [
        f"Left out {quote_some(names, 20)} {wording}."
        for reason, wording in WORDING.items()
        if (names := [name for name in left_out if left_out[name] == reason])
    ]
    if not used:
        hint = " ".join([*omissions, "--keep brings one back."]) if omissions else ""
        raise ValueError(f"There is no column to predict {quote(target.name)} from. {hint}")
    notes += omissions
    if ticks := [name for name, one in used.items() if BLANK in getattr(one, "categories", ())]:
        notes.append(f"Counted an empty cell as a category of its own, in {quote_some(ticks)}.")
    return Cells.of(used, len(table)), left_out


def _describe_spellings(name: str, replaced: dict[str, str]) -> list[str]:
    pairs = [f"{quote(old)} as {quote(new)}" for old, new in replaced.items()]
    more = f" and {count_of(len(pairs) - 5, 'more spelling')}" if len(pairs) > 5 else ""
    return [f"In {quote(name)}, read {', '.join(pairs[:5])}{more}."] if pairs else []


def _is_id(column: pd.Series) -> bool:
    return is_named_like_id(str(column.name)) or (column.dtype.kind == "O" and column.is_unique)


def _repeats(column: pd.Series) -> bool:
    return not column.dropna().is_unique


def _suggest_group(name: str) -> str:
    return (
        f"Some rows share their {quote(name)}. If they come from one subject the score is too "
        f"high; --group {quote(name)} keeps them in one fold."
    )
