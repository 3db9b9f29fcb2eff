"""The column to predict: classes or a quantity, and the rows that have a usable value."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from widemargin.arrays import Indices, Mask
from widemargin.workflow.cells import holds_numbers, read_numbers
from widemargin.workflow.text import count_of, locate, quote, quote_some, read_categories, tidy

TASKS = ("classification", "regression")
#: Whole numbers with more different values than this are a quantity, and not codes for classes.
MOST_CODES = 10
#: There is a model for each pair of classes, so the work grows with the square of their number.
MOST_CLASSES = 200
#: Classes are unequal when the largest has this many times the rows of the smallest.
UNEQUAL = 1.2


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    #: Each row's quantity, or its position in `classes`. NaN or -1 where it has none.
    numbers: NDArray[Any]
    #: None for regression.
    classes: NDArray[Any] | None

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def values(self) -> NDArray[Any]:
        return self.numbers if self.classes is None else self.classes[self.numbers]

    @property
    def is_known(self) -> Mask:
        return ~np.isnan(self.numbers) if self.classes is None else self.numbers >= 0

    @property
    def counts(self) -> Indices:
        """The rows of each class."""
        return np.bincount(self.numbers[self.is_known])

    @property
    def metric(self) -> str:
        """The score that suits these targets, under scikit-learn's name for it."""
        if self.classes is None:
            return "r2"
        is_unequal = self.counts.max() >= UNEQUAL * self.counts.min()
        return "balanced_accuracy" if is_unequal else "accuracy"

    def take(self, rows: Indices) -> "Target":
        """These rows, which all have a value, and only the classes that they have."""
        if self.classes is None:
            return replace(self, numbers=self.numbers[rows])
        present, codes = np.unique(self.numbers[rows], return_inverse=True)
        return Target(self.name, codes, self.classes[present])


def read_target(column: pd.Series, task: str | None) -> tuple[Target, dict[str, str]]:
    """Return the target, and the spellings of labels that were replaced."""
    if task not in (None, *TASKS):
        raise ValueError(f"The task must be {' or '.join(TASKS)}; got {quote(task)}.")
    name = str(column.name)
    if task == "regression" or (task is None and _is_quantity(column)):
        return Target(name, read_numbers(column), None), {}
    labels, replaced = read_categories(column)
    classes, codes = labels.categories.to_numpy(str), labels.codes.astype(np.int64)
    if len(classes) > MOST_CLASSES or len(classes) > max(MOST_CODES, labels.notna().sum() / 2):
        raise ValueError(
            f"{quote(name)} has {count_of(len(classes), 'different value')} in "
            f"{count_of(len(column), 'row')} ({quote_some(classes, 3)}), too many to be classes. "
            f"The limit is {MOST_CLASSES}, with several rows of each."
        )
    kind = infer_dtype(column.dropna().to_numpy())
    if kind == "boolean":
        classes = classes == "True"
    elif kind in ("integer", "floating") and all(c.lstrip("-").isdigit() for c in classes):
        classes, order = np.unique(classes.astype(np.int64), return_inverse=True)
        codes = np.append(order, -1)[codes]
    return Target(name, codes, classes), replaced


def read_codes(labels: Any, classes: NDArray[Any]) -> tuple[Indices, Mask]:
    """Each label's position among known classes or -1, and whether there is a label at all."""
    values, _ = read_categories(pd.Series(labels))
    positions = locate(values.categories, [tidy(label) for label in classes.tolist()])
    return np.array([*positions, -1])[values.codes], values.codes >= 0


def _is_quantity(column: pd.Series) -> bool:
    if column.nunique() <= 2 or not holds_numbers(column):
        return False
    numbers = read_numbers(column)
    numbers = numbers[~np.isnan(numbers)]
    distinct = np.unique(numbers)
    are_codes = (distinct == np.round(distinct)).all() and len(distinct) <= len(numbers) / 3
    return len(distinct) > 2 and not (are_codes and len(distinct) <= MOST_CODES)
