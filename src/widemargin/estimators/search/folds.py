"""Split the rows, and pose each fold's problems from its training rows alone."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from widemargin.arrays import Data, Floats, Indices, count_rows
from widemargin.estimators.inputs import locate_targets, read_weights, weigh_classes
from widemargin.estimators.kernel_machine import Sample
from widemargin.estimators.pair_problems import pose_pairs
from widemargin.estimators.survey import Survey
from widemargin.estimators.validity import examine_gram
from widemargin.problem import DualProblem
from widemargin.threads import Workers

DEFAULT_FOLDS = 5


class Dataset(NamedTuple):
    """Checked training data. Equal rows share one row of `data`, which the engines work on."""

    data: Data
    survey: Survey | None
    #: The class code or the target of each row of `data`.
    targets: NDArray[Any]
    #: For each given row, its row of `data` and its weight.
    places: Indices
    weights: Floats

    @classmethod
    def read(cls, model: Any, X: Any, y: Any, sample_weight: Any) -> "Dataset":
        X = model._read_training_rows(X, y)
        rows = np.arange(count_rows(X))
        weights = read_weights(sample_weight, len(rows))
        targets, _ = model._read_targets(y, weights)
        if model.kernel == "precomputed":
            examine_gram(X, Workers(model.n_jobs))
        if not model._has_vectors:
            return cls(X, None, targets, rows, weights)
        survey = Survey(X, Workers(model.n_jobs))
        distinct, places = np.unique(survey.first_equal(rows, targets), return_inverse=True)
        data = X if len(distinct) == len(rows) else X[distinct]
        return cls(data, survey, targets[distinct], places, weights)

    def sample(self, rows: Indices | slice) -> Sample:
        """These given rows, merged."""
        weights = np.bincount(self.places[rows], self.weights[rows], len(self.targets))
        kept = np.flatnonzero(weights)
        return Sample(kept, self.targets[kept], weights[kept].astype(np.float64))


class Fold(NamedTuple):
    train: Indices
    test: Indices
    #: The problems for C = 1, and which decision function each one gives.
    problems: list[DualProblem]
    outputs: Indices
    #: What each decision function adds to its problem's solution, or is for want of a problem.
    constants: Floats


def make_folds(model: Any, dataset: Dataset, cv: Any, X: Any, y: Any, groups: Any) -> list[Fold]:
    rows, folds = np.arange(len(dataset.places)), []
    pose = _pose_classes if is_classifier(model) else _pose_tube
    for number, (train, test) in enumerate(_split(model, cv, X, y, groups)):
        train, test = rows[train, ...], rows[test, ...]  # A tuple lists rows too.
        for part, name in ((train, "training"), (test, "held-out")):
            if not dataset.weights[part].any():
                raise ValueError(f"Fold {number} of cv has no {name} row of positive weight.")
        folds.append(Fold(train, test, *pose(model, dataset.sample(train), number)))
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, an earlier fit has used it up.")
    return folds


def _split(model: Any, cv: Any, X: Any, y: Any, groups: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(cv, list):
        return cv
    from sklearn import model_selection as splitters  # They are slow to load.

    cv = DEFAULT_FOLDS if cv is None else cv
    if isinstance(cv, Integral):
        if is_classifier(model):
            kind = splitters.StratifiedKFold if groups is None else splitters.StratifiedGroupKFold
        else:
            kind = splitters.KFold if groups is None else splitters.GroupKFold
        cv = kind(cv)
    return splitters.check_cv(cv).split(X, y, groups)


Posed = tuple[list[DualProblem], Indices, Floats]


def _pose_classes(model: Any, sample: Sample, number: int) -> Posed:
    if sample.targets.min() == sample.targets.max():
        raise ValueError(
            f"Fold {number} of cv trains on 1 class, {model.classes_.tolist()[sample.targets[0]]!r}"
            ". Every fold needs two: stratify the folds, or find more rows of the other classes."
        )
    if model.class_weight is not None:
        factors = weigh_classes(model.class_weight, model.classes_, sample.targets, sample.weights)
        weights = sample.weights * factors[sample.targets]
        sample = Sample(sample.rows[weights > 0], sample.targets[weights > 0], weights[weights > 0])
    pairs = pose_pairs(sample, len(model.classes_), model._formulate)
    outputs = [k for k, pair in enumerate(pairs) if isinstance(pair, DualProblem)]
    constants = [0.0 if isinstance(pair, DualProblem) else pair.intercept for pair in pairs]
    problems = [pair for pair in pairs if isinstance(pair, DualProblem)]
    return problems, np.array(outputs), np.array(constants)


def _pose_tube(model: Any, sample: Sample, number: int) -> Posed:
    centre, spread = locate_targets(sample.targets, sample.weights)
    problem = model._formulate(sample.rows, sample.targets - centre, sample.weights, spread)
    return [problem], np.arange(1), np.array([centre])
