"""`fit_table`: from a DataFrame to a model and an honest score, in one call."""

import platform
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from widemargin.estimators.fitting import progress_bar
from widemargin.threads import single_threaded_blas
from widemargin.workflow.dataset import Dataset, prepare
from widemargin.workflow.model import TableModel
from widemargin.workflow.scoring import HeldOut, Score, score_rounds
from widemargin.workflow.summary import describe_model, summarise
from widemargin.workflow.tuning import Tuning
from widemargin.workflow.validation import Plan, hold_out, permutation_p_value

LIBRARIES = "widemargin", "numpy", "scipy", "numba", "scikit-learn", "pandas"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A model, and what is known of it. Printing it gives what `widemargin fit` prints.

    Attributes
    ----------
    model : TableModel
        Fitted to all the usable rows.
    score : Score
        Its `metric`, its `value`, the interval from `low` to `high`, and the `baseline`.
    p_value : float or None
    """

    model: TableModel
    score: Score
    p_value: float | None
    data: Dataset
    tuning: Tuning
    rounds: list[HeldOut]

    def to_dict(self) -> dict[str, Any]:
        """What `widemargin fit --json` prints."""
        return describe_model(self.model)

    def __repr__(self) -> str:
        return summarise(self.to_dict())


def fit_table(
    table: pd.DataFrame,
    target: Any,
    *,
    task: str | None = None,
    ignore: Iterable[Any] = (),
    keep: Iterable[Any] = (),
    group: Any = None,
    select: int | None = None,
    kernel: str | None = None,
    C: float | None = None,
    gamma: float | None = None,
    permutations: int = 0,
    seed: int = 0,
    device: str = "cpu",
    verbose: bool = False,
) -> Study:
    """Clean a table, tune and fit an SVM to it, and score it on rows that it never saw.

    Parameters
    ----------
    target : str
        The column to predict.
    task : {"classification", "regression"}, optional
        By default, text and a few whole numbers are classes.
    ignore, keep : list of str
        Columns to leave out, and columns to use although they look like ids or leaks.
    group : str, optional
        A column whose equal values, such as one patient's samples, stay in one fold.
    select, kernel, C, gamma, seed, device
        As for `TableModel`.
    permutations : int, default=0
        Shuffle the targets this many times, for a p-value.
    verbose : bool, default=False
        Show a progress bar.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from widemargin import fit_table
    >>> study = fit_table(load_wine(as_frame=True).frame, "target")
    >>> study.score.low > 0.9, study.model.classes_.tolist()
    (True, [0, 1, 2])
    """
    if not isinstance(permutations, Integral) or permutations < 0:
        raise ValueError(f"permutations must be a whole number of 0 or more; got {permutations!r}.")
    data = prepare(table, target, task, ignore, keep, group)
    model = TableModel(
        data.target.task, kernel=kernel, C=C, gamma=gamma, select=select, seed=seed, device=device
    )
    model.choices.check()
    plan = Plan.of(data.target, data.groups, seed)
    with (
        single_threaded_blas,
        # Searches try settings that are too hard to finish. The model's certificate is reported.
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        # This comes first, so that any copies of the process find the compiled code loaded.
        with progress_bar("Fitting", 1, verbose):
            tuning = model.fit_cells(data.cells, data.target, data.groups)
        rounds, p_value = hold_out(model, data, plan.rounds, verbose), None
        if permutations:
            p_value = permutation_p_value(model, data, rounds[0], permutations, verbose)
    score = score_rounds(rounds, data.target, data.groups, seed)
    model.id_column_ = data.id_column
    model.unused_columns_ += (data.target.name, *data.left_out)
    model.record_ = {
        **_describe_data(data),
        "score": asdict(score),
        "validation": plan.describe(),
        "permutations": int(permutations),
        "p_value": p_value,
        "tuning_rows": tuning.n_rows,
        "seed": int(seed),
        "versions": _versions(),
    }
    return Study(model, score, p_value, data, tuning, rounds)


def _describe_data(data: Dataset) -> dict[str, Any]:
    target = data.target
    return {
        "rows": len(data.cells),
        "rows_set_aside": data.rows_set_aside,
        "class_counts": None if target.classes is None else target.counts.tolist(),
        "columns_considered": len(data.cells.number_columns) + len(data.cells.categories),
        "left_out": {name: reason.value for name, reason in data.left_out.items()},
        "empty_cells": data.cells.count_empty(),
        "group": data.group_column,
        "notes": data.notes,
    }


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:  # It runs from a folder of sources.
            versions[name] = "(not installed)"
    return versions
