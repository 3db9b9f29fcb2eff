"""Which columns a model should not learn from: ids, constants, free text and leaks."""

import re
from enum import StrEnum

import numpy as np
import pandas as pd

from widemargin.arrays import Floats, Indices
from widemargin.workflow.cells import Values
from widemargin.workflow.names import is_named_like_id, name_key, unnamed
from widemargin.workflow.targets import Target

#: In fewer rows than this, any of the patterns below turns up by chance.
FEWEST_ROWS = 8
#: Ids may have a few repeats, from samples that were measured twice.
NEARLY_ALL = 0.9
#: A column named like an id is one if at least this share of its cells differ. Below that it is
#: more like a site or a batch, which is a category.
ID_SHARE = 0.05
#: A copy of the label may have a slip in one row of a hundred.
COPY_AGREEMENT = 0.99
#: A copy of a numeric target may be rounded, or in other units.
COPY_CORRELATION = 0.9999
#: Subtypes give the label away too, once each has enough rows for that to be no accident.
ROWS_PER_SUBTYPE = 5

_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b|\d\d?([-/.])\d\d?\2\d{4}\b")
_COUNTER_NAMES = {"no", "nr", "number", "index", "idx", "#", "unnamed:0"}


class Reason(StrEnum):
    """Why a column is left out."""

    IGNORED = "ignored"
    EMPTY = "empty"
    CONSTANT = "constant"
    ID = "id"
    TEXT = "text"
    DATE = "date"
    LEAK = "leak"


def find_reason(name: str, values: Values, target: Target, is_first: bool) -> Reason | None:
    is_text = isinstance(values, pd.Categorical)
    filled = ~pd.isna(values)
    numbers, labels = getattr(values, "codes", values)[filled], target.numbers[filled]
    n, distinct = len(numbers), len(np.unique(numbers))
    if distinct <= 1:
        return Reason.CONSTANT if distinct else Reason.EMPTY
    if n < FEWEST_ROWS:
        return None
    is_whole = is_text or bool((numbers == np.round(numbers)).all())
    if is_whole and distinct >= max(ID_SHARE * n, FEWEST_ROWS) and is_named_like_id(name):
        return Reason.ID
    if is_text and distinct > max(n / 2, FEWEST_ROWS - 1):
        if _DATE.match(str(values[filled][0])):
            return Reason.DATE
        return Reason.ID if distinct >= NEARLY_ALL * len(filled) else Reason.TEXT
    if is_whole and distinct >= NEARLY_ALL * n and _counts_rows(name, numbers, is_first):
        return Reason.ID
    if target.classes is None:
        return Reason.LEAK if not is_text and _follows(numbers, labels) else None
    most = max(len(target.classes), n // ROWS_PER_SUBTYPE if is_text else 0)
    return Reason.LEAK if distinct <= most and _gives_away(numbers, labels) else None


def _counts_rows(name: str, numbers: Floats, is_first: bool) -> bool:
    """Whether distinct whole numbers are serial numbers, and not measurements such as counts."""
    rising = np.mean(np.diff(numbers) > 0)
    if rising == 1 or np.ptp(numbers) < len(numbers) <= len(np.unique(numbers)):
        return True
    if name_key(name) in _COUNTER_NAMES:
        return True
    # Registers hand out long numbers, in batches that mostly rise.
    is_long = np.median(numbers) >= 1e5
    return bool(is_first and is_long and (rising > 0.75 or name == unnamed(0)))


def _gives_away(values: Floats, labels: Indices) -> bool:
    """Whether looking up a row's value tells its class, for every class."""
    rows, columns = (np.unique(one, return_inverse=True)[1] for one in (values, labels))
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    if counts.shape[1] < 2:
        return False
    told = np.bincount(counts.argmax(axis=1), counts.max(axis=1), counts.shape[1])
    return bool((told >= COPY_AGREEMENT * counts.sum(axis=0)).all())


def _follows(values: Floats, targets: Floats) -> bool:
    """Whether a column is the target on another scale, such as its logarithm."""
    if not np.ptp(targets):
        return False
    strength = _correlation(values, targets)
    if 0.5 < strength < COPY_CORRELATION:
        ranks = (pd.Series(one).rank().to_numpy() for one in (values, targets))
        return _correlation(*ranks) > 1 - 1e-9
    return strength >= COPY_CORRELATION


def _correlation(first: Floats, second: Floats) -> float:
    first, second = ((part - part.mean()) / np.ptp(part) for part in (first, second))
    return abs(first @ second) / np.sqrt((first @ first) * (second @ second))
