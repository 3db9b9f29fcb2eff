"""A table of predictions: a row for each row of a new table, with its id and probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import split_range
from widemargin.estimators.fitting import progress_bar
from widemargin.workflow.cells import BLANK, Cells, read_numbers
from widemargin.workflow.dataset import describe_empty
from widemargin.workflow.model import TableModel
from widemargin.workflow.names import (
    find_columns,
    is_named_like_id,
    match_names,
    name_cell,
    with_text_names,
)
from widemargin.workflow.text import count_of, quote, quote_some

#: Rows that are predicted between two moves of the progress bar.
ROWS_AT_ONCE = 20_000


def columns_of(model: Any) -> tuple[list[str], list[str]]:
    """The columns that a model reads as numbers, and those that should stay as they are typed."""
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        raise ValueError(f"This {type(model).__name__} is not a fitted model.") from None
    if not isinstance(model, TableModel):
        return [str(name) for name in getattr(model, "feature_names_in_", ())], []
    record = model.preprocessing_
    texts = [encoding.column for encoding in record.encodings] + list(model.unused_columns_)
    return list(record.number_columns), texts + ([model.id_column_] if model.id_column_ else [])


def predict_table(
    model: Any, table: pd.DataFrame, verbose: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """Return the predictions, and a note on everything that had to be made up for."""
    notes = list(table.attrs.get("notes", ()))
    table = with_text_names(table)
    if isinstance(model, TableModel):
        rows = model.read(table)
        ticks = [one.column for one in model.preprocessing_.encodings if one.fill == BLANK]
        notes += describe_empty(rows, ticks) + _describe_unseen(model, rows)
    else:
        rows = _read_for_estimator(model, table)
    parts, is_long = [], verbose and len(table) > ROWS_AT_ONCE
    with progress_bar("Predicting", len(table), is_long) as advance:
        for span in split_range(len(table), ROWS_AT_ONCE):
            parts.append(_predict(model, rows.take(np.arange(span.start, span.stop))))
            if advance:
                advance(span.stop - span.start)
    results = pd.concat(parts, ignore_index=True)
    results.insert(0, *_identify(model, table), allow_duplicates=True)
    return results, notes


def _predict(model: Any, rows: Any) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame) and not hasattr(model, "feature_names_in_"):
        rows = rows.to_numpy()
    if not hasattr(model, "predict_proba"):
        return pd.DataFrame({"prediction": model.predict(rows)})
    probabilities = model.predict_proba(rows)
    results = pd.DataFrame(probabilities, columns=model.classes_.tolist()).add_prefix(
        "probability_"
    )
    # A model with probabilities predicts the likeliest class, so one pass gives both.
    results.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    return results


def _identify(model: Any, table: pd.DataFrame) -> tuple[str, np.ndarray]:
    """The training table's id column, or one named like an id, or else the rows' numbers."""
    known = getattr(model, "id_column_", None)
    found = list(match_names([known], table.columns).values()) if known else []
    features = set(getattr(model, "feature_names_in_", table.columns))
    found += [name for name in table.columns if name not in features and is_named_like_id(name)]
    if found:
        return found[0], table[found[0]].convert_dtypes().to_numpy(object, na_value=None)
    return "row", np.arange(1, len(table) + 1)


def _describe_unseen(model: TableModel, cells: Cells) -> list[str]:
    return [
        f"{quote(name)} has a category that the model never saw in "
        f"{count_of(sum(counts.values()), 'row')} ({quote_some(counts)}), which counts as none "
        "of the known ones."
        for name, counts in model.preprocessing_.count_unseen(cells).items()
    ]


def _read_for_estimator(model: Any, table: pd.DataFrame) -> pd.DataFrame:
    """An estimator that was saved from Python has no preprocessing, so it needs bare numbers."""
    names = columns_of(model)[0] or table.columns.tolist()
    if len(names) != (width := getattr(model, "n_features_in_", None)):
        raise ValueError(
            f"The model has no names for its columns, so it needs exactly {width} of numbers, in "
            f"their order; the table has {len(names)}."
        )
    columns = {}
    for name, present in zip(names, find_columns(table, names), strict=True):
        columns[name] = read_numbers(table[present])
        if (empty := np.isnan(columns[name])).any():
            place = name_cell(table[present], int(empty.argmax()))
            raise ValueError(f"{place}: the cell is empty, and this model cannot fill it.")
    return pd.DataFrame(columns)
