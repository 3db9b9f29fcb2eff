"""`TableModel`: preprocessing and a tuned SVM, as one estimator that takes DataFrames."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_consistent_length
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Floats, Indices
from widemargin.estimators.fitting import undone_on_error
from widemargin.estimators.parameters import keep_parameters
from widemargin.problem import Certificate
from widemargin.workflow.cells import Cells, read_column, read_numbers
from widemargin.workflow.dataset import read_groups
from widemargin.workflow.names import with_text_names
from widemargin.workflow.preprocessing import Preprocessing
from widemargin.workflow.selection import select_features
from widemargin.workflow.targets import Target, read_codes, read_target
from widemargin.workflow.tuning import Choices, Tuning, tune


def _has_classes(model: "TableModel") -> bool:
    return model.task == "classification"


class TableModel(BaseEstimator):
    """A model of a table's columns, which it finds by name. `fit_table` makes and checks one.

    Parameters
    ----------
    task : {"classification", "regression"}, default="classification"
    kernel : {"linear", "rbf", "poly"}, optional
        By default, the better of linear and RBF.
    C, gamma : float, optional
        By default, chosen by cross-validation.
    select : int, optional
        Keep only this many features.
    seed : int, default=0
        Fixes the folds.
    device : str, default="cpu"
    n_jobs : int, optional
        Both as for `SVC`.

    Attributes
    ----------
    preprocessing_ : Preprocessing
        Turns a table into the features of `estimator_`.
    estimator_ : SVC or SVR
        Its predictions are the model's, with the same labels or units.
    target_, id_column_ : str or None
        The columns that held the targets and the rows' names.
    unused_columns_ : tuple of str
        The training table's columns that the model does not need.
    record_ : dict
        What `fit_table` found and did: the score, the notes and the versions.
    """

    task: str
    kernel: str | None
    C: float | None
    gamma: float | None
    select: int | None
    seed: int
    device: str
    n_jobs: int | None

    def __init__(
        self,
        task: str = "classification",
        *,
        kernel: str | None = None,
        C: float | None = None,
        gamma: float | None = None,
        select: int | None = None,
        seed: int = 0,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """Encode, fill, scale, select, tune and fit, with every column of X."""
        check_consistent_length(X, y, groups)
        X, y = with_text_names(X), pd.Series(y)
        target, _ = read_target(y.rename("y") if y.name is None else y, self.task)
        rows = np.flatnonzero(target.is_known)
        cells = Cells.of({name: read_column(column)[0] for name, column in X.items()}, len(X))
        groups = None if groups is None else read_groups(pd.Series(groups, name="groups"))[rows]
        with undone_on_error(self):
            self.fit_cells(cells.take(rows), target.take(rows), groups)
        return self

    def fit_cells(self, cells: Cells, target: Target, groups: Indices | None) -> Tuning:
        """`fit`, for a table that has been read. Returns how the settings were chosen."""
        self.choices.check()
        preprocessing = Preprocessing.fit(cells)
        X = preprocessing.apply(cells)
        tuning = tune(X, target, groups, self.choices)
        if self.select is not None:
            chosen = select_features(X, target, self.select)
            preprocessing, X = preprocessing.keep(chosen), X[:, chosen]
        self.estimator_ = tuning.estimator.fit(X, target.values)
        self.preprocessing_, self.target_ = preprocessing, target.name
        unused = {*cells.number_columns, *cells.categories} - set(preprocessing.columns)
        self.unused_columns_ = tuple(sorted(unused))
        self.id_column_: str | None = None
        self.record_: Mapping[str, Any] = {}
        return tuning

    @property
    def choices(self) -> Choices:
        return Choices(*(getattr(self, name) for name in Choices._fields))

    def read(self, X: pd.DataFrame) -> Cells:
        """Take the model's columns from a table that may have others, in any order."""
        check_is_fitted(self)
        return self.preprocessing_.read(X, self.unused_columns_)

    def predict(self, X: pd.DataFrame | Cells) -> NDArray[Any]:
        features = self._features(X)
        return self.estimator_.predict(features)

    @available_if(_has_classes)
    def predict_proba(self, X: pd.DataFrame | Cells) -> Floats:
        """Return a column for each of `classes_`. `predict` gives the likeliest."""
        features = self._features(X)
        return self.estimator_.predict_proba(features)

    @available_if(_has_classes)
    def decision_function(self, X: pd.DataFrame | Cells) -> Floats:
        features = self._features(X)
        return self.estimator_.decision_function(features)

    def score(self, X: pd.DataFrame, y: Any) -> float:
        """Return the accuracy or R², over the rows that have a target."""
        check_consistent_length(X, y)
        predictions = self.predict(X)
        if _has_classes(self):
            codes, known = read_codes(y, self.classes_)
            return float(np.mean((np.searchsorted(self.classes_, predictions) == codes)[known]))
        from sklearn.metrics import r2_score  # It is slow to load.

        targets = read_numbers(pd.Series(y, name=self.target_))
        known = ~np.isnan(targets)
        return r2_score(targets[known], predictions[known])

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimator_.classes_

    @property
    def certificate_(self) -> Certificate:
        return self.estimator_.certificate_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.array(self.preprocessing_.columns, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.preprocessing_.columns)

    def _features(self, X: pd.DataFrame | Cells) -> Floats:
        cells = X if isinstance(X, Cells) else self.read(X)
        return self.preprocessing_.apply(cells)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        if _has_classes(self):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
